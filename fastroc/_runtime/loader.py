"""Which machine code this CPU can run, and making an object file callable, through llvmlite."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from fastroc._runtime.headers import check_headers

X86_LEVELS = {
    "x86-64": "",
    "x86-64-v2": "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
}
"""The features that each level of the x86-64 psABI adds, by LLVM's names."""
_V4_FEATURES = "avx512bw avx512cd avx512dq avx512f avx512vl"
_LENGTH_BYTES = 4

_EntryPoint = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)


def _llvm() -> Any:
    import llvmlite.binding  # It is the slowest of our imports, and some calls run no kernel.

    return llvmlite.binding


@functools.cache
def architecture() -> str:
    """Return the first word of LLVM's name for this process's target, such as "x86_64"."""
    return str(_llvm().get_process_triple().split("-")[0])


def _cpu_has(features: str) -> bool:
    return all(map(_cpu_features().get, features.split()))


@functools.cache
def _cpu_features() -> Any:
    return _llvm().get_host_cpu_features()


def cpu_level() -> str:
    """Return the highest level up to v3 whose every instruction this CPU has."""
    level = "generic"
    if architecture() == "x86_64":
        for higher, added in X86_LEVELS.items():
            if not _cpu_has(added):
                break
            level = higher
    return level


@functools.cache
def _engine() -> Any:
    check_headers()
    llvm = _llvm()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.check_jit_execution()  # An OSError, where LLVM would abort the process.
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


def object_code_from(emit: Callable[[str], bytes]) -> bytes:
    """Return what `load` takes, given a function that makes the object file for a level.

    That is the file for this CPU's level, after its length. One for v3 is followed by one for v4:
    it runs about a tenth faster, and making it of the same LLVM code adds little to compiling.
    """
    first = emit(cpu_level())
    second = emit("x86-64-v4") if cpu_level() == "x86-64-v3" else b""
    return len(first).to_bytes(_LENGTH_BYTES) + first + second


def load(object_code: bytes, symbol: str) -> Callable[[Any, Any], Any]:
    """Map a kernel into this process for good, and return its entry point."""
    end = _LENGTH_BYTES + int.from_bytes(object_code[:_LENGTH_BYTES])
    first, second = object_code[_LENGTH_BYTES:end], object_code[end:]
    chosen = second if second and _cpu_has(_V4_FEATURES) else first
    engine = _engine()
    engine.add_object_file(_llvm().ObjectFileRef.from_data(chosen))
    engine.finalize_object()
    return _EntryPoint(engine.get_function_address(symbol))

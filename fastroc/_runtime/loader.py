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

_EntryPoint = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)


def _llvm() -> Any:
    import llvmlite.binding  # It is the slowest of our imports, and some calls run no kernel.

    return llvmlite.binding


@functools.cache
def architecture() -> str:
    """Return the first word of LLVM's name for this process's target, such as "x86_64"."""
    return str(_llvm().get_process_triple().split("-")[0])


@functools.cache
def cpu_level() -> str:
    """Return the highest level whose every instruction this CPU has. Kernels are made for it."""
    level = "generic"
    if architecture() == "x86_64":
        features = _llvm().get_host_cpu_features()
        for higher, added in X86_LEVELS.items():
            if not all(map(features.get, added.split())):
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


def load(object_code: bytes, symbol: str) -> Callable[[Any, Any], Any]:
    """Map an object file into this process for good, and return its entry point."""
    engine = _engine()
    engine.add_object_file(_llvm().ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    return _EntryPoint(engine.get_function_address(symbol))

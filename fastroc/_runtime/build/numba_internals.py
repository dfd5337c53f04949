"""Every use of a part of Numba that is not public, and so may move in any release.

They make kernels leaner, tune them for a level of CPU instead of this very model, and spare Numba
from making machine code that nobody would run. If one is missing, `MISSING` names it and kernels
compile through Numba's public options alone.
"""

import functools
import pkgutil
from typing import Any

import numba

MISSING: list[str] = []


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(f"numba.core.{name}")
    except (ImportError, AttributeError):
        MISSING.append(f"numba.core.{name}".replace(":", "."))
        return None


# Without Numba's runtime a kernel cannot allocate, and its slices cost nothing.
_LEAN = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True, "forceinline": True}
for _option in _LEAN:
    _find(f"cpu:CPUTargetOptions.{_option}")
for _method in ("_get_host_cpu_name", "_get_host_cpu_features", "_add_module", "set_env"):
    _find(f"codegen:JITCPUCodegen.{_method}")
_Codegen: Any = _find("codegen:JITCPUCodegen")
_Compiler: Any = _find("compiler:Compiler")
_check_bounds = _find("cgutils:do_boundscheck")


@functools.cache
def options_for(level: str) -> dict[str, Any]:
    """Return the options of ``njit`` under which it stops at LLVM code, optimised for `level`."""
    if MISSING:
        return {}

    class Codegen(_Codegen):  # type: ignore[misc]
        def _get_host_cpu_name(self) -> str:
            return level

        def _get_host_cpu_features(self) -> str:
            return ""

        def _add_module(self, module: Any) -> None:
            """Give Numba's own engine nothing to compile."""

        def set_env(self, name: str, environment: Any) -> None:
            """Skip the Python objects that running code could refer to."""

    codegen = Codegen("fastroc")

    class Pipeline(_Compiler):  # type: ignore[misc]
        def __init__(self, typing: Any, target: Any, _library: Any, *others: Any) -> None:
            super().__init__(typing, target, codegen.create_library("kernel"), *others)

    return _LEAN | {"pipeline_class": Pipeline}


def type_of_function(function: Any) -> Any:
    """Return the Numba type of a dispatcher or of an intrinsic, which ``typeof`` does not know."""
    typing = numba.core.registry.cpu_target.typing_context
    typing.refresh()  # It may have been declared since this compilation began.
    return typing.resolve_value_type(function)


def call_compiled(compiled: Any, builder: Any, arguments: list[Any]) -> tuple[Any, Any]:
    """Emit a call by Numba's own convention. Return whether it raised, and its result."""
    context, signature = compiled.target_context, compiled.signature
    function = context.declare_function(builder.module, compiled.fndesc)
    status, result = context.call_conv.call_function(
        builder, function, signature.return_type, signature.args, arguments
    )
    return status.is_error, result


def check_bounds(context: Any, builder: Any, index: Any, length: Any) -> None:
    """Emit the test of an index, if ``NUMBA_BOUNDSCHECK`` asks for it."""
    if not MISSING and getattr(context, "enable_boundscheck", False):
        _check_bounds(context, builder, index, length)

"""Races against the best that a user could do instead. Importing this gives NumPy its best sort.

On some processors, such as Zen 4, NumPy's AVX-512 sort is six times slower than its AVX2 sort.
Beating that would prove nothing, so AVX-512 is turned off for NumPy wherever that sorts faster.
"""

import os
import subprocess
import sys

_SETTING = "NPY_DISABLE_CPU_FEATURES"
_AVX512 = "X86_V4 AVX512_SKX AVX512_ICL AVX512_SPR"
_SORT = """
import timeit, numpy as np
scores = np.random.default_rng(0).random(300_000)
print(min(timeit.repeat(lambda: np.sort(scores), number=1)))
"""


def _seconds_to_sort(disabled):
    command, env = [sys.executable, "-c", _SORT], os.environ | {_SETTING: disabled}
    return float(subprocess.check_output(command, env=env))


if _SETTING not in os.environ:
    assert "numpy" not in sys.modules, "It is too late to set up NumPy. Run: python -m benchmarks"
    os.environ[_SETTING] = _AVX512 if _seconds_to_sort("") > 1.5 * _seconds_to_sort(_AVX512) else ""

"""The build hook that puts compiled kernels into the wheel. It needs no C compiler or linker.

``python hatch_build.py FOLDER`` writes them into a folder: all that `warm_up` reaches, for this
CPU's level. It goes through the ordinary cache, and so compiles only what that lacks.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MAX_PROCESSES = 4
"""Each compiles the helpers that it needs for itself, so more gain little."""


class ShipKernels(BuildHookInterface):
    """Adds the kernels to a wheel. An editable install compiles each one on first use."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Compile in another process, where the builder's settings for Numba cannot reach."""
        if version == "editable":
            return
        self._folder = tempfile.TemporaryDirectory()
        settings = [name for name in os.environ if re.match("NUMBA_(?!CACHE_DIR)", name)]
        environment = {name: value for name, value in os.environ.items() if name not in settings}
        subprocess.run([sys.executable, __file__, self._folder.name], env=environment, check=True)
        build_data["force_include"][self._folder.name] = "fastroc/_runtime/shipped"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{re.sub('[-.]', '_', sysconfig.get_platform())}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        """Remove the kernels' folder, now that the wheel has them."""
        if version != "editable":
            self._folder.cleanup()


def write_kernels(folder: Path) -> None:
    """Share out the steps of `warm_up` among processes, which each write what they have loaded."""
    from fastroc._runtime.threads import thread_count
    from fastroc._warm_up import STEPS

    folder.mkdir(parents=True, exist_ok=True)
    processes = min(thread_count(), MAX_PROCESSES)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(_take_step, folder), range(len(STEPS))))


def _take_step(folder: Path, number: int) -> None:
    from fastroc._runtime.compiler import LOADED
    from fastroc._warm_up import STEPS, take_step

    before = set(LOADED)
    take_step(STEPS[number])
    for name in LOADED.keys() - before:
        if object_code := LOADED[name].object_code:
            LOADED[name].entry.write_in(folder, object_code)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent))
    write_kernels(Path(sys.argv[1]))

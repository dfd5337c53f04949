"""Measuring whole processes. Peak memory needs Linux."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def python(code, *arguments, env=None, cwd=ROOT):
    """Run Python code in a new process, and return what it prints."""
    # As in any installation, Python may keep the bytecode.
    env = {name: value for name, value in (env or os.environ).items() if "BYTECODE" not in name}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def peak_bytes():
    """Return this process's peak resident memory."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def extra_bytes(work):
    """Return how far the resident memory rises while `work` runs."""
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_bytes()
    work()
    return peak_bytes() - before

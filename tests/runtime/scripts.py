"""Running a script in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PRELUDE = """
import os, sys, threading
import numpy as np
import fastroc

def rows(size=300_000, dtype=float):
    i = np.arange(size)
    return i % 2 == 1, i.astype(dtype)

def right(size=300_000, dtype=float):
    return fastroc.roc_auc(*rows(size, dtype)) == (size // 2 + 1) / size

def working():
    import traceback
    stacks = map(traceback.extract_stack, sys._current_frames().values())
    return sum(frame.name == "serve" for stack in stacks for frame in stack)
"""


def start(folder, code, *, prelude=PRELUDE, package=ROOT, **environment):
    script = folder / f"script{len(list(folder.glob('script*')))}.py"
    script.write_text(prelude + textwrap.dedent(code))
    changes = {"PYTHONPATH": package, "FASTROC_NUM_THREADS": 2, **environment}
    env = os.environ | {name: str(value) for name, value in changes.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([sys.executable, script], cwd=folder, env=env, text=True, **pipes)


def finish(process):
    try:
        output, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output

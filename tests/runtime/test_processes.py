"""fastroc inside other people's processes. Each test starts real ones."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fastroc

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
"""
QUICK = """
counts = fastroc.confusion([1, 0, 1], np.array([3, 2, 1], "{}"), threshold=2)
assert counts.matrix.tolist() == [[0, 1], [1, 1]]
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it uses fork, rlimits or signals")


@pytest.fixture
def start(tmp_path):
    def start(code, *, prelude=PRELUDE, package=ROOT, **environment):
        script = tmp_path / f"script{len(list(tmp_path.glob('script*')))}.py"
        script.write_text(prelude + textwrap.dedent(code))
        changes = {"PYTHONPATH": package, "FASTROC_NUM_THREADS": 2, **environment}
        env = os.environ | {name: str(value) for name, value in changes.items()}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([sys.executable, script], env=env, text=True, **pipes)

    return start


def finish(process):
    try:
        output, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output


@pytest.fixture
def run(start):
    return lambda *arguments, **options: finish(start(*arguments, **options))


@pytest.fixture
def copied_package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fastroc.__file__).parent, tmp_path / "site" / "fastroc", ignore=ignore)
    return tmp_path / "site"


def entries(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.kernel")}


@linux_only
def test_fork_spawn_joblib_and_eight_threads_agree(run):
    output = run("""
        import concurrent.futures, multiprocessing, joblib
        if __name__ == "__main__":
            sizes = [300_000] * 8
            answers = list(concurrent.futures.ThreadPoolExecutor(8).map(right, sizes))
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    answers += pool.map(right, sizes)
            answers += joblib.Parallel(2)(map(joblib.delayed(right), sizes))
            print(sum(answers))
    """)
    assert output.endswith("32\n")


@linux_only
def test_a_fork_during_another_threads_compilation_does_not_hang(run, tmp_path):
    code = """
        import signal
        from numba.core import event
        compiling, forking = threading.Event(), threading.Event()

        class Pause(event.Listener):
            def on_start(self, _):
                compiling.set()
                forking.wait()

            def on_end(self, _):
                pass

        event.register("numba:compile", Pause())
        os.register_at_fork(before=forking.set)  # Hooks run last first, so ahead of fastroc's.
        threading.Thread(target=right, args=(10,)).start()
        assert compiling.wait(200)
        if os.fork() == 0:
            signal.alarm(200)
            os._exit(not right(10))
        print(os.wait()[1])
    """
    assert run(code, NUMBA_CACHE_DIR=tmp_path).endswith("0\n")


def test_processes_may_cold_start_on_one_cache_with_different_types(start, run, tmp_path):
    checks = [QUICK.format(dtype) for dtype in ("f4", "f8", "i2", "u8")]
    for process in [start(check, NUMBA_CACHE_DIR=tmp_path) for check in checks]:
        finish(process)
    written = entries(tmp_path)
    run("\n".join(checks), NUMBA_CACHE_DIR=tmp_path)
    assert entries(tmp_path) == written != {}


def test_damaged_and_swapped_entries_are_compiled_again(run, tmp_path):
    check = QUICK.format("f4") + "\n" + QUICK.format("f8")
    run(check, NUMBA_CACHE_DIR=tmp_path)
    paths = sorted(entries(tmp_path))
    whole = [path.read_bytes() for path in paths]
    for damaged in ([c[: len(c) // 2] for c in whole], [*whole[1:], whole[0]]):
        for path, content in zip(paths, damaged, strict=True):
            path.write_bytes(content)
        run(check, NUMBA_CACHE_DIR=tmp_path)
        assert all(
            path.read_bytes() != content for path, content in zip(paths, damaged, strict=True)
        )


def test_an_edit_to_a_helper_in_another_file_makes_the_cache_stale(run, copied_package, tmp_path):
    code = "print(fastroc.confusion([1], [1], sample_weight=[3.0]).tp)"
    options = {"package": copied_package, "NUMBA_CACHE_DIR": tmp_path, "PYTHONDONTWRITEBYTECODE": 1}
    assert run(code, **options) == "3.0\n"
    helper = copied_package / "fastroc" / "_algorithms" / "sums.py"
    helper.write_text(helper.read_text().replace("return rounded,", "return -rounded,"))
    assert run(code, **options) == "-3.0\n"


def test_an_edit_to_a_constant_in_another_room_makes_the_cache_stale(run, copied_package, tmp_path):
    code = "fastroc.sketch([0, 1], [1.0, 2.0])"
    options = {"package": copied_package, "NUMBA_CACHE_DIR": tmp_path, "PYTHONDONTWRITEBYTECODE": 1}
    run(code, **options)
    written = entries(tmp_path)
    source = copied_package / "fastroc" / "_algorithms" / "grid.py"
    source.write_text(source.read_text().replace("MAX_CELL_BITS = 17", "MAX_CELL_BITS = 16"))
    run(code, **options)
    assert {path.name[:13] for path in entries(tmp_path).keys() - written} == {"sort_segments"}


@pytest.mark.parametrize(
    "removal",
    [
        "del numba.core.compiler.CompileResult._rebuild, numba.core.compiler.CompileResult._reduce",
        "del numba.core.cpu.CPUTargetOptions.__bases__[0]._nrt",
        "sys.modules['numba.core.compiler_lock'] = types.ModuleType('moved')",
    ],
)
def test_without_a_private_name_of_numba_answers_are_right_with_one_warning(removal, run, tmp_path):
    # Numba needs some of these names itself, and has bound them once it has compiled anything.
    prelude = f"import numba, sys, types; numba.njit(lambda: 1)(); {removal}\n{PRELUDE}"
    code = QUICK.format("f8") + "print(right(1000))"
    output = run(code, prelude=prelude, NUMBA_CACHE_DIR=tmp_path)
    assert output.endswith("True\n")
    assert output.count("compiles its kernels anew") == 1
    assert entries(tmp_path) == {}


@linux_only
def test_no_folder_that_others_can_write_is_ever_used(run, copied_package, tmp_path):
    # A file where the folder should be stops even root from writing.
    (copied_package / "fastroc" / "_runtime" / "__pycache__").touch()
    home = tmp_path / "home"
    options = {"package": copied_package, "NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": home}
    code = QUICK.format("f8") + "\nprint('numba.np.arraymath' in sys.modules)"  # It compiled.
    home.mkdir(mode=0o755)
    assert run(code, **options) == "True\n"
    written = entries(home)
    assert run(code, **options) == "False\n"
    home.chmod(0o777)
    output = run(code, **options)
    assert output.endswith("True\n")
    assert output.count(f"other users can write to {home}.") == 1
    assert entries(home) == written
    assert run(code, **options | {"XDG_CACHE_HOME": os.devnull}) == "True\n"


def test_after_warm_up_nothing_compiles(run, tmp_path):
    unreached = """
        fastroc.warm_up()
        import gc, fastroc.cli._pipeline
        from fastroc._runtime.compiler import _Kernel
        kernels = [own for own in gc.get_objects() if isinstance(own, _Kernel)]
        idle = [own for own in kernels if not own._dispatchers and "inner" not in vars(own)]
        print(len(kernels) > 50, [own.__name__ for own in idle])
    """
    assert run(unreached, NUMBA_CACHE_DIR=tmp_path) == "True []\n"
    written = entries(tmp_path)
    code = """
        import warnings, fastroc.compat
        warnings.simplefilter("ignore")
        for size in (100, 300_000):
            for dtype in ("?", "i1", "u2", "u4", "i8", "u8", "f2", "f4", "f8"):
                y, s = rows(size, dtype)
                for w in (None, np.arange(size)):
                    y = y.astype(dtype)
                    for metric in (fastroc.roc_auc, fastroc.average_precision, fastroc.sketch):
                        metric(y, s, sample_weight=w)
                    table = fastroc.sweep(y, s, sample_weight=w)
                    (table + table).best("mcc").flag(s)
                    fastroc.confusion(y, s, threshold=1, sample_weight=w)
                    fastroc.auc_by_group(y, s, s, sample_weight=w)
                    fastroc.sweep_by_group(y, s, np.arange(size) % 9, sample_weight=w).sweeps[0]
                    fastroc.sweep_batches(lambda: [(y, s) if w is None else (y, s, w)]).top(9)
                    fastroc.roc_auc(np.arange(size) % 50 == 0, s, sample_weight=w)
                fastroc.events(y, s, block=3, series=np.arange(size) % 2).delays(1)
                fastroc.vus(y[:1000], s[:1000], window=4, n_thresholds=None)
                fastroc.compare_auc(y, s, s)
                fastroc.compat.roc_curve(y, np.arange(size), sample_weight=np.ones(size))
                fastroc.compare_auc(y, s, y, clusters=np.arange(size) % 9)
                fastroc.bootstrap(y, s, fastroc.Sweep.eer, n_resamples=2)
    """
    run(code, NUMBA_CACHE_DIR=tmp_path)
    assert entries(tmp_path) == written


@linux_only
def test_ctrl_c_stops_a_call_between_blocks_and_leaves_no_thread(run):
    output = run("""
        import signal
        from fastroc._algorithms.sorting import partition
        right()
        scatter, calls = partition.scatter, []

        def interrupting(*arguments):
            calls.append(None)
            if len(calls) == 3:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            scatter(*arguments)

        partition.scatter = interrupting
        try:
            fastroc.sweep(*rows(20_000_000))
        except KeyboardInterrupt:
            print(len(calls) < 30, threading.active_count(), right())
    """)
    assert output == "True 1 True\n"


@linux_only
def test_a_failed_allocation_is_a_memory_error(run):
    output = run("""
        import resource
        fastroc.sweep(*rows())
        large = rows(30_000_000)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 150_000_000, resource.RLIM_INFINITY))
        try:
            fastroc.sweep(*large)
        except MemoryError:
            print(threading.active_count(), fastroc.sweep(*rows()).negatives)
    """)
    assert output == "1 150000\n"


def test_other_threads_run_during_a_kernel(run):
    output = run("""
        from fastroc._algorithms.keys import Coding, encode
        bits, keys = np.ones(50_000_000, np.int64), np.zeros(50_000_000, np.int64)
        encode(bits[:1], Coding(0, 0, 0), keys)
        worker = threading.Thread(target=encode, args=(bits, Coding(0, 0, 0), keys))
        worker.start()
        halfway = False
        while worker.is_alive() and not halfway:
            halfway = bool(keys[100] and not keys[-1])
        print(halfway)
    """)
    assert output == "True\n"


def test_importing_changes_and_starts_nothing(run, tmp_path):
    code = """
        import logging, os, sys, threading, warnings
        import numba, numpy as np
        from numba.core import event

        def settings():
            config = {k: v for k, v in vars(numba.config).items() if k.isupper()}
            root = logging.getLogger()
            return (config, np.geterr(), np.get_printoptions(), list(warnings.filters), root.level,
                    list(root.handlers), dict(os.environ), threading.active_count())

        before, loaded = settings(), set(sys.modules)
        with event.install_recorder("numba:compile") as compilations:
            import fastroc, fastroc.compat
        assert settings() == before and not compilations.buffer
        fastroc.compat.roc_auc_score([0, 1], [0.1, 0.9])
        optional = {"sklearn", "pandas", "polars", "pyarrow", "dask", "matplotlib", "typer"}
        print(optional & set(sys.modules), settings() == before)
    """
    assert run(code, prelude="") == "set() True\n"

"""Races between fastroc and its peers, and the table of their ratios."""

import json
import time
from pathlib import Path

import pytest

from benchmarks.table import Row, render
from fastroc._runtime.threads import thread_count

_ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--smoke", action="store_true", help="run once at a fiftieth of the size")
    parser.addoption("--figures", type=Path, help="also write the table's rows to this JSON file")


def pytest_configure(config):
    config.stash[_ROWS] = []


@pytest.fixture(scope="session")
def sized(pytestconfig):
    """Return a function that gives a benchmark's size in this run."""
    return lambda rows: max(rows // 50, min(rows, 1000)) if pytestconfig.option.smoke else rows


@pytest.fixture(autouse=True)
def _same_threads_throughout():
    before = thread_count()
    yield
    assert thread_count() == before, "later benchmarks would run on another number of threads"


@pytest.fixture
def report(pytestconfig):
    return lambda *fields, **named: pytestconfig.stash[_ROWS].append(Row(*fields, **named))


@pytest.fixture
def race(benchmark, pytestconfig):
    """Return a function that runs contenders in turns, and gives best times and last answers.

    Each round runs every peer `repeats` times, and then ours at least as often. A first call of
    ours, which may compile, is not timed.
    """

    def run(ours, *peers, rounds=3, repeats=1):
        turn = 1 if pytestconfig.option.smoke else max(repeats, 5)
        rounds = 1 if pytestconfig.option.smoke else rounds
        times, answers = [float("inf")] * len(peers), [None] * len(peers)
        calls = iter(range(rounds * turn))

        def let_the_peers_run():
            if next(calls) % turn == 0:
                for i, peer in enumerate(peers):
                    for _ in range(min(repeats, turn)):
                        start = time.perf_counter()
                        answers[i] = peer()
                        times[i] = min(times[i], time.perf_counter() - start)

        ours()
        answer = benchmark.pedantic(ours, setup=let_the_peers_run, rounds=rounds * turn)
        return [benchmark.stats.stats.min, *times], [answer, *answers]

    return run


def pytest_terminal_summary(terminalreporter, config):
    rows = config.stash[_ROWS]
    title = "a smoke run: these figures mean nothing" if config.option.smoke else "figures"
    terminalreporter.section(title)
    terminalreporter.write_line(render(rows))
    if config.option.figures:
        config.option.figures.parent.mkdir(parents=True, exist_ok=True)
        config.option.figures.write_text(json.dumps(rows))

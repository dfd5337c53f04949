"""Races between fastroc and its peers, and the table of their ratios."""

import itertools
import json
import time

import pytest

import fastroc
from benchmarks.table import TOPICS, Row, render
from fastroc._runtime.threads import thread_count

_ROWS = pytest.StashKey[list]()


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
def report(request):
    module, rows = request.path.stem, request.config.stash[_ROWS]
    assert module in TOPICS, "give this file a heading in the table"
    return lambda *fields, **named: rows.append(Row(module, *fields, **named))


@pytest.fixture(scope="session", autouse=True)
def _compiled(pytestconfig):
    if not pytestconfig.option.smoke:
        fastroc.warm_up()


@pytest.fixture
def race(pytestconfig):
    """Return a function that runs contenders in turns, and gives best times and last answers.

    In each round, every contender is called `repeats` times in a row.
    """

    def run(*contenders, rounds=3, repeats=1):
        if pytestconfig.option.smoke:
            rounds = repeats = 1
        times, answers = [float("inf")] * len(contenders), [None] * len(contenders)
        for _, i, _ in itertools.product(range(rounds), range(len(contenders)), range(repeats)):
            answers[i] = None  # Freeing the last answer is no part of the next call.
            start = time.perf_counter()
            answers[i] = contenders[i]()
            times[i] = min(times[i], time.perf_counter() - start)
        return times, answers

    return run


def pytest_terminal_summary(terminalreporter, config):
    rows = config.stash[_ROWS]
    title = "a smoke run: these figures mean nothing" if config.option.smoke else "figures"
    terminalreporter.section(title)
    terminalreporter.write_line(render(rows, targets=True))
    if config.option.figures:
        config.option.figures.parent.mkdir(parents=True, exist_ok=True)
        config.option.figures.write_text(json.dumps(rows))

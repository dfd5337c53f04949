"""What every benchmark shares."""

import pytest

import fastroc
from benchmarks.racing import Race
from fastroc._runtime.threads import thread_count


@pytest.fixture
def race(benchmark, pytestconfig):
    return Race(benchmark, pytestconfig.option.smoke)


@pytest.fixture(scope="session")
def sized(pytestconfig):
    """Return a function that gives a benchmark's size in this run."""
    return lambda rows: max(rows // 50, min(rows, 1000)) if pytestconfig.option.smoke else rows


@pytest.fixture(autouse=True)
def _same_threads_throughout():
    before = thread_count()
    yield
    assert thread_count() == before, "later benchmarks would run on another number of threads"


@pytest.fixture(scope="session", autouse=True)
def _compiled():
    fastroc.warm_up()

import os
import threading

import pytest

import fastroc
from fastroc._runtime import threads
from fastroc._runtime.threads import Team, thread_count

MANY_ROWS = 10**9


def test_the_default_follows_the_environment_and_then_the_cpus(monkeypatch):
    monkeypatch.setenv("FASTROC_NUM_THREADS", "5")
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(7), raising=False)
    monkeypatch.setattr(threads, "cpu_quota", lambda: None)
    assert thread_count() == 5
    monkeypatch.delenv("FASTROC_NUM_THREADS")
    assert thread_count() == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "auto")
    assert thread_count() == 7
    monkeypatch.setattr(threads, "cpu_quota", lambda: 4)
    assert thread_count() == 4


def test_a_bad_thread_count_is_explained(monkeypatch):
    with pytest.raises(fastroc.InputError, match="at least 1, not 0"):
        fastroc.threads(0)
    monkeypatch.setenv("FASTROC_NUM_THREADS", "many")
    with pytest.raises(fastroc.InputError, match="FASTROC_NUM_THREADS"):
        thread_count()


def test_an_inner_block_cannot_raise_the_cap():
    before = thread_count()
    with fastroc.threads(3):
        with fastroc.threads(8):
            assert thread_count() == 3
        with fastroc.threads(1):
            assert thread_count() == 1
    assert thread_count() == before


def test_a_team_has_exactly_the_allowed_threads():
    meeting = threading.Barrier(3, timeout=60)
    with fastroc.threads(3):
        seen = Team(MANY_ROWS).map(lambda *_: (meeting.wait(), threading.get_ident())[1], range(9))
    assert len(set(seen)) == 3


def test_the_work_is_done_even_if_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with fastroc.threads(4):
        assert Team(MANY_ROWS).map(lambda task, _: -task, range(5)) == [0, -1, -2, -3, -4]

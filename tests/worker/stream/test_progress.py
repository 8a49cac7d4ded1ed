"""What counts as a stall, on a clock that the tests move."""

from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from worker.kafka.lag import Backlog
from worker.stream.progress import Progress

A, B = TopicPartition("in", 0), TopicPartition("in", 1)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000)
    monkeypatch.setattr("worker.stream.progress.time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def holding(*partitions):
    progress = Progress()
    progress.assigned([*partitions])
    return progress


def backlog(starts, ends):
    return Backlog({A: 0, B: 0}, starts, ends, 0, [])


def test_a_busy_partition_hides_no_stuck_one_but_one_may_wait_its_turn(clock):
    progress = holding(A, B)
    clock.now += 70
    progress.committed({A: 5}, next_in_line=[])
    assert progress.stalled_seconds() == 70
    progress.committed({A: 6}, next_in_line=[B])
    assert progress.stalled_seconds() == 0


def test_starting_again_at_the_same_offset_is_no_progress(clock):
    progress = holding(A)
    progress.committed({A: 5}, [])
    clock.now += 70
    progress.joining()
    progress.assigned([A])
    progress.committed({A: 5}, [])
    assert progress.stalled_seconds() == 70


def test_another_workers_stuck_partition_counts_from_the_moment_that_it_may_be_this_ones(clock):
    progress, stuck = holding(A), backlog({A: 5, B: 5}, {A: 5, B: 9})
    progress.measured(stuck)
    clock.now += 70
    progress.measured(stuck)
    assert progress.stalled_seconds() == 0
    progress.joining()
    assert progress.stalled_seconds() == 70
    progress.assigned([A, B])
    assert progress.stalled_seconds() == 70


def test_a_worker_that_cannot_join_is_stalled_even_with_nothing_waiting(clock):
    progress = Progress()
    clock.now += 70
    progress.measured(backlog({A: 5, B: 5}, {A: 5, B: 5}))
    assert progress.stalled_seconds() == 70

"""The arithmetic that the bring-up benchmark judges by."""

import random
import sys

import pytest
from harness import ROOT

sys.path.append(str(ROOT / "tests/bench"))
from lower_bound import Bound, Pool, Use, Wave


def test_a_wave_takes_its_longest_chain():
    wave = Wave()
    wave.add(5, [wave.add(10, []), wave.add(30, [])])
    assert wave.bound() == Bound(35, "the longest chain")


def test_a_pool_adds_its_work_to_the_least_before_and_after():
    wave, use = Wave(), Use(Pool("uploads", 2), 10)
    for before, after in [(3, 9), (4, 8), (5, 7), (6, 9)]:
        wave.add(after, [wave.add(10, [wave.add(before, [])], use)])
    assert wave.bound() == Bound(3 + 4 * 10 / 2 + 7, "uploads")


@pytest.mark.parametrize("seed", range(50))
def test_no_schedule_beats_the_bound(seed):
    chance, wave, pool = random.Random(seed), Wave(), Pool("pool", 2)
    free, ends = [0] * pool.capacity, {}
    for _ in range(12):
        after = chance.sample(wave.tasks, min(len(wave.tasks), chance.randrange(2)))
        uses = [Use(pool, chance.randrange(1, 20))] * chance.randrange(2)
        task = wave.add(chance.randrange(20), after, *uses)
        start = max((ends[earlier] for earlier in after), default=0)
        for use in uses:
            start = max(start, min(free))
            free[free.index(min(free))] = start + use.seconds
        ends[task] = start + task.seconds
    assert wave.bound().seconds <= max(ends.values())

"""The least time in which a set of tasks can end, whoever schedules them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pool:
    name: str
    capacity: int


@dataclass(frozen=True)
class Use:
    """One place in a pool, held from the start of a task. It may outlast the task."""

    pool: Pool
    seconds: float


@dataclass(eq=False)
class Task:
    seconds: float
    after: list["Task"]
    uses: tuple[Use, ...]
    earliest_start: float

    @property
    def earliest_end(self) -> float:
        return self.earliest_start + self.seconds


@dataclass(frozen=True, order=True)
class Bound:
    seconds: float
    cause: str


@dataclass
class Wave:
    tasks: list[Task] = field(default_factory=list)

    def add(self, seconds: float, after: Iterable[Task], *uses: Use) -> Task:
        earlier = list(after)
        start = max((task.earliest_end for task in earlier), default=0)
        self.tasks.append(Task(seconds, earlier, uses, start))
        return self.tasks[-1]

    def longest_chain(self) -> Bound:
        return Bound(max(task.earliest_end for task in self.tasks), "the longest chain")

    def tightest_pool(self) -> Bound:
        """The least time before a pool's first use, its work, and the least after its last."""
        following: dict[Task, float] = defaultdict(float)
        users: dict[Pool, list[tuple[float, float, float]]] = defaultdict(list)
        for task in reversed(self.tasks):
            to_the_end = task.seconds + following[task]
            for earlier in task.after:
                following[earlier] = max(following[earlier], to_the_end)
            for use in task.uses:
                users[use.pool].append((task.earliest_start, use.seconds, to_the_end - use.seconds))
        bounds = []
        for pool, uses in users.items():
            before, work, afterwards = zip(*uses, strict=True)
            bounds.append(
                Bound(min(before) + sum(work) / pool.capacity + min(afterwards), pool.name)
            )
        return max(bounds, default=Bound(0, "no pool"))

    def bound(self) -> Bound:
        return max(self.longest_chain(), self.tightest_pool())

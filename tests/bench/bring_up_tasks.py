"""What a first bring-up of Supermicro GB300 racks asks of the hardware, and in what order.

Nothing here comes from a plan, or from when rackform acted. The times are the simulator's: its
constants, and the `takesMs` of its record. Requests, passwords and settings count as instant.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from lower_bound import Pool, Task, Use, Wave
from measuring import BenchmarkError
from whole_site import Shape

BUILDER = "supermicro-gb300"
SHAPE = Shape()

# The policy, which the benchmark declares.
BUNDLE_BYTES = 100_000_000
MEGABYTES_A_SECOND = 125
UPLOADS = Pool("uploads", 18)
UPLOAD = Use(UPLOADS, BUNDLE_BYTES / 1e6 * UPLOADS.capacity / MEGABYTES_A_SECOND)
POWER_ON_BATCH = 3
POWER_ON_INTERVAL = 5
MINIMUM_SHELVES = 4

# Seconds, from docs/simulator.md.
BOOT = 240
SHUTDOWN = 45
INSTALL = 480 + 15  # Until the installer's restart.
HMC_AFTER_AUX_CYCLE = 75
BACKGROUND_COPY = 480
BMC_RESTART = 120
ADAPTER_BURN = 115

# The HMC and the BIOS each take an aux cycle and its boot. The installer boots twice.
TRAY_AUX_CYCLES = 2
TRAY_BOOTS = TRAY_AUX_CYCLES + 2
SWITCH_BOOTS = 1


class Record:
    """What the simulated hardware did, without when."""

    def __init__(self, file: Path) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.burns: dict[str, Counter[str]] = defaultdict(Counter)
        self._seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
        with file.open() as lines:
            for entry in map(json.loads, lines):
                device, event = entry["device"], entry["event"]
                if event == "violation":
                    raise BenchmarkError(f"the simulator saw a violation: {entry}")
                self.counts[event][device] += 1
                if event == "burn":
                    self.burns[device][entry["sha256"]] += 1
                if "takesMs" in entry:
                    self._seconds[device, event].append(entry["takesMs"] / 1000)

    def flashes(self, device: str, count: int, event: str = "flash") -> list[float]:
        """A flash too many would raise the bound, so there must be exactly the recipe's."""
        seconds = self._seconds[device, event]
        if len(seconds) != count:
            raise BenchmarkError(f"{device} had {len(seconds)} of '{event}', and needs {count}")
        return seconds

    def aux_outage(self, device: str) -> float:
        if not (seconds := self._seconds[device, "aux-cycle"]):
            raise BenchmarkError(f"{device} had no aux cycle")
        return min(seconds)

    def most(self, event: str, letter: str) -> int:
        counts = self.counts[event].items()
        return max((count for name, count in counts if f"-{letter}" in name), default=0)


class RackTasks:
    """Adds one rack to a wave. Each kind of device has a method, which returns its last task."""

    def __init__(self, wave: Wave, record: Record, rack: str, has_canaries: bool) -> None:
        self.wave, self.record, self.rack, self.has_canaries = wave, record, rack, has_canaries
        self.power_on = Use(Pool(f"power-on in {rack}", POWER_ON_BATCH), POWER_ON_INTERVAL)
        self.spare_shelves = Pool(f"spare shelves of {rack}", SHAPE.shelves - MINIMUM_SHELVES)

        self.each("p", SHAPE.shelves, self.shelf, [])
        visit = [wave.add(0, self.each("c", SHAPE.trays, self.install, []).values())]
        self.switches = self.each("s", SHAPE.switches, self.switch, visit)
        self.dpus = self.each("d", SHAPE.trays, self.dpu, visit)
        self.each("c", SHAPE.trays, self.tray, visit)

    def each(
        self, letter: str, count: int, work: Callable[[str, list[Task]], Task], after: list[Task]
    ) -> dict[str, Task]:
        """The first device is the canary, and only those of its own kind wait for it."""
        first, *others = (f"{self.rack}-{letter}{number:02}" for number in range(1, count + 1))
        canary = work(first, after)
        after = [canary] if self.has_canaries else after
        return {first: canary} | {name: work(name, after) for name in others}

    def shelf(self, name: str, after: list[Task]) -> Task:
        controller, supplies = self.record.flashes(name, 2)
        flashed = self.wave.add(
            controller + BMC_RESTART, after, UPLOAD, Use(self.spare_shelves, controller)
        )
        return self.wave.add(supplies, [flashed], UPLOAD, Use(self.spare_shelves, supplies))

    def install(self, _: str, after: list[Task]) -> Task:
        return self.wave.add(BOOT + INSTALL + BOOT, after, self.power_on)

    def switch(self, name: str, after: list[Task]) -> Task:
        installed = after
        for seconds in self.record.flashes(name, 2, "nvos-install"):
            copy = self.wave.add(0, after, UPLOAD)
            installed = [self.wave.add(seconds, [copy, *installed])]
        return self.wave.add(self.record.aux_outage(name) + BOOT, installed)

    def dpu(self, name: str, after: list[Task]) -> Task:
        (seconds,) = self.record.flashes(name, 1)
        return self.wave.add(seconds + BMC_RESTART, after, UPLOAD)

    def tray(self, name: str, after: list[Task]) -> Task:
        add = self.wave.add
        hmc, bios, bmc = self.record.flashes(name, 3)
        burns = [add(ADAPTER_BURN * n, after, UPLOAD) for n in self.record.burns[name].values()]
        dpu = self.dpus[name.replace("-c", "-d")]
        ready = self.aux_cycle(name, [add(hmc, after, UPLOAD), dpu], [])
        ready = self.aux_cycle(name, [add(bios, ready, UPLOAD), *burns], [*self.switches.values()])
        return add(bmc + BMC_RESTART, ready, UPLOAD)

    def aux_cycle(self, name: str, after: list[Task], before_boot: list[Task]) -> list[Task]:
        """Returns what the next flash waits for: the host's power, and the background copy."""
        off = self.wave.add(SHUTDOWN, after)
        standby = self.wave.add(self.record.aux_outage(name) + HMC_AFTER_AUX_CYCLE, [off])
        on = self.wave.add(0, [standby, *before_boot], self.power_on)
        return [on, self.wave.add(BACKGROUND_COPY, [off])]


def waves_of(racks: Sequence[str], record: Record) -> list[Wave]:
    """For `waves: [1, all]`. The first rack's wave holds the canaries too."""
    first, rest = Wave(), Wave()
    RackTasks(first, record, racks[0], has_canaries=True)
    for rack in racks[1:]:
        RackTasks(rest, record, rack, has_canaries=False)
    return [wave for wave in (first, rest) if wave.tasks]

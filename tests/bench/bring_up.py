"""Measures a first bring-up of simulated racks. docs/performance.md has the method.

Exits with 1 if a target is missed, or if the site did not converge.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import bring_up_tasks as tasks
import whole_site
from bring_up_tasks import BUILDER, SHAPE, Record
from bundle_memory import apply_bundles, sparse_file
from measuring import BenchmarkError, Cost, judge, measure, say

MOST_TIME_RATIO = 1.1
MOST_ESTIMATE_ERROR = 15
MOST_MEMORY_RATIO = 1.1
SMALL_BUNDLE, LARGE_BUNDLE = 10_000_000, 1_000_000_000


@dataclass(frozen=True)
class BringUp:
    seconds: int
    estimate: int
    cost: Cost
    record: Record


def write_site(site: Path, racks: int) -> None:
    specs = whole_site.specs(BUILDER, SHAPE)
    bundles, shelves = specs["FirmwareBaseline"]["bundles"], specs["Rack"]["powerShelves"]
    assert isinstance(bundles, list) and isinstance(shelves, dict)
    for bundle in bundles:
        bundle |= sparse_file(site / f"{bundle['role']}.bin", tasks.BUNDLE_BYTES)
    shelves["minimum"] = tasks.MINIMUM_SHELVES
    specs["Policy"]["rollout"] = {
        "canary": 1,
        "waves": [1, "all"],
        "powerOn": {"batch": tasks.POWER_ON_BATCH, "interval": f"{tasks.POWER_ON_INTERVAL}s"},
        "upload": {
            "parallel": tasks.UPLOADS.capacity,
            "bandwidth": f"{tasks.MEGABYTES_A_SECOND}MB/s",
        },
    }
    whole_site.write_site(site, f"r[001-{racks:03}]", specs)


def bring_up(rackform: Path, folder: Path, racks: int) -> BringUp:
    site, sheet, events = folder / "site", folder / "sheet.csv", folder / "events.jsonl"
    site.mkdir()
    write_site(site, racks)
    sheet.write_text(whole_site.sheet(range(1, racks + 1), SHAPE))
    measure([rackform, "import", site, sheet], folder / "import.txt")

    say(f"Bringing up {racks} racks; progress is in {events}")
    consent = ["--yes", "--allow-erase", "role=compute"]
    cost = measure([rackform, "apply", site, "--sim", "--json", *consent], events)
    say("Planning again, which must find nothing to do")
    measure([rackform, "plan", site, "--sim", "--detailed-exitcode"], folder / "plan.txt")

    with events.open() as lines:
        estimate = json.loads(next(lines))["plan"]["estimatedSeconds"]
        seconds = next(one for one in map(json.loads, lines) if one["event"] == "result")["seconds"]
    return BringUp(seconds, estimate, cost, Record(site / ".rackform/sim/devices/record.jsonl"))


def show(what: str, figure: float, digits: int = 0, remark: str = "") -> None:
    print(f"  {what:<34}{figure:>8.{digits}f}   {remark}".rstrip())


def report_bring_up(run: BringUp, racks: int) -> bool:
    waves = tasks.waves_of([f"r{rack:03}" for rack in range(1, racks + 1)], run.record)
    bound = sum(wave.bound().seconds for wave in waves)
    if run.seconds < bound:
        raise BenchmarkError(
            f"{run.seconds} s is under the bound of {bound:.0f} s, so one is wrong"
        )

    print(f"\nA first bring-up of {racks} GB300 racks, in virtual time (simulated)")
    for number, wave in enumerate(waves, 1):
        chain, pool = wave.longest_chain(), wave.tightest_pool()
        show(f"Wave {number}: longest chain, s", chain.seconds)
        show(f"Wave {number}: tightest pool, s", pool.seconds, remark=pool.cause)
    show("Lower bound, s", bound)
    show("Bring-up, s", run.seconds)
    show("The plan's estimate, s", run.estimate)
    error = 100 * abs(run.estimate - run.seconds) / run.seconds
    most = run.record.most
    verdicts = [
        judge("Bring-up / lower bound", run.seconds / bound, MOST_TIME_RATIO, 3),
        judge("Error of the estimate, %", error, MOST_ESTIMATE_ERROR, 1),
        judge("Aux cycles of a compute tray, most", most("aux-cycle", "c"), tasks.TRAY_AUX_CYCLES),
        judge("Boots of a compute tray, most", most("boot", "c"), tasks.TRAY_BOOTS),
        judge("Boots of a switch tray, most", most("boot", "s"), tasks.SWITCH_BOOTS),
    ]
    print("\nThe apply's own process, with no target")
    show("CPU, s", run.cost.cpu, 1)
    show("Wall time, s", run.cost.wall, 1)
    show("Peak memory, MB", run.cost.megabytes)
    return all(verdicts)


def report_memory(small: Cost, large: Cost) -> bool:
    print("An apply that sends real files to a tray and a switch (simulated)")
    show(f"Peak with {SMALL_BUNDLE / 1e6:.0f} MB bundles, MB", small.megabytes, 1)
    show(f"Peak with {LARGE_BUNDLE / 1e6:.0f} MB bundles, MB", large.megabytes, 1)
    return judge("Large / small", large.megabytes / small.megabytes, MOST_MEMORY_RATIO, 2)


def benchmark(rackform: Path, folder: Path, racks: int) -> bool:
    say("Sending small bundles, and then large ones")  # First, while this process is small.
    small = apply_bundles(rackform, folder / "small", SMALL_BUNDLE)
    large = apply_bundles(rackform, folder / "large", LARGE_BUNDLE)
    flat = report_memory(small, large)
    sys.stdout.flush()
    return report_bring_up(bring_up(rackform, folder, racks), racks) and flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rackform", type=Path, required=True, help="the program to measure")
    parser.add_argument("--racks", type=int, default=128, help="the targets are for 128")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is kept")
    options = parser.parse_args()
    if not 1 <= options.racks <= 255:
        parser.error("--racks takes 1 to 255")
    try:
        with tempfile.TemporaryDirectory(prefix="rackform-bench-") as temporary:
            if options.keep:
                options.keep.mkdir()
            folder = options.keep or Path(temporary)
            return 0 if benchmark(options.rackform, folder, options.racks) else 1
    except (BenchmarkError, OSError) as error:
        say(f"error: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main())

"""Measures a live plan of simulated GB300 racks. docs/performance.md has the method.

Exits with 1 if a target is missed, or if a run did not do the work that it is measured for.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from measuring import PASSWORD, TIME_SCALE, BenchmarkError, Cost, judge, measure, say, served

MOST_REQUESTS = 16
MOST_MEGABYTES = 300
MOST_CPU_RATIO = 1.5

THREADS = 128  # Workers::kMostThreads

ACCESS = """\
apiVersion: rackform/v1
kind: Site
metadata: {name: bench}
spec:
  bmc:
    password: {env: BENCH_PASSWORD}
    factoryPassword: {env: BENCH_FACTORY_PASSWORD}
"""
NTP = """\
    ntp: [ntp1.example.com, ntp2.example.com]
"""
ACCOUNT = """\
    accounts:
      monitor: {password: {env: BENCH_PASSWORD}, role: ReadOnly}
"""
RACKS = """\
---
apiVersion: rackform/v1
kind: Rack
metadata: {name: "r[001-%03d]"}
spec:
  model: gb300-nvl72
"""
SWITCHES_AND_SHELVES = """\
  switches: {bmc: "127.41.{rack}.[1-9]:18444"}
  powerShelves: {bmc: "127.42.{rack}.[1-8]:18444"}
"""
TRAYS = """\
  compute:
    bmc: "127.40.{rack}.[1-18]:18444"
"""
TRAY_SETTINGS = f"""\
    power: On
    bios: {{SR_IOVSupport: Enabled}}
    bootOrder: [pxe, disk]
    firmware: gb300
---
apiVersion: rackform/v1
kind: FirmwareBaseline
metadata: {{name: gb300}}
spec:
  bundles:
    - role: hmc
      file: hmc.fwpkg
      sha256: {"b1" * 32}
      versions: {{HGX_FW_BMC_0: GB200Nvl-25.08-B, "HGX_FW_GPU_*": 97.10.4A.00.0C}}
    - role: bios
      file: bios.bin
      sha256: {"b2" * 32}
      versions: {{"HGX_FW_CPU_*": "34"}}
    - role: bmc
      file: bmc.bin
      sha256: {"b3" * 32}
      versions: {{FW_BMC_0: 70.01.00.14}}
"""
# A tray that was read in full has a change in a field with each of these words.
PENDING = ("power", "bios", "boot", "ntp", "HGX_FW_BMC_0", "GPU", "CPU", "firmware.FW_BMC_0")

Trace = dict[str, list[str]]
"""Each device's requests, as lines of the replay's script."""


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.cpu for cost in costs),
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.megabytes for cost in costs),
    )


@dataclass(frozen=True)
class Bench:
    rackform: Path
    replayer: Path
    folder: Path
    origins: dict[str, str]

    @property
    def trays(self) -> list[str]:
        return [name for name in self.origins if "-c" in name]

    def traced(
        self, command: Sequence[str | Path], script: Path = Path(os.devnull)
    ) -> tuple[Cost, Trace]:
        trace: Trace = defaultdict(list)
        with (self.folder / "simulator/served/record.jsonl").open() as record:
            record.seek(0, os.SEEK_END)
            cost = measure(command, self.folder / "output", script)
            for entry in map(json.loads, record):
                if entry["event"] == "request":
                    # A session's path differs from run to run.
                    logout = entry["method"] == "DELETE"
                    line = "DELETE" if logout else f"{entry['method']} {entry['path']}"
                    trace[entry["device"]].append(sys.intern(line))
                elif entry["event"] not in ("login", "logout"):
                    raise BenchmarkError(f"a run that only reads caused {entry}")
        return cost, trace

    def apply(self, site: Path, *flags: str) -> None:
        flags += ("--state", str(self.folder / "setup"), "--time-scale", TIME_SCALE)
        measure([self.rackform, "apply", site, "--yes", "--json", *flags], self.folder / "output")

    def plan(self, site: Path, state: str, *flags: str) -> tuple[Cost, Trace]:
        result = self.traced(
            [self.rackform, "plan", site, "--json", "--state", self.folder / state, *flags]
        )
        if "--offline" not in flags:
            self.check_trays_were_read()
        return result

    def check_trays_were_read(self) -> None:
        plan = json.loads((self.folder / "output").read_text())
        for trouble in ("unreachable", "leftAlone"):
            if plan[trouble]:
                raise BenchmarkError(f"the plan has {trouble}: {plan[trouble][0]}")
        fields = defaultdict(list)
        for change in plan["changes"]:
            if not change["deferred"]:
                fields[change["device"]].append(change["field"])
        for tray in self.trays:
            if unread := [word for word in PENDING if word not in " ".join(fields[tray])]:
                raise BenchmarkError(f"{tray} shows no change of {unread}, only {fields[tray]}")

    def replay(self, trace: Trace) -> Cost:
        script = self.folder / "script"
        script.write_text(
            "".join("\n".join([url, *trace[name], ""]) for name, url in self.origins.items())
        )
        login = json.dumps({"UserName": "root", "Password": PASSWORD})
        cost, replayed = self.traced([self.replayer, str(THREADS), login], script)
        if replayed != trace:
            raise BenchmarkError("the replay's requests were not the plan's")
        return cost

    def most_requests(self, trace: Trace) -> int:
        return max(len(trace.get(tray, ())) for tray in self.trays)


def report(title: str, plans: Sequence[Cost], replays: Sequence[Cost], requests: int) -> bool:
    plan, replay = median(plans), median(replays)
    print(f"\n{title} (simulated)")
    verdicts = [
        judge("Requests per compute tray, most", requests, MOST_REQUESTS),
        judge("Peak memory, MB, most", max(cost.megabytes for cost in plans), MOST_MEGABYTES),
        judge("CPU, plan / replay", plan.cpu / replay.cpu, MOST_CPU_RATIO, 2),
    ]
    for name, costs in (("plan", plans), ("replay", replays)):
        middle, cpus = median(costs), [cost.cpu for cost in costs]
        print(
            f"  {f'CPU of the {name}, s':<34}{middle.cpu:>8.2f}"
            f"   from {min(cpus):.2f} to {max(cpus):.2f}; wall {middle.wall:.1f}"
        )
    return all(verdicts)


def benchmark(options: argparse.Namespace, folder: Path) -> bool:
    def write(name: str, text: str) -> Path:
        (folder / name).write_text(text)
        return folder / name

    racks = RACKS % options.racks + ("" if options.compute_only else SWITCHES_AND_SHELVES) + TRAYS
    site = write("site.yaml", ACCESS + NTP + racks + TRAY_SETTINGS)
    with served(options.rackform, site, folder / "simulator") as origins:
        bench = Bench(options.rackform, options.replay, folder, origins)
        say("Replacing the factory passwords")
        bench.apply(write("passwords.yaml", ACCESS + racks))

        first, later, replays, offline = [], [], [], []
        first_requests = later_requests = 0
        for run in range(options.runs):
            say(f"Run {run + 1} of {options.runs}")
            state = f"state-{run}"
            cost, first_trace = bench.plan(site, state)
            first.append(cost)
            first_requests = max(first_requests, bench.most_requests(first_trace))
            replays.append(bench.replay(first_trace))
            cost, trace = bench.plan(site, state)
            later.append(cost)
            later_requests = max(later_requests, bench.most_requests(trace))
            if trace != first_trace:
                raise BenchmarkError("a later plan's requests differ, so it needs its own replay")
            offline.append(bench.plan(site, state, "--offline")[0])

        # Once the account exists its password is tried too, which is the dearer case.
        say("Adding an account to one rack")
        bench.apply(write("account.yaml", ACCESS + ACCOUNT + racks), "--target", "r001")
        with_account = write("site-account.yaml", ACCESS + NTP + ACCOUNT + racks + TRAY_SETTINGS)
        one_rack = {name: url for name, url in origins.items() if name.startswith("r001-")}
        _, account_trace = replace(bench, origins=one_rack).plan(
            with_account, "state-0", "--target", "r001"
        )

    print(
        f"{options.racks} simulated GB300 racks: {len(origins)} BMCs, {len(bench.trays)} of them"
        f" compute trays; {sum(map(len, trace.values()))} requests a plan;"
        f" medians of {options.runs} runs"
    )
    verdicts = [
        report("First contact", first, replays, first_requests),
        report("Later plans", later, replays, later_requests),
    ]
    print("\nWith no target (simulated)")
    print(f"  {'Requests with one more account':<34}{bench.most_requests(account_trace):>8}")
    print(f"  {'plan --offline: CPU, s':<34}{median(offline).cpu:>8.2f}")
    print(f"  {'plan --offline: peak memory, MB':<34}{median(offline).megabytes:>8.0f}")
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rackform", type=Path, required=True, help="the program to measure")
    parser.add_argument("--replay", type=Path, required=True, help="the bench_replay program")
    parser.add_argument("--racks", type=int, default=128, help="the targets are for 128")
    parser.add_argument("--runs", type=int, default=3, help="of each plan, and of the replay")
    parser.add_argument("--compute-only", action="store_true", help="no switches or shelves")
    options = parser.parse_args()
    if not 1 <= options.racks <= 255 or options.runs < 1:
        parser.error("--racks takes 1 to 255, and --runs at least 1")
    try:
        with tempfile.TemporaryDirectory(prefix="rackform-bench-") as folder:
            return 0 if benchmark(options, Path(folder)) else 1
    except (BenchmarkError, OSError) as error:
        say(f"error: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main())

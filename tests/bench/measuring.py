"""Runs, measures and judges processes, for the benchmarks."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# Replies take about 2 ms. A larger scale would end a session that waits its turn on a busy machine.
TIME_SCALE = "100"
PASSWORD = "Bench-password-1"
ENVIRONMENT = os.environ | {
    "BENCH_PASSWORD": PASSWORD,
    "BENCH_FACTORY_PASSWORD": "0penBmc",
    "BENCH_NVOS_FACTORY_PASSWORD": "admin",
}


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def measure(
    command: Sequence[str | Path], output: Path, script: Path = Path(os.devnull), code: int = 0
) -> Cost:
    """Runs a command that must exit with `code`, and returns what that one process used."""
    with script.open() as stdin, output.open("w") as stdout:
        began = time.monotonic()
        with subprocess.Popen(command, stdin=stdin, stdout=stdout, env=ENVIRONMENT) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != code:
        raise BenchmarkError(f"{' '.join(map(str, command))} exited with {process.returncode}")
    return Cost(
        usage.ru_utime + usage.ru_stime, time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6
    )


@contextmanager
def served(rackform: Path, site: Path, state: Path) -> Iterator[dict[str, str]]:
    """Serves the site, and yields each device's origin."""
    command = [rackform, "sim", site, "--state", state, "--time-scale", TIME_SCALE, "--json"]
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        env=ENVIRONMENT | {"RACKFORM_SIM_TRACE": "1"},
    ) as simulator:
        try:
            announcement = simulator.stdout.readline() if simulator.stdout else None
            if not announcement:
                raise BenchmarkError("the simulator did not start")
            yield {device["name"]: device["url"] for device in json.loads(announcement)["devices"]}
        finally:
            simulator.send_signal(signal.SIGTERM)


def judge(what: str, figure: float, target: float, digits: int = 0) -> bool:
    met = figure <= target
    print(f"  {what:<34}{figure:>8.{digits}f}   at most {target:<5}{'met' if met else 'MISSED'}")
    return met

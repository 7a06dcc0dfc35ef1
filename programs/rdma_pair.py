"""Measures each RDMA port of two nodes with ib_write_bw. It runs on both, as an each-node job.

The nodes take turns, in step over one TCP connection: each writes from every one of its ports while
the other serves. A node prints only the runs in which it wrote, so its log is about its own ports.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

MEETING_SECONDS = 600  # The peer may have an image to pull.
SETUP_SECONDS = 60  # What one run may take beyond its duration.
NOT_LISTENING = "Couldn't connect to"  # perftest's client, while there is no server yet.


class Peer:
    """The other node. Messages are JSON, one a line."""

    def __init__(self, rank: int, host: str, port: int) -> None:
        self.link = self._accept(host, port) if rank == 0 else self._connect(host, port)
        self.link.settimeout(None)  # The job's deadline bounds a peer that hangs.
        self.address: str = self.link.getpeername()[0]
        self.lines = self.link.makefile("rb", buffering=0)

    @staticmethod
    def _accept(host: str, port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server(("", port), family=family) as listener:
            listener.settimeout(MEETING_SECONDS)
            return listener.accept()[0]

    @staticmethod
    def _connect(host: str, port: int) -> socket.socket:
        deadline = time.monotonic() + MEETING_SECONDS
        while True:
            try:
                with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as link:
                    link.settimeout(10)
                    link.connect((host, port))
                    return link.dup()
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def has_spoken(self, within: float) -> bool:
        return bool(select.select([self.link], [], [], within)[0])

    def exchange(self, message: Any) -> Any:
        self.link.sendall(json.dumps(message).encode() + b"\n")
        line = self.lines.readline()
        if not line:
            raise ConnectionError("it closed the connection")
        return json.loads(line)


def active_ports(devices: Path, gbps: float | None) -> list[str]:
    """Those that are up at this rate, or else at the highest."""
    rates = {}
    for port in sorted(devices.glob("*/ports/1")):
        try:
            if (port / "state").read_text().startswith("4:"):
                rates[port.parents[1].name] = float((port / "rate").read_text().split()[0])
        except OSError:  # A port that is down may refuse to give its rate.
            continue
    wanted = gbps or max(rates.values(), default=0)
    return [name for name, rate in rates.items() if rate == wanted]


def move_near(device: Path, allowed: set[int]) -> None:
    """Puts the next run, and so its buffer, on the port's own socket. Older perftests do not."""
    near: set[int] = set()
    with contextlib.suppress(OSError, ValueError):
        for span in (device / "device/local_cpulist").read_text().split(","):
            ends = span.split("-")
            near.update(range(int(ends[0]), int(ends[-1]) + 1))
    with contextlib.suppress(OSError):
        os.sched_setaffinity(0, near & allowed or allowed)


def partner_of(device: str, writers: list[str], servers: list[str]) -> str:
    """The port of the same name is on the same rail."""
    return device if device in servers else servers[writers.index(device) % len(servers)]


def last_words(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip(" -\t")]
    return "; ".join(lines[-2:])[-300:] or "no output"


def serve(command: list[str], peer: Peer) -> None:
    """Serves one run, and tells the peer if it could not."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        server = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        while server.poll() is None and not peer.has_spoken(0.05):
            pass
        server.kill()
        failed = server.wait() > 0
        output.seek(0)
        peer.exchange(last_words(output.read()) if failed else "")


def write(command: list[str], seconds: int, peer: Peer) -> tuple[str, str]:
    """Returns the output of one run, and why it failed if it did."""
    deadline = time.monotonic() + SETUP_SECONDS
    while True:
        try:
            run = subprocess.run(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=seconds + SETUP_SECONDS,
            )
        except subprocess.TimeoutExpired as late:
            output, failure = (late.output or b"").decode(errors="replace"), "it did not end"
            break
        output = run.stdout.decode(errors="replace")
        failure = last_words(output) if run.returncode != 0 else ""
        early = failure and NOT_LISTENING in output and time.monotonic() < deadline
        if not early or peer.has_spoken(0.1):
            break
    served = peer.exchange("")
    return output, f"{failure} (the peer's server: {served})" if failure and served else failure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, help="ib_write_bw")
    parser.add_argument("--seconds", required=True, type=int, help="for each port of each node")
    parser.add_argument("--ports", help="RDMA devices, with commas; else the fastest that are up")
    parser.add_argument("--gbps", type=float, help="take the ports that are up at this rate")
    parser.add_argument("--devices", type=Path, default=Path("/sys/class/infiniband"))
    parser.add_argument("extra", nargs="*", help="after --, for the tool")
    options = parser.parse_args()
    if os.environ.get("NNODES") != "2":
        parser.error("it needs exactly two nodes")
    return options


def measure(options: argparse.Namespace, ours: list[str]) -> bool:
    rank, port = int(os.environ["NODE_RANK"]), int(os.environ["MASTER_PORT"])
    peer = Peer(rank, os.environ["MASTER_ADDR"], port)
    theirs: list[str] = peer.exchange(ours)
    if not ours or not theirs:
        print(f"rdma_pair.py: {'the peer' if ours else 'this node'} has no RDMA port that is up")
        return False

    def command(device: str) -> list[str]:
        flags = ["-F", "-q", "2", "--report_gbits", "-D", str(options.seconds), "-p", str(port + 1)]
        if ":" in peer.address:
            flags.append("--ipv6-addr")
        return [options.tool, "-d", device, *flags, *options.extra]

    passed, allowed = True, os.sched_getaffinity(0)
    for server_rank in (0, 1):
        if server_rank == rank:
            for device in theirs:
                partner = partner_of(device, theirs, ours)
                move_near(options.devices / partner, allowed)
                serve(command(partner), peer)
            continue
        for device in ours:
            print(f"# rackform: device {device}", flush=True)
            move_near(options.devices / device, allowed)
            output, failure = write([*command(device), peer.address], options.seconds, peer)
            print(output.rstrip("\n"), flush=True)
            if failure:
                print(f"# rackform: device {device} failed: {failure}", flush=True)
                passed = False
    return passed


def main() -> int:
    options = parse_arguments()
    if not shutil.which(options.tool):
        print(f"rdma_pair.py: {options.tool}: not found")
        return 127
    named = options.ports.split(",") if options.ports else []
    try:
        return 0 if measure(options, named or active_ports(options.devices, options.gbps)) else 1
    except OSError as error:
        print(f"rdma_pair.py: cannot work with the peer: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main())

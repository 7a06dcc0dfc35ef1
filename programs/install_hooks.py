"""Runs inside Ubuntu's installer: chooses the one disk to erase, and reports to the boot server.

    install_hooks.py erase SEED DISK SECONDS    before the installer looks at any disk
    install_hooks.py installed SEED
    install_hooks.py failed SEED

Left to itself, the installer takes any one of the disks that match. This refuses instead.
"""

from __future__ import annotations

import fnmatch
import http.client
import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

AUTOINSTALL = Path("/autoinstall.yaml")  # The installer reads it again after its early commands.
BY_PATH = Path("/dev/disk/by-path")
LOG = Path("/var/log/installer/subiquity-server-debug.log")
UNCHOSEN = "/dev/no-disk-was-chosen"
PAUSE_SECONDS = 5
REPORT_SECONDS = 60


class Refusal(Exception):
    """Why nothing may be erased."""


class Disk(NamedTuple):
    path: str
    model: str
    serial: str
    size: int
    bus_paths: list[str]
    carries: frozenset[str] = frozenset()  # Its partitions, and the arrays and volumes on them.

    def __str__(self) -> str:
        return f"{self.path} ({self.model or 'no model'}, {self.size / 1e9:.0f} GB)"


def is_set(flag: Any) -> bool:
    """lsblk gave "1" before it gave true."""
    return flag in (True, "1")


def carried_by(device: dict[str, Any]) -> frozenset[str]:
    children = device.get("children", [])
    return frozenset(child["path"] for child in children).union(*map(carried_by, children))


def list_disks() -> list[Disk]:
    """The fixed disks. A BMC's virtual media are on USB."""
    subprocess.run(["udevadm", "settle"], check=False)
    columns = "NAME,PATH,TYPE,MODEL,SERIAL,SIZE,RO,RM,TRAN"  # With no NAME, there is no tree.
    listing = subprocess.run(
        ["lsblk", "--json", "--bytes", "--output", columns],
        check=True,
        stdout=subprocess.PIPE,
    )
    links = sorted(BY_PATH.glob("*"))
    return [
        Disk(
            one["path"],
            (one["model"] or "").strip(),
            (one["serial"] or "").strip(),
            int(one["size"]),
            [link.name for link in links if os.path.realpath(link) == one["path"]],
            carried_by(one),
        )
        for one in json.loads(listing.stdout)["blockdevices"]
        if one["type"] == "disk"
        and int(one["size"] or 0) > 0
        and not (is_set(one["ro"]) or is_set(one["rm"]) or one["tran"] == "usb")
        and not one["path"].startswith(("/dev/zram", "/dev/ram"))
    ]


def choose(disks: list[Disk], wanted: dict[str, Any]) -> Disk:
    def fits(texts: list[str], key: str) -> bool:
        return not wanted[key] or any(fnmatch.fnmatchcase(text, wanted[key]) for text in texts)

    matching = [
        disk
        for disk in disks
        if fits([disk.model], "model")
        and fits([disk.serial], "serial")
        and fits(disk.bus_paths, "busPath")
    ]
    if wanted["smallest"] and matching:
        least = min(disk.size for disk in matching)
        matching = [disk for disk in matching if disk.size == least]
    if len(matching) == 1:
        return matching[0]
    if matching:
        raise Refusal(f"{len(matching)} disks match: {', '.join(map(str, matching))}")
    raise Refusal(f"no disk matches; it has {', '.join(map(str, disks)) or 'none'}")


def require_alone(disk: Disk, disks: list[Disk]) -> None:
    """To free one member of an array or a volume, the installer wipes them all."""
    for other in disks:
        shared = disk.carries & other.carries
        if other.path != disk.path and shared:
            raise Refusal(f"{disk} shares {min(shared)} with {other}, which would be wiped too")


def post(url: str, detail: str, seconds: float) -> bool:
    """Asks again while the server is away, or says to wait."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    form = urllib.parse.urlencode({"detail": detail[:1000]}).encode()
    deadline = time.monotonic() + seconds
    while True:
        try:
            opener.open(url, form, timeout=30).close()
            return True
        except urllib.error.HTTPError as error:
            if error.code != 503:
                return False
        except (OSError, http.client.HTTPException):
            pass
        if time.monotonic() + PAUSE_SECONDS > deadline:
            return False
        time.sleep(PAUSE_SECONDS)


def erase(seed: str, wanted: dict[str, Any], seconds: float) -> None:
    config = AUTOINSTALL.read_text(encoding="utf-8")
    # This also holds the system's own files, and one of those could have the same text.
    if config.count(UNCHOSEN) != 1:
        raise Refusal(f"{AUTOINSTALL} does not have one place for the disk")
    disks = list_disks()
    disk = choose(disks, wanted)
    require_alone(disk, disks)
    if not post(seed + "erase", str(disk), seconds):
        raise Refusal("rackform did not give leave to erase")
    AUTOINSTALL.write_text(config.replace(UNCHOSEN, disk.path), encoding="utf-8")


def last_error() -> str:
    try:
        lines = LOG.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        lines = []
    errors = [line for line in lines if " ERROR " in line]
    return errors[-1] if errors else f"see {LOG.parent} on its console"


def main(arguments: list[str]) -> int:
    action, seed = arguments[:2]
    if action != "erase":
        # An install is not undone because nobody listens.
        post(seed + action, last_error() if action == "failed" else "", REPORT_SECONDS)
        return 0
    try:
        erase(seed, json.loads(arguments[2]), float(arguments[3]))
    except (Refusal, OSError, subprocess.CalledProcessError) as refusal:
        print(f"rackform: {refusal}", file=sys.stderr)
        post(seed + "failed", str(refusal), REPORT_SECONDS)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

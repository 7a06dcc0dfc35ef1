"""Makes one change to this host, as root. docs/settings.md has the protocol.

It runs as a supervised job, and plays `actions.json` from the job's working folder in order. It
stops at the first failure, whose cause is the last line that it prints.
"""

from __future__ import annotations

import contextlib
import fcntl
import glob
import grp
import json
import os
import pwd
import shutil
import stat
import subprocess
import sys
import time
from typing import Any, Callable, Dict

Action = Dict[str, Any]

VERSION = 1
LOCK = "/run/rackform/lock"
OWN_MOUNT = "x-rackform"
KEEP_JOBS_SECONDS = 24 * 3600


class Refused(Exception):
    pass


def ids_of(owner: str) -> tuple[int, int]:
    user, group = owner.split(":")
    try:
        return (
            int(user) if user.isdigit() else pwd.getpwnam(user).pw_uid,
            int(group) if group.isdigit() else grp.getgrnam(group).gr_gid,
        )
    except KeyError:
        raise Refused(f"the host has no such user and group as {owner}") from None


def replace(path: str, content: bytes, mode: int, ids: tuple[int, int]) -> None:
    """Readers and crashes see the old file or the new. Only root can read it on the way."""
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    # Programs that read a folder of drop-ins pass over such a name.
    draft = f"{folder}/.{name[:200]}.rackform~"
    with contextlib.suppress(FileNotFoundError):
        os.unlink(draft)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fchown(file.fileno(), *ids)
            os.fchmod(file.fileno(), mode)  # After the owner, whose change clears set-ID bits.
            os.fsync(file.fileno())
        os.rename(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
    directory = os.open(folder, os.O_RDONLY)
    os.fsync(directory)
    os.close(directory)


def write(action: Action) -> None:
    if action["keep"] and os.path.lexists(action["path"]):
        return
    with open(action["from"], "rb") as staged:
        replace(action["path"], staged.read(), int(action["mode"], 8), ids_of(action["owner"]))


def delete(action: Action) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(action["path"])


def call(command: list[str], may_fail: bool = False) -> None:
    name = next(word for word in command if word != "env" and "=" not in word)
    try:
        code = subprocess.run(command, check=False).returncode
    except FileNotFoundError:
        raise Refused(f"the host has no {name}") from None
    if code != 0 and not may_fail:
        raise Refused(f"{name} exited with code {code}")


def run(action: Action) -> None:
    call(action["command"], action["mayFail"])


def edit_fstab(action: Action) -> None:
    """Sets our line for one mount point, and keeps every other byte."""
    path, line = action["path"], action["line"].encode() + b"\n"
    point = line.split()[1]
    lines: list[bytes] = []
    mode, ids = 0o644, (0, 0)
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        lines = file.readlines()
        found = os.fstat(file.fileno())
        mode, ids = stat.S_IMODE(found.st_mode), (found.st_uid, found.st_gid)
    if lines and not lines[-1].endswith(b"\n"):
        lines[-1] += b"\n"
    edited = []
    for old in lines:
        fields = old.split()
        if len(fields) < 2 or fields[0].startswith(b"#") or fields[1].rstrip(b"/") != point:
            edited.append(old)
        elif len(fields) < 4 or OWN_MOUNT.encode() not in fields[3].split(b","):
            raise Refused(f"{path} has a line for {point.decode()} that is not rackform's")
        elif line not in edited:
            edited.append(line)
    if line not in edited:
        edited.append(line)
    replace(os.path.realpath(path), b"".join(edited), mode, ids)


def query(flint: str, flag: str, subject: str) -> dict[str, str]:
    done = subprocess.run(
        [flint, flag, subject, "query"], stdout=subprocess.PIPE, errors="replace", check=False
    )
    pairs = (line.partition(":") for line in done.stdout.splitlines())
    facts = {key.strip(): value.strip() for key, _, value in pairs}
    if done.returncode != 0 or "PSID" not in facts or "FW Version" not in facts:
        print(done.stdout.strip(), flush=True)
        raise Refused(f"{flint} cannot read {'the image' if flag == '-i' else subject}")
    return facts


def numbers_of(version: str) -> list[str]:
    return [part.lstrip("0") for part in version.replace("_", ".").split(".")]


def burn(action: Action) -> None:
    """Burns nothing unless the image suits every adapter, and no adapter that has it already."""
    flint = action["flint"]
    image = query(flint, "-i", action["from"])
    version = image["FW Version"]
    adapters = {address: query(flint, "-d", address) for address in action["adapters"]}
    for address, adapter in adapters.items():
        if adapter["PSID"] != image["PSID"]:
            raise Refused(
                f"the image is for the PSID {image['PSID']}, and the adapter at {address} has "
                f"{adapter['PSID']}; nothing was burned"
            )
        if numbers_of(version) != numbers_of(action["adapters"][address]):
            raise Refused(
                f"the image holds {version}, not {action['adapters'][address]}; nothing was burned"
            )
    for address, adapter in adapters.items():
        flashed = adapter["FW Version"]
        if flashed == version:
            continue
        # Firmware takes no image while another is waiting for a reset, unless told to drop that.
        waiting = adapter.get("FW Version(Running)", flashed) != flashed
        call([flint, "-y", "-s", "-d", address, "-i", action["from"], *["--ir"] * waiting, "burn"])


def forget_old_jobs() -> None:
    """Uploads that were cut short too. Only this node's: nodes may share a work directory."""
    job, node = os.path.split(os.path.dirname(os.getcwd()))
    earlier = f"{glob.escape(os.path.dirname(job))}/settings-*/{glob.escape(node)}"
    for folder in glob.glob(earlier) + glob.glob(earlier + "+*"):
        with contextlib.suppress(OSError):
            if os.stat(folder).st_mtime < time.time() - KEEP_JOBS_SECONDS:
                shutil.rmtree(folder)
                os.rmdir(os.path.dirname(folder))


def play(order: Action) -> None:
    players: dict[str, Callable[[Action], None]] = {
        "write": write,
        "delete": delete,
        "run": run,
        "fstab": edit_fstab,
        "burn": burn,
    }
    if order["version"] != VERSION:
        raise Refused(f"actions.json is of version {order['version']}, not {VERSION}")
    os.makedirs(os.path.dirname(LOCK), exist_ok=True)
    with open(os.open(LOCK, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for action in order["actions"]:
            try:
                players[action["do"]](action)
            except OSError as error:
                subject = action.get("path") or error.filename
                raise Refused(f"{subject}: {error.strerror}") from None


def main() -> int:
    os.umask(0o022)
    os.environ["LC_ALL"] = "C.UTF-8"
    with open("actions.json", encoding="utf-8") as file:
        order = json.load(file)
    try:
        forget_old_jobs()
        play(order)
    except (Refused, OSError) as error:
        print(f"\n{error}")
        return 1
    finally:
        shutil.rmtree("files", ignore_errors=True)  # Secrets and images.
    return 0


if __name__ == "__main__":
    sys.exit(main())

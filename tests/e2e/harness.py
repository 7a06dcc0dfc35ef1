"""Runs the built binary on sites in a temporary folder, and reads the simulator's record."""

import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
import whole_site

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RACKFORM_BUILD", ROOT / "build"))
BINARY = os.environ.get("RACKFORM", str(BUILD / "rackform"))
SANITIZED = bool(os.environ.get("RACKFORM_SANITIZED"))

PASSWORD = "Declared-9f3k2"
PASSWORDS = {
    "PW": PASSWORD,
    "FACTORY": "0penBmc",
    "MONITOR": "Monitor-77aa1",
    "NEW": "Rotated-5c1z8",
}

GB200_BUNDLES = {
    "hmc": {"HGX_FW_BMC_0": "GB200Nvl-25.06-A", "HGX_FW_GPU_*": "97.00.B9.00.69"},
    "bmc": {"FW_BMC_0": "GB200Nvl-25.06-A"},
}
GB300_BUNDLES = {
    "hmc": {"HGX_FW_GPU_*": "97.10.4A.00.0C"},
    "bios": {"HGX_FW_CPU_*": "34"},
    "bmc": {"FW_BMC_0": "70.01.00.14"},
}


def need_tool(present, package):
    if present:
        return
    if os.environ.get("RACKFORM_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{package} is missing")
    pytest.skip(f"needs {package} (apt install {package})")


def skip_if_sanitized(why):
    """For what takes minutes there, and reaches no code of ours that other tests do not."""
    if SANITIZED:
        pytest.skip(f"not under the sanitizers: {why}")


def document(kind, name, spec):
    return {"apiVersion": "rackform/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what):
    """Waits on another process's progress, never on simulated time."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


class Site:
    """Racks of a few trays. Edit the dictionaries; each command writes them out first."""

    def __init__(self, folder):
        self.folder = folder / "site"
        self.folder.mkdir()
        self.env = dict(PASSWORDS)
        self.bmc = {"password": {"env": "PW"}}
        self.rollout = {}
        self.compute = {}
        self.overrides = {}
        self.bundles = {}
        self.others = []
        self.rack = None
        self.written = False
        self.record_folder = "sim/devices"

    def racks(self, count=1, trays=1, builder="nvidia-gb200", **compute):
        slots = [*range(1, 9), *range(18, 28)][:trays]
        self.model = {"count": trays, "slots": slots, "gpusPerTray": 4, "builder": builder}
        self.rack = f"r[1-{count}]"
        self.port = free_port()
        self.net = f"127.{100 + os.getpid() % 100}"
        self.compute = {"bmc": f"{self.net}.{{rack}}.[1-{trays}]:{self.port}", **compute}
        return self

    def url(self, tray=1):
        return f"https://{self.net}.1.{tray}:{self.port}"

    def firmware(self, roles):
        """Declares a baseline, with real files."""
        self.bundles = {}
        for role, versions in roles.items():
            content = json.dumps(versions).encode() * 5000
            (self.folder / f"{role}.fwpkg").write_bytes(content)
            self.bundles[role] = {
                "role": role,
                "file": f"{role}.fwpkg",
                "sha256": hashlib.sha256(content).hexdigest(),
                "versions": versions,
            }
        self.compute["firmware"] = "baseline"
        return self

    def everything(self, builder="nvidia-gb200", count=1, trays=1):
        """Every setting that a tray can have."""
        gb200 = builder == "nvidia-gb200"
        bios = {"EmbeddedUefiShell": "Disabled"} if gb200 else {"SR_IOVSupport": "Enabled"}
        bios |= {"EInj": False, "ActiveCores": 72}
        self.racks(count, trays, builder, power="On", bios=bios, bootOrder=["pxe", "disk"])
        self.bmc["ntp"] = ["ntp1.example.com"]
        self.bmc["accounts"] = {"monitor": {"password": {"env": "MONITOR"}, "role": "ReadOnly"}}
        return self.firmware(GB200_BUNDLES if gb200 else GB300_BUNDLES)

    def server(self, name, bmc, **spec):
        self.others.append(document("Server", name, {"bmc": bmc, **spec}))
        return self.others[-1]["spec"]

    def deliver(self, builder, shape, racks=(1,), edit=None, kinds=None):
        """In place of the dictionaries: a site of whole racks, and a sheet imported into it."""
        specs = whole_site.specs(builder, shape)
        if edit:
            edit(specs)
        whole_site.write_site(self.folder, "r[001-003]", specs)
        self.written = True
        header, *rows = whole_site.sheet(racks, shape).splitlines(keepends=True)
        rows = [row for row in rows if kinds is None or row.split(",")[1] in kinds]
        (self.folder.parent / "sheet.csv").write_text(header + "".join(rows))
        self.run("import", "site", "sheet.csv")

    def write(self):
        if self.written:
            return
        documents = [document("Site", "test", {"bmc": self.bmc}), *self.others]
        if self.rack:
            spec = {"model": "small", "compute": self.compute, "overrides": self.overrides}
            documents.append(document("RackModel", "small", {"compute": self.model}))
            documents.append(document("Rack", self.rack, spec))
        if self.bundles:
            bundles = list(self.bundles.values())
            documents.append(document("FirmwareBaseline", "baseline", {"bundles": bundles}))
        if self.rollout:
            documents.append(document("Policy", "rollout", {"rollout": self.rollout}))
        draft = self.folder / ".draft"
        draft.write_text("\n---\n".join(json.dumps(one, indent=1) for one in documents))
        draft.replace(self.folder / "site.yaml")

    def start(self, *words, env=None, **streams):
        self.write()
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [BINARY, *map(str, words)],
            cwd=self.folder.parent,
            env=os.environ | self.env | (env or {}),
            text=True,
            **pipes | streams,
        )

    def run(self, *words, code=0, env=None):
        """`code` is the exit code to insist on, or None for any."""
        process = self.start(*words, env=env)
        try:
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
        assert code in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def sim(self, command, *words, faults=(), **options):
        flags = [word for fault in faults for word in ("--sim-fault", fault)]
        return self.run(command, "site", *words, "--sim", *flags, **options)

    def apply(self, *words, **options):
        return self.sim("apply", "--yes", *words, **options)

    def json(self, command, *words, **options):
        return json.loads(self.sim(command, *words, "--json", **options).stdout)

    def statuses(self):
        return {device["name"]: device for device in self.json("status")["devices"]}

    def assert_converged(self, **options):
        self.sim("plan", "--detailed-exitcode", **options)
        assert self.events("violation") == []

    def past_factory(self):
        """Sets the password and nothing else, so that a plan can read the trays."""
        kept = self.compute, self.bmc
        self.compute = {"bmc": self.compute["bmc"]}
        self.bmc = {"password": self.bmc["password"]}
        self.apply()
        self.compute, self.bmc = kept
        return self

    def events(self, *kinds, device=None):
        file = self.folder / ".rackform" / self.record_folder / "record.jsonl"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        found = [json.loads(line) for line in lines]
        return [e for e in found if e["event"] in kinds and device in (None, e["device"])]

    def tally(self, device=None):
        kinds = ("flash", "aux-cycle", "power-on", "power-off", "reboot", "erase", "burn")
        kinds += ("nvos-install", "nvos-power-cycle")
        return Counter(event["event"] for event in self.events(*kinds, device=device))

    def reset(self):
        shutil.rmtree(self.folder / ".rackform")

    @contextmanager
    def served(self, *faults):
        """Serves the site at its own addresses; `live` then treats it as hardware."""
        self.bmc.setdefault("factoryPassword", {"env": "FACTORY"})
        self.record_folder = "served"
        flags = [word for fault in faults for word in ("--sim-fault", fault)]
        server = self.start("sim", "site", "--json", "--time-scale", SCALE, *flags)
        try:
            assert server.stdout.readline(), server.stderr.read()
            yield
        finally:
            server.send_signal(signal.SIGTERM)
            server.communicate()
        assert server.returncode == 0

    def live(self, command, *words, **options):
        return self.run(command, "site", *words, "--time-scale", SCALE // SERVED_LEAD, **options)


# A served simulator runs faster than its client, so that a busy machine cannot make it look late.
SCALE = 800
SERVED_LEAD = 4

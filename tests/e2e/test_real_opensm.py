"""Real OpenSM and infiniband-diags on ibsim, which is given a fabric that rackform designed.

The trays are the served simulator's; ibsim's adapters take the GUIDs that those show.
"""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest
from harness import document, free_port, need_tool, wait_for
from test_sim_hosts import Host, serving

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
TOOLS = ("ibnetdiscover", "saquery", "sminfo", "smpquery")
SM_KEY, SA_KEY = "0x51a7e0c0ffee0001", "0x51a7e0c0ffee0002"

# OpenSM reads a copy, so that it can be made to refuse a file that has nothing wrong with it.
RELOAD = """#!/bin/sh
cd "$(dirname "$0")"
if [ -e fatal ]; then rm fatal; exec kill -KILL $PPID; fi
cp partitions.conf draft
if grep -q '^unlucky=' draft; then echo 'not a rule' >>draft; fi
mv draft live.conf
kill -HUP "$(cat pid)"
"""


def executable(file, text):
    file.write_text(text)
    file.chmod(0o755)


def net_file(design, guids):
    """ibsim attaches its clients to the first node, and numbers a port one past its adapter."""
    nodes = {}
    for number, switch in enumerate(design["switches"], 1):
        title = f'Switch {switch["ports"]} "{switch["name"]}" # "MF0;{switch["name"]}:MQM9700/U1"'
        nodes[switch["name"]] = [f"switchguid={0xA000 + number:#x}", title]

    def end(side):
        if side["device"] in nodes:
            return side["device"], side["port"]
        name = f"{side['device']}/{side['port']}"
        guid = guids[side["device"]][side["port"]]
        nodes[name] = [f"caguid={guid - 1:#x}", f'Ca 1 "{name}" # "localhost"']
        return name, 1

    for cable in design["cables"]:
        if cable["presence"] != "expected":
            continue
        ends = [end(cable["from"]), end(cable["to"])]
        for (name, port), (peer, peer_port) in (ends, ends[::-1]):
            own = "lid 0 lmc 0 " if "/" in name else ""
            nodes[name].append(f'[{port}] "{peer}"[{peer_port}] # {own}"peer" lid 0 4xHDR')
    return "\n\n".join("\n".join(lines) for lines in nodes.values()) + "\n"


class Subnet:
    def __init__(self, site, stack):
        self.site, self.stack = site, stack
        self.folder = site.folder.parent / "opensm"
        (self.folder / "bin").mkdir(parents=True)
        self.file = self.folder / "partitions.conf"
        self.options = self.folder / "opensm.conf"
        self.options.write_text(f"# Theirs.\npartition_config_file {self.folder}/live.conf\n")
        executable(self.folder / "reload", RELOAD)
        for tool in TOOLS:
            real = shutil.which(tool, path=PATH)
            script = f'#!/bin/sh\ncd {self.folder}\necho "$@" >>calls\nexec ibsim-run {real} "$@"\n'
            executable(self.folder / "bin" / tool, script)
        site.env |= {
            "PATH": f"{self.folder}/bin:{PATH}",
            "IBSIM_SOCKNAME": f"rackform-{os.getpid()}-{free_port()}",
            "OSM_TMP_DIR": str(self.folder),
            "OSM_CACHE_DIR": str(self.folder),
        }
        site.racks(2, 2, power="On").bmc["factoryPassword"] = {"env": "FACTORY"}
        site.compute["host"] = f"{site.net}.{{rack}}.[101-102]:{site.port}"
        site.compute["sshAccess"] = {"key": {"file": ".rackform/served/login-key"}}
        # ibsim 0.10 knows no NDR, so the switches are a model of the site's own.
        model = {"medium": "infiniband", "cages": 8, "cageGbps": 200, "portGbps": [200]}
        site.others.append(document("SwitchModel", "hdr8", model))
        self.fabric = {"type": "infiniband", "switch": "hdr8", "capacity": 2}
        site.others.append(document("Fabric", "ib", self.fabric))

    def spawn(self, *words, **options):
        with (self.folder / "output").open("a") as log:
            env = os.environ | self.site.env
            process = subprocess.Popen(
                words, cwd=self.folder, env=env, stdout=log, stderr=log, text=True, **options
            )
        self.stack.callback(process.communicate)
        self.stack.callback(process.kill)
        return process

    def start(self):
        served = self.stack.enter_context(serving(self.site))
        self.site.live("apply", "--yes")
        self.guids = {}
        for at, device in enumerate(served["devices"]):
            shown = Host(served, at).booted().run("ibstat").stdout
            pairs = re.findall(r"CA '(\w+)'.*?Port GUID: (\w+)", shown, re.S)
            self.guids[device["name"]] = {name: int(guid, 16) for name, guid in pairs}
        plan = self.site.run("cabling", "plan", "site", "--json")
        self.design = json.loads(plan.stdout)["fabrics"][0]
        (self.folder / "net").write_text(net_file(self.design, self.guids))
        self.ibsim = self.spawn("ibsim", "-s", "net", stdin=subprocess.PIPE)
        wait_for(lambda: self.tool("smpquery", "-D", "nodeinfo", "0"), "ibsim")
        opensm = self.spawn("ibsim-run", "opensm", "-F", self.options, "-f", "log", "-d2")
        (self.folder / "pid").write_text(str(opensm.pid))
        log = self.folder / "log"
        wait_for(lambda: log.exists() and "SUBNET UP" in log.read_text(), "OpenSM")

    def tool(self, *words):
        env = os.environ | self.site.env
        return subprocess.run(words, env=env, capture_output=True, text=True, timeout=60).stdout

    def tables(self, hosts=None):
        """By host, the keys that all its ports hold, in order."""
        tables = {}
        for host in hosts or self.guids:
            ports = self.guids[host].values()
            shown = [self.tool("smpquery", "-G", "pkeys", hex(guid)) for guid in ports]
            held = {" ".join(re.findall("0x(?!0000)....", one)) for one in shown}
            tables[host] = " or ".join(sorted(held))  # They differ during a sweep.
        return tables

    def rackform(self, *words, **options):
        return self.site.run(*words, "--time-scale", 10, **options)


@pytest.fixture
def subnet(site):
    for program, package in (
        ("opensm",) * 2,
        ("ibsim", "ibsim-utils"),
        ("sminfo", "infiniband-diags"),
    ):
        need_tool(shutil.which(program, path=PATH), package)
    with ExitStack() as stack:
        lab = Subnet(site, stack)
        lab.start()
        yield lab


def test_partitions_keys_and_cables_on_real_opensm(subnet):
    site, run = subnet.site, subnet.rackform
    partitions = {
        "blue": {"pkey": "0x101", "members": ["r1", "r2-c01"]},
        "red": {"pkey": "0x102", "members": "r2-c02"},
    }
    section = subnet.fabric["infiniband"] = {
        "opensm": {
            "partitionsFile": str(subnet.file),
            "optionsFile": str(subnet.options),
            "reload": [str(subnet.folder / "reload")],
        },
        "timeout": "20m",
        "defaultMembership": "limited",
        "partitions": partitions,
        "keys": {"sm": {"env": "SM_KEY"}, "sa": {"env": "SA_KEY"}},
    }
    site.env |= {"SM_KEY": SM_KEY, "SA_KEY": SA_KEY, "M_KEY": "0x51a7e0c0ffee0003"}
    assert subnet.tables(["r1-c01"]) == {"r1-c01": "0xffff"}
    said = run("plan", "site", "--out", "saved").stdout
    assert not subnet.file.exists()
    said += run("apply", "saved", "--yes").stdout
    isolated = dict.fromkeys(subnet.guids, "0x8101 0x7fff") | {"r2-c02": "0x8102 0x7fff"}
    assert subnet.tables() == isolated
    run("plan", "site", "--detailed-exitcode")

    assert subnet.options.read_text().startswith("# Theirs.\n")
    assert f"sa_key {SA_KEY}" in subnet.options.read_text()
    assert subnet.options.stat().st_mode & 0o077 == 0
    for file in (subnet.folder / "calls", site.folder.parent / "saved"):
        said += file.read_text()
    for file in (site.folder / ".rackform").glob("*.*"):
        said += file.read_bytes().decode(errors="replace")
    assert "c0ffee" not in said

    # OpenSM refuses the next file, and opens the fabric.
    good = subnet.file.read_text()
    partitions["unlucky"] = {"pkey": "0x103", "members": "r2-c01"}
    partitions["blue"]["members"] = "r1"
    said = run("apply", "site", "--yes", code=1).stdout
    assert "opened the whole fabric; the previous file is back" in said
    assert "retrying with default config" in (subnet.folder / "log").read_text()
    assert subnet.file.read_text() == good
    wait_for(lambda: subnet.tables(["r2-c01"]) == {"r2-c01": "0x8101 0x7fff"}, "the sweep")

    # Killed between the rename and the reload.
    partitions["red"]["members"] = ["r2"]
    del partitions["unlucky"]
    (subnet.folder / "fatal").touch()
    run("apply", "site", "--yes", code=-signal.SIGKILL)
    assert subnet.file.read_text() != good
    assert subnet.tables(["r2-c01"]) == {"r2-c01": "0x8101 0x7fff"}
    run("apply", "site", "--yes")
    assert subnet.tables() == isolated | {"r2-c01": "0x8102 0x7fff"}

    # ibsim's ports keep no M_Key, and that must not pass for success.
    section |= {"timeout": "10s", "keys": {"management": {"env": "M_KEY"}}}
    said = run("apply", "site", "--yes", "--target", "ib-sm", code=1).stdout
    assert "does not hold the M_Key" in said

    assert json.loads(run("cabling", "check", "site", "--json").stdout)["problems"] == []
    pulled = next(one["to"] for one in subnet.design["cables"] if one["from"]["device"] == "r1-c02")
    print(f'Unlink "{pulled["device"]}"[{pulled["port"]}]', file=subnet.ibsim.stdin, flush=True)
    wait_for(lambda: subnet.tool("ibnetdiscover").count("\nCa\t") == 15, "the link to go down")
    (problem,) = json.loads(run("cabling", "check", "site", "--json", code=2).stdout)["problems"]
    assert problem["kind"] == "missing"
    assert "r1-c02" in problem["detail"] and pulled["device"] in problem["detail"]

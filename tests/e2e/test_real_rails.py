"""programs/rails.py on the real kernel, in a network namespace of its own.

Real: ip, addresses and routes. Stand-ins: the ports, mlnx_qos, cma_roce_tos, ss and /sys.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, document, need_tool

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
STAND_INS = {
    "mlnx_qos": """#!/bin/sh
[ -z "$3" ] || echo "$4" >"$LAB/$2$3"
echo "Priority trust state: $(cat "$LAB/$2--trust" 2>/dev/null || echo pcp)"
echo "    enabled     $(tr , ' ' <"$LAB/$2--pfc" || echo 0 0 0 0 0 0 0 0)"
""",
    "cma_roce_tos": '#!/bin/sh\necho "$4" >"$LAB/$2.tos"\n',
    "ss": '#!/bin/sh\ncat "$LAB/connections"\n',
}
RUN = """import os, sys
sys.path.insert(0, sys.argv[1])
import rails
lab = os.environ["LAB"]
rails.SYS, rails.CONFIG, rails.APPLIED = lab, lab + "/rails.json", lab + "/run/rails.json"
sys.exit(rails.main(sys.argv[2]))
"""


class Host:
    def __init__(self, site, holder):
        self.site, self.holder, self.lab = site, holder, site.folder.parent / "lab"
        self.fabric = {"type": "spectrum-x", "switch": "sn5600", "capacity": 1, "rails": 2}
        self.fabric["ethernet"] = {}
        site.racks(1, 2, host="10.21.{rack}.[1-2]")
        site.others.append(document("Fabric", "rails", self.fabric))
        for rail in (0, 1):
            (self.lab / f"class/net/eth_p0_r{rail}/device/infiniband/mlx5_{rail}").mkdir(
                parents=True
            )
            (self.lab / f"class/infiniband/mlx5_{rail}/tc/1").mkdir(parents=True)
            (self.lab / f"class/infiniband/mlx5_{rail}/tc/1/traffic_class").touch()
        for name, text in STAND_INS.items():
            (self.lab / name).write_text(text)
            (self.lab / name).chmod(0o755)
        for name in ("eth_p0_r0", "eth_p0_r1", "front"):
            self.ip(f"link add name {name} type bridge")
        self.ip("address add 10.21.1.2/24 dev front")
        self.ip("link set front up")
        self.ip("route add default via 10.21.1.254")
        self.logged_in_from("10.9.9.9")
        self.render()

    def logged_in_from(self, address):
        line = f'0 0 10.21.1.2:22 {address}:40000 users:(("sshd",pid=7,fd=4))\n'
        (self.lab / "connections").write_text(line)

    def render(self):
        out = self.site.folder.parent / "out"
        shutil.rmtree(out, ignore_errors=True)
        self.site.run("render", "site", "--out", out)
        shutil.copy(next(out.rglob("r1-c02/rails.json")), self.lab)

    def run(self, *words):
        enter = ["nsenter", "-t", str(self.holder.pid), "--user", "--net", "--preserve-credentials"]
        env = {"LAB": str(self.lab), "PATH": f"{self.lab}:{PATH}"}
        return subprocess.run([*enter, *words], env=env, capture_output=True, text=True)

    def ip(self, words):
        done = self.run("ip", "-j", *words.split())
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "[]")

    def rails(self, mode, code=0):
        done = self.run(sys.executable, "-ISB", "-c", RUN, str(ROOT / "programs"), mode)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def network(self):
        return self.ip("-4 address"), self.ip("-4 route"), self.ip("link")


@pytest.fixture
def host(site):
    need_tool(shutil.which("ip", path=PATH), "iproute2")
    words = ["unshare", "-rn", "sh", "-c", "echo up; read -r _"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user and network namespaces")
        yield Host(site, holder)


def test_the_ports_get_addresses_routes_and_qos_and_follow_the_site(host):
    before = host.network()
    assert "eth_p0_r1: it lacks 172.18.0.2/31" in host.rails("check")
    assert host.network() == before
    host.rails("apply")
    assert host.rails("check") == ""
    assert host.ip("route get 172.18.0.40")[0]["gateway"] == "172.18.0.3"
    assert host.ip("route get 172.16.0.40 oif eth_p0_r1")[0]["gateway"] == "172.18.0.3"
    assert host.ip("route get 10.9.9.9")[0]["dev"] == "front"
    files = ("eth_p0_r1--pfc", "mlx5_1.tos", "class/infiniband/mlx5_1/tc/1/traffic_class")
    assert [(host.lab / one).read_text().strip() for one in files] == [
        "0,0,0,1,0,0,0,0",
        "106",
        "106",
    ]

    host.ip("route delete 172.16.0.0/15")
    assert host.rails("check") == "eth_p0_r0: it lacks a route to 172.16.0.0/15\n"
    host.fabric["firstOctet"] = 11
    host.render()
    host.rails("apply")
    assert "172." not in json.dumps(host.network())


@pytest.mark.parametrize(
    ("change", "peer", "refusal"),
    [
        ("address add 10.22.0.5/24 dev eth_p0_r1", "10.9.9.9", "has the address 10.22.0.5/24"),
        ("link add link eth_p0_r1 name inner type macvlan", "10.9.9.9", "eth_p0_r1 carries inner"),
        ("link delete eth_p0_r1", "10.9.9.9", "no interface eth_p0_r1"),
        ("link set lo up", "172.20.3.4", "would take the way back to 172.20.3.4"),
    ],
)
def test_nothing_is_touched_if_the_way_in_could_be(host, change, peer, refusal):
    host.ip(change)
    host.logged_in_from(peer)
    before = host.network()
    assert refusal in host.rails("apply", code=1)
    assert host.network() == before

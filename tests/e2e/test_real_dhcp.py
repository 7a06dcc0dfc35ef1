"""Real dnsmasq and a real DHCP client, at the two ends of a cable between network namespaces."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from harness import BINARY, PASSWORDS, document, need_tool, wait_for

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
ROOTLESS = os.geteuid() != 0
BMC_MAC, HOST_MAC, STRANGER = "02:00:00:00:00:11", "02:00:00:00:00:21", "02:00:00:00:00:99"

# Stands in for systemctl.
RESTART = """#!/bin/sh
cd "$(dirname "$0")"
if [ -f pid ]; then
  kill "$(cat pid)"
  while grep -q ':0043 ' /proc/net/udp; do sleep 0.02; done
  rm pid
fi
dnsmasq --test --conf-file=/dev/null --conf-dir=conf.d || exit 1
dnsmasq --no-daemon --conf-file=/dev/null --conf-dir=conf.d --dhcp-leasefile=leases >log 2>&1 &
echo $! >pid
"""
SHOW_LEASE = """#!/bin/sh
[ "$1" != bound ] || env
"""

ARTIFACT = {"file": "unused", "sha256": "0" * 64}
STATELESS_IMAGE = {"architecture": "arm64", "stateless": True}
STATELESS_IMAGE |= dict.fromkeys(("ipxe", "kernel", "initrd"), ARTIFACT)


def script(file, text):
    file.write_text(text)
    file.chmod(0o755)
    return str(file)


class Lab:
    def __init__(self, site, stack):
        self.site, self.stack = site, stack
        self.folder = site.folder.parent
        self.env = os.environ | PASSWORDS | {"PATH": PATH}
        self.server = self.namespace(["unshare", *["-r"] * ROOTLESS, "-mnpf", "--kill-child"])
        self.inside("ip", "link", "set", "lo", "up")
        self.inside("ip", "netns", "add", "tray")
        self.inside("ip", "link", "add", "mgmt", "type", "veth", "peer", "eth0", "netns", "tray")
        self.inside("ip", "addr", "add", "192.0.2.2/24", "dev", "mgmt")
        self.inside("ip", "link", "set", "mgmt", "up")

        (self.folder / "conf.d").mkdir()
        self.config = self.folder / "conf.d" / "rackform.conf"
        self.dhcp = {
            "interfaces": ["mgmt"],
            "configFile": str(self.config),
            "reload": [script(self.folder / "restart", RESTART)],
            "ntp": ["192.0.2.3"],
            "leaseTime": "1h",
        }
        subnet = {"cidr": "192.0.2.0/24", "gateway": "192.0.2.1", "holds": ["bmc", "host"]}
        self.network = {"domain": "dh4.test", "subnets": {"all": subnet}, "dhcp": self.dhcp}
        site.others.append(document("Network", "management", self.network))
        self.node = site.server(
            "cp1", "192.0.2.11", bmcMac=BMC_MAC, host="192.0.2.21", hostMac=HOST_MAC
        )

    def namespace(self, unshare):
        """Everything in it ends with its first process."""
        first = "mount -t proc proc /proc && mount -t tmpfs run /run && echo up && exec cat"
        holder = subprocess.Popen(
            [*unshare, "sh", "-c", first], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.stack.callback(holder.communicate)
        need_tool(holder.stdout.readline(), "permission to make namespaces, and util-linux")
        ns = f"/proc/{holder.pid}/ns"
        user = [f"--user={ns}/user", "--preserve-credentials"] * ROOTLESS
        return [
            "nsenter",
            *user,
            f"--net={ns}/net",
            f"--mount={ns}/mnt",
            f"--pid={ns}/pid_for_children",
        ]

    def inside(self, *words, code=0):
        command = [*self.server, f"--wd={self.folder}", *map(str, words)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def rackform(self, command, *words, code=0):
        self.site.write()
        return self.inside(BINARY, command, "site", "--target", "dhcp", *words, code=code)

    def lease(self, mac, *options):
        """What the client was given, or None."""
        for words in (["down"], ["address", mac], ["up"]):
            self.inside("ip", "-n", "tray", "link", "set", "eth0", *words)
        show = script(self.folder / "show", SHOW_LEASE)
        client = ["busybox", "udhcpc", "-i", "eth0", "-fnq", "-t", "3", "-T", "1", "-s", show]
        done = self.inside(
            "ip", "netns", "exec", "tray", *client, "-O", "ntpsrv", *options, code=None
        )
        found = dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)
        return found if "ip" in found else None

    def serve_ssh(self):
        sshd = shutil.which("sshd", path=PATH)
        need_tool(sshd, "openssh-server")
        if ROOTLESS:
            pytest.skip("sshd cannot drop its privileges in a user namespace; run this as root")
        for name in ("id", "host"):
            self.inside("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name)
        self.inside("mkdir", "/run/sshd")
        options = [
            "ListenAddress=127.0.0.1:22",
            f"AuthorizedKeysFile={self.folder}/id.pub",
            "StrictModes=no",
            "Subsystem=sftp internal-sftp",
            f"SetEnv=PATH={PATH}",
        ]
        flags = [word for one in options for word in ("-o", one)]
        self.inside(sshd, "-f", "/dev/null", "-h", self.folder / "host", *flags)
        wait_for(lambda: ":0016 " in self.inside("cat", "/proc/net/tcp").stdout, "sshd")
        key = {"file": str(self.folder / "id")}
        self.dhcp |= {"host": "127.0.0.1", "sshAccess": {"key": key}}


@pytest.fixture
def lab(site):
    for program, package in (
        ("dnsmasq", "dnsmasq-base"),
        ("busybox", "busybox"),
        ("ip", "iproute2"),
    ):
        need_tool(shutil.which(program, path=PATH), package)
    with ExitStack() as stack:
        yield Lab(site, stack)


@pytest.mark.parametrize("where", ["here", "over ssh"])
def test_dnsmasq_leases_only_to_declared_macs(lab, where):
    if where == "over ssh":
        lab.serve_ssh()
    lab.rackform("plan", "--detailed-exitcode", code=2)
    assert list(lab.config.parent.iterdir()) == []
    lab.rackform("apply", "--yes")
    lab.rackform("plan", "--detailed-exitcode")

    given = lab.lease(BMC_MAC)
    wanted = {"ip": "192.0.2.11", "mask": "24", "router": "192.0.2.1", "dns": "192.0.2.2"}
    wanted |= {"hostname": "cp1-bmc", "domain": "dh4.test", "ntpsrv": "192.0.2.3", "lease": "3600"}
    assert {key: given[key] for key in wanted} == wanted
    assert lab.lease(STRANGER) is None
    # The host has taken no lease yet.
    assert (
        "192.0.2.21"
        in lab.inside("busybox", "nslookup", "-type=a", "cp1.dh4.test", "192.0.2.2").stdout
    )


def test_a_replaced_unit_gets_the_address_that_the_old_one_still_leases(lab):
    lab.rackform("apply", "--yes")
    assert lab.lease(BMC_MAC)["ip"] == "192.0.2.11"
    lab.node["bmcMac"] = STRANGER
    [change] = json.loads(lab.rackform("plan", "--json").stdout)["changes"]
    assert (change["field"], change["to"]) == ("dhcp.cp1-bmc", f"{STRANGER} at 192.0.2.11")
    lab.rackform("apply", "--yes")
    assert lab.lease(STRANGER)["ip"] == "192.0.2.11"
    assert lab.lease(BMC_MAC) is None


def test_each_kind_of_firmware_is_told_what_to_boot(lab):
    lab.network["bootServer"] = {"address": "192.0.2.2"}
    lab.site.others.append(document("NodeImage", "live", STATELESS_IMAGE))
    lab.node |= {"image": "live", "sshAccess": {"key": {"env": "PW"}}}
    lab.rackform("apply", "--yes")

    def told(mac, *options):
        given = lab.lease(mac, "-O", "60", *options)
        return given.get("boot_file") or given.get("bootfile"), given

    name, given = told(HOST_MAC, "-x", "93:0013", "-V", "HTTPClient:Arch:00019:UNDI:003000")
    assert name == "http://192.0.2.2:8880/ipxe/arm64.efi"
    assert given.get("vendor", bytes.fromhex(given.get("opt60", "")).decode()) == "HTTPClient"
    name, given = told(HOST_MAC, "-x", "93:0007")
    assert (name, given["siaddr"]) == ("/ipxe/x86_64.efi", "192.0.2.2")
    ipxe = ("-x", "93:000b", "-x", "77:" + b"iPXE".hex())
    assert told(HOST_MAC, *ipxe)[0] == "http://192.0.2.2:8880/boot.ipxe"
    assert told(BMC_MAC, *ipxe)[0] is None


def test_a_stopped_dnsmasq_and_an_edited_file_are_drift(lab):
    lab.rackform("apply", "--yes")
    lab.inside("sh", "-c", 'kill "$(cat pid)"; rm pid')
    wait_for(lambda: "stopped" in lab.rackform("plan").stdout, "dnsmasq to stop")
    lab.config.write_text(lab.config.read_text().replace("192.0.2.11", "192.0.2.12"))
    lab.rackform("apply", "--yes")
    assert lab.lease(BMC_MAC)["ip"] == "192.0.2.11"


def test_a_foreign_file_is_left_alone(lab):
    lab.config.write_text("dhcp-range=192.0.2.100,192.0.2.200\n")
    assert "was not written for this site" in lab.rackform("apply", "--yes", code=2).stdout
    assert lab.config.read_text() == "dhcp-range=192.0.2.100,192.0.2.200\n"


def test_a_file_that_dnsmasq_refuses_is_never_installed(lab):
    lab.rackform("apply", "--yes")
    before = lab.config.read_text()
    lab.dhcp["ntp"] = [f"192.0.2.{number}" for number in range(100, 180)]  # Over one option's size.
    assert "dnsmasq --test" in lab.rackform("apply", "--yes", code=1).stdout
    assert lab.config.read_text() == before


def test_a_failed_reload_brings_the_earlier_file_back(lab):
    lab.rackform("apply", "--yes")
    lab.node["bmcMac"] = STRANGER
    fussy = f'#!/bin/sh\ngrep -q {STRANGER} "{lab.config}" && exit 1\nexec "{lab.folder}/restart"\n'
    lab.dhcp["reload"] = [script(lab.folder / "fussy", fussy)]
    assert "earlier configuration runs again" in lab.rackform("apply", "--yes", code=1).stdout
    wait_for(lambda: lab.lease(BMC_MAC), "a lease")

"""Node settings and NIC firmware through a real sshd. real_host.py says what else is real."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import harness
import pytest
from harness import document, need_tool, wait_for
from real_host import PORT, RealHost, build_repository

SECRET = "Munge-4c1d9e07"
UNIT = "[Service]\nExecStart=/usr/bin/lab-tool\n[Install]\nWantedBy=multi-user.target\n"
PACKAGES = {
    ("lab-tool", "1.0-1"): {"usr/bin/lab-tool": "#!/bin/sh\necho one\n"},
    ("lab-tool", "2.0-1"): {"usr/bin/lab-tool": "#!/bin/sh\necho two\n"},
    ("lab-users", "1"): {"DEBIAN/postinst": "#!/bin/sh\nuseradd --system labuser\n"},
    ("lab-broken", "1"): {"DEBIAN/postinst": "#!/bin/sh\nexit 3\n"},
    ("lab-driver", "580.1.2-1ubuntu1"): {"usr/share/lab-driver/version": "580.1.2\n"},
    ("lab-driver", "580.1.20-1ubuntu1"): {"usr/share/lab-driver/version": "580.1.20\n"},
}


class Lab:
    def __init__(self, site, stack, monkeypatch):
        self.site, self.folder = site, site.folder.parent
        self.host = RealHost(self.folder, stack)
        inside = self.folder / "rackform"
        inside.write_text(
            f'#!/bin/sh\nexec {shlex.join([*self.host.network, harness.BINARY])} "$@"\n'
        )
        inside.chmod(0o755)
        monkeypatch.setattr(harness, "BINARY", str(inside))

        site.racks(1, 1, power="On").env["SECRET"] = SECRET
        stack.enter_context(site.served())
        site.live("apply", "--yes")
        self.host.follow(site)
        self.spec = {}
        site.others.append(document("NodeSettings", "node", self.spec))
        self.access = {"key": {"file": str(self.folder / "id")}, "workDirectory": "/var/lab/work"}
        site.compute |= {
            "host": [f"127.0.0.1:{PORT}"],
            "sshAccess": self.access,
            "settings": "node",
        }

    def with_packages(self):
        build_repository(self.folder / "repository", PACKAGES)
        source = f"deb [trusted=yes] file:{self.folder}/repository ./\n"
        self.spec["files"] = {"/etc/apt/sources.list.d/lab.list": {"content": source}}

    def with_image(self, psid, version="28.44.2506"):
        content = f"{version} {psid}\n".encode() + b"." * 300_000
        (self.site.folder / "cx7.bin").write_bytes(content)
        self.site.compute["firmware"] = "baseline"
        self.site.bundles["connectx"] = {
            "role": "connectx",
            "file": "cx7.bin",
            "sha256": hashlib.sha256(content).hexdigest(),
            "versions": {"ConnectX-7*": "28.44.2506"},
        }

    def run(self, command, *words, code=0):
        """Slow enough for a namespace to start within a boot's deadlines."""
        done = self.site.run(command, "site", *words, "--time-scale", 30, code=code)
        return done.stdout + done.stderr

    def apply(self, code=0):
        return self.run("apply", "--yes", code=code)

    def changes(self):
        plan = json.loads(self.site.live("plan", "--json").stdout)
        return {one["field"]: (one["from"], one["to"]) for one in plan["changes"]}

    def reboots(self):
        return self.site.tally()["power-off"]


@pytest.fixture
def lab(site, monkeypatch):
    path = "/usr/sbin:" + os.environ["PATH"]
    tools = {"sshd": "openssh-server", "ip": "iproute2", "sysctl": "procps"}
    for program, package in (tools | {"dpkg-scanpackages": "dpkg-dev"}).items():
        need_tool(shutil.which(program, path=path), package)
    if os.geteuid() != 0 or subprocess.run(["unshare", "-mnpf", "true"]).returncode != 0:
        pytest.skip("needs root, and mount, network and process namespaces")
    with ExitStack() as stack:
        yield Lab(site, stack, monkeypatch)


def declare_everything(lab):
    lab.with_packages()
    (lab.site.folder / "blob").write_bytes(bytes(range(256)))
    lab.spec["files"] |= {
        "/etc/lab/it's a $(name).conf": {"content": "a = 1\n"},
        "/etc/lab/blob": {"source": "blob", "mode": "2750", "owner": "labuser:0"},
        "/etc/lab/key": {"secret": {"env": "SECRET"}, "owner": "labuser"},
        "/mnt/scratch/README": {"content": "on the mount\n"},
    }
    lab.spec |= {
        "packages": {"lab-tool": "2.*", "lab-users": "present", "never-heard-of": "absent"},
        "driver": {"package": "lab-driver", "version": "580.1.2"},
        "kernelArguments": ["iommu.passthrough=1", "console=tty0", "console=ttyAMA0,115200"],
        "moduleOptions": {"mlx5-core": {"prof_sel": "0x1"}, "nvidia": {"NVreg_Hidden": "a;b"}},
        "sysctls": {"net.ipv4.tcp_keepalive_time": 600, "net.ipv4.tcp_rmem": "4096 87380  999424"},
        "units": {
            "lab": {"state": "running", "content": UNIT, "restartOn": ["/etc/lab/key"]},
            "apt-daily.timer": {"state": "masked"},
        },
        "mounts": {"/mnt/scratch": {"source": "tmpfs", "type": "tmpfs", "options": ["size=1m"]}},
        "imexPeers": "rack",
    }


def test_settings_converge_in_one_reboot_and_then_follow_edits(lab):
    host = lab.host
    declare_everything(lab)
    untouched = host.disk()
    assert lab.changes()["kernelArguments.console"] == ("unset", "tty0 ttyAMA0,115200")
    assert host.disk() == untouched

    lab.apply()
    assert lab.reboots() == 1
    assert lab.changes() == {}
    assert host.shell("lab-tool; cat /sys/module/nvidia/version") == "two\n580.1.2"
    assert host.shell("cat /proc/cmdline").endswith(
        "quiet iommu.passthrough=1 console=tty0 console=ttyAMA0,115200"
    )
    assert host.shell("sysctl -n net.ipv4.tcp_keepalive_time") == "600"
    assert host.shell("cd /etc/lab; stat -c '%a %U:%G' blob key; cat key it*").splitlines() == [
        "2750 labuser:root",
        "600 labuser:labuser",
        SECRET + "a = 1",
    ]
    host.shell(f"cmp /etc/lab/blob {lab.site.folder}/blob")
    assert host.shell("findmnt -no FSTYPE -T /mnt/scratch/README") == "tmpfs"
    assert host.shell("cat /etc/fstab").splitlines() == [
        "# the operator wrote this",
        "LABEL=data /srv/data xfs noauto 0 0",
        "tmpfs /mnt/scratch tmpfs size=1m,nofail,x-rackform 0 0",
    ]
    assert host.shell("cat /etc/nvidia-imex/nodes_config.cfg") == "127.0.0.1"
    assert host.shell(f"grep -rl {SECRET} /var/lab /etc/lab") == "/etc/lab/key"

    # None of these needs a boot.
    lab.site.env["SECRET"] = "Another-77b0a1"
    lab.spec["packages"] |= {"lab-tool": "1.0-1", "lab-users": "absent"}
    lab.spec["mounts"]["/mnt/scratch"]["options"] = ["size=2m"]
    del lab.spec["files"]["/etc/lab/blob"], lab.spec["sysctls"]["net.ipv4.tcp_rmem"]
    host.shell("sysctl net.ipv4.tcp_keepalive_time=5; touch /mnt/scratch/work")
    lab.apply()
    assert (lab.reboots(), lab.changes()) == (1, {})
    assert host.shell("lab-tool; ls /etc/lab/blob /mnt/scratch/work").startswith("one")
    assert "lab-users" not in host.shell("dpkg-query -W 'lab-*'")
    assert "size=2048k" in host.shell("findmnt -no OPTIONS /mnt/scratch")
    assert (
        host.shell("grep -c scratch /etc/fstab; sysctl -n net.ipv4.tcp_keepalive_time") == "1\n600"
    )
    assert "tcp_rmem" not in host.shell("cat /etc/sysctl.d/zz-rackform.conf")
    assert host.calls().count("systemctl try-restart lab.service") == 1


def test_what_is_not_ours_is_left_alone_and_failures_name_their_cause(lab):
    host = lab.host
    fstab = host.shell("cat /etc/fstab")
    lab.spec["mounts"] = {"/srv/data": {"source": "tmpfs", "type": "tmpfs"}}
    assert "another line for /srv/data, which rackform did not write" in lab.apply(code=2)
    lab.spec["mounts"] = {"/mnt/disk": {"source": "/dev/no-such-disk", "type": "ext4"}}
    assert "mount exited with code 32" in lab.apply(code=1)
    assert host.shell("cat /etc/fstab") == fstab

    del lab.spec["mounts"]
    lab.spec["files"] = {"/etc/motd.lab": {"content": "x", "owner": "nobody-here"}}
    assert "no such user and group as nobody-here:nobody-here" in lab.apply(code=1)
    assert host.shell("ls -A /etc | grep -c motd.lab || true") == "0"

    lab.with_packages()
    lab.spec["packages"] = {"lab-tool": "3.0"}
    assert "Version '3.0' for 'lab-tool' was not found" in lab.apply(code=1)
    lab.spec["packages"] = {"lab-broken": "present"}
    assert "apt-get exited with code 100" in lab.apply(code=1)
    assert lab.changes()["packages.lab-broken"] == ("1, half installed", "present")

    host.shell("rm /etc/os-release; printf 'ID=rocky\\nPRETTY_NAME=\"Rocky 9\"' >/etc/os-release")
    assert "need Ubuntu or Debian, and it runs Rocky 9" in lab.apply(code=2)


def test_5_a_burn_outlives_a_killed_apply_and_is_not_repeated(lab):
    lab.with_image("MT_0000000001")
    assert list(lab.changes()) == ["firmware.ConnectX-7_0", "firmware.ConnectX-7_1"]
    (lab.folder / "slow").touch()
    apply = lab.site.start("apply", "site", "--yes", "--time-scale", 30)
    try:
        wait_for(lambda: lab.host.calls() == ["burn a1"], "the first burn")
    finally:
        apply.kill()
        apply.communicate()
    (lab.folder / "slow").unlink()
    wait_for(lambda: len(lab.host.calls()) == 2, "the second burn")

    lab.apply()
    assert lab.host.calls() == ["burn a1", "burn b2"]
    assert lab.site.tally()["aux-cycle"] == 1
    assert lab.changes() == {}


def test_a_wrong_image_burns_nothing(lab):
    lab.with_image("MT_0000000002")
    assert "for the PSID MT_0000000002, and ConnectX-7_0 has MT_0000000001" in lab.apply(code=1)
    lab.host.shell("test ! -e /var/lab/work")
    # Only flint can tell these two.
    lab.with_image("LNV0000000058")
    assert "the image is for the PSID LNV0000000058" in lab.apply(code=1)
    lab.with_image("MT_0000000001", version="28.43.1014")
    assert "the image holds 28.43.1014, not 28.44.2506" in lab.apply(code=1)
    assert (lab.host.calls(), lab.reboots()) == ([], 0)


def test_an_ordinary_account_needs_sudo(lab):
    lab.host.shell("useradd -p '*' -d /var/lab/ops -m ops")
    lab.access |= {"username": "ops", "workDirectory": ".rackform"}
    lab.spec["files"] = {"/etc/lab/key": {"secret": {"env": "SECRET"}}}
    assert "must be root, or have sudo with no password" in lab.run("plan", code=1)

    if not lab.host.shell("command -v sudo || true"):
        pytest.skip("its second half needs sudo (apt install sudo)")
    lab.host.shell("echo 'ops ALL=(root) NOPASSWD: ALL' >/etc/sudoers.d/ops")
    lab.apply()
    assert lab.host.shell("stat -c '%a %U' /etc/lab/key") == "600 root"
    assert lab.changes() == {}

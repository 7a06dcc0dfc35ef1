"""The simulated hosts, as OpenSSH's own clients see them."""

import json
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from harness import SCALE, document, free_port, need_tool, wait_for

FOLDER = ".rackform/jobs/one/r1-c01"


class Host:
    def __init__(self, served, tray=0):
        self.address = served["devices"][tray]["host"]
        self.options = ["-F", "none", "-i", served["loginKey"]]
        for option in (
            f"UserKnownHostsFile={served['knownHosts']}",
            "GlobalKnownHostsFile=/dev/null",
            "StrictHostKeyChecking=yes",
            "IdentitiesOnly=yes",
            "IdentityAgent=none",
            "BatchMode=yes",
            f"Port={self.address['port']}",
        ):
            self.options += ["-o", option]

    def client(self, program, *words, user="root", stdin=""):
        target = f"{user}@{self.address['address']}"
        flags = ["-b", "-"] if program == "sftp" else []
        command = [program, *self.options, *flags, target, *words]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=60)

    def run(self, *words, **options):
        return self.client("ssh", shlex.join(words), **options)

    def sftp(self, *lines):
        return self.client("sftp", stdin="\n".join(lines) + "\n")

    def supervise(self, verb, folder=FOLDER):
        return json.loads(self.run("python3", "-IS", f"{folder}/supervise.py", verb).stdout)

    def booted(self):
        wait_for(lambda: self.run("dmesg").returncode == 0, "the host to boot")
        return self

    def start(self, scratch, *command):
        job = {"version": 1, "id": "one", "nodes": ["r1-c01"], "rank": 0, "command": command}
        (scratch / "job.json").write_text(json.dumps(job))
        made = [".rackform", ".rackform/jobs", ".rackform/jobs/one", f"{FOLDER}+a1"]
        uploaded = self.sftp(
            *(f"mkdir {folder}" for folder in made),
            f"put {scratch}/job.json {FOLDER}+a1/job.json",
            f"put {scratch}/job.json {FOLDER}+a1/supervise.py",
        )
        assert uploaded.returncode == 0, uploaded.stderr
        return self.supervise("start", f"{FOLDER}+a1")


@contextmanager
def serving(site, *words, ending=signal.SIGTERM):
    need_tool(shutil.which("ssh") and shutil.which("sftp"), "openssh-client")
    site.record_folder = "served"
    server = site.start("sim", "site", "--json", "--time-scale", SCALE, *words)
    try:
        line = server.stdout.readline()
        assert line, server.stderr.read()
        yield json.loads(line)
    finally:
        server.send_signal(ending)
        server.communicate()
    assert server.returncode == (0 if ending == signal.SIGTERM else -ending)


@pytest.fixture
def tray(site):
    site.racks(power="On").bmc["factoryPassword"] = {"env": "FACTORY"}
    return site


def power(site, state):
    site.compute["power"] = state
    site.live("apply", "--yes")


def test_a_host_answers_only_while_its_tray_is_on(tray):
    with serving(tray) as served:
        host = Host(served)
        assert host.run("dmesg").returncode == 255
        power(tray, "On")
        links = host.booted().run("nvidia-smi", "nvlink", "-s").stdout
        assert links.count("53.125 GB/s") == 72
        unknown = host.run("uptime", "it's")
        assert (unknown.returncode, unknown.stderr) == (127, "sh: uptime: command not found\n")
        assert "Permission denied (publickey,password)" in host.run("dmesg", user="guest").stderr
        power(tray, "Off")
        assert host.run("dmesg").returncode == 255


def test_an_open_connection_does_not_outlive_its_host(tray):
    with serving(tray) as served:
        power(tray, "On")
        host = Host(served).booted()
        command = ["sftp", *host.options, "-b", "-", f"root@{host.address['address']}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as client:
            files = tray.folder / ".rackform/served/hosts/r1-c01/root"
            client.stdin.write("mkdir before\n")
            client.stdin.flush()
            wait_for((files / "before").exists, "the first request")
            power(tray, "Off")
            power(tray, "On")
            host.booted()
            client.communicate("mkdir after\n", timeout=60)
        assert client.returncode != 0
        assert not (files / "after").exists()


def test_files_go_both_ways_and_stay_on_their_host(tray, tmp_path):
    sent = tmp_path / "sent"
    sent.write_bytes(bytes(range(256)) * 8191)
    with serving(tray) as served:
        power(tray, "On")
        host = Host(served).booted()
        done = host.sftp(
            "mkdir kept",
            f"put {sent} kept/draft",
            "rename kept/draft kept/final",
            "ls -l kept",
            f"get /root/kept/final {tmp_path}/received",
            f"put {sent} ../../../above",
        )
        assert done.returncode == 0, done.stderr
        assert "2096896 final" in done.stdout
        assert (tmp_path / "received").read_bytes() == sent.read_bytes()
        assert (tray.folder / ".rackform/served/hosts/r1-c01/above").exists()
        assert "not found" in host.sftp(f"get kept/draft {tmp_path}/none").stderr


def test_a_job_outlives_a_killed_simulator(tray, tmp_path):
    training = ["python3", "-m", "rackform_train", "--size", "tray", "--seconds", "10000000"]
    with serving(tray, ending=signal.SIGKILL) as served:
        power(tray, "On")
        assert Host(served).booted().start(tmp_path, *training)["state"] == "running"
        known = (tray.folder / ".rackform/served/known_hosts").read_text()
    with serving(tray) as served:
        host = Host(served)
        assert (tray.folder / ".rackform/served/known_hosts").read_text().split()[1:] == (
            known.split()[1:]
        )
        assert host.supervise("start")["state"] == "running"
        assert host.supervise("stop")["state"] == "stopped"
        assert host.sftp(f"get {FOLDER}/log {tmp_path}/log").returncode == 0
    assert '"type":"launch"' in (tmp_path / "log").read_text()
    assert [e["event"] for e in tray.events("job-start", "job-end")] == ["job-start", "job-end"]
    assert tray.events("violation") == []


def test_a_host_that_is_declared_on_loopback_is_served_there(tray):
    port = free_port()
    tray.compute["host"] = f"{tray.net}.{{rack}}.[1-1]:{port}"
    with serving(tray) as served:
        host = Host(served)
        assert host.address == {"address": f"{tray.net}.1.1", "port": port, "username": "root"}
        power(tray, "On")
        assert "State: Active" in host.booted().run("ibstat").stdout


def test_a_fault_of_a_host_is_refused_on_a_device_without_one(site):
    site.server("head", "127.0.0.1:1")
    refused = site.sim("plan", faults=["slow-gpu:head"], code=1)
    assert "head has no simulated host" in refused.stderr


def test_hang_is_the_bmcs_unless_the_tray_is_to_be_burnt_in(site):
    def meaning(*command):
        site.run(*command, "site", "--sim", "--sim-fault", "hang:r1-c01", code=None)
        described = site.folder / ".rackform/sim/devices/description.json"
        return json.loads(described.read_text())["faults"][0]["name"]

    site.racks(power="Off").bmc["timeout"] = "1s"
    assert meaning("plan") == "hang"
    assert meaning("burn-in", "run") == "job-hang"


@pytest.mark.parametrize("builder", ["nvidia-gb200", "supermicro-gb300"])
def test_healthy_hosts_pass_every_check_with_none_of_the_sites_own_access(site, builder):
    site.racks(2, 2, builder, power="On").model["gpu"] = builder.split("-")[1]
    # Were any of these used, the burn-in would fail.
    site.compute["host"] = f"{site.net}.{{rack}}.[1-2]:1"
    site.compute["sshAccess"] = {"key": {"env": "UNSET"}, "jumpHost": "127.0.0.1:1"}
    checks = ["nvidia-smi", "nvlink", "ibstat", "dcgm", "nvbandwidth", "fio", "xid"]
    stages = [{"name": check, "check": check} for check in checks]
    stages.append({"name": "ports", "check": "ib-write-bw", "scope": "fabric"})
    for scope in ("tray", "rack", "fabric", "site"):
        for collective in ("all-reduce", "all-gather", "reduce-scatter", "all-to-all"):
            name = f"{scope}-{collective}"
            stages.append({"name": name, "check": "nccl", "scope": scope, "collective": collective})
    for model in ("dense", "moe"):
        training = {"check": "training", "scope": "site", "size": "tray", "duration": "1m"}
        stages.append({"name": model, "model": model, **training})
    site.others.append(document("BurnInSuite", "all", {"stages": stages}))
    site.others.append(document("BurnIn", "default", {"suite": "all"}))

    assert "r[1-2]: accepted, with 2 good trays" in site.apply().stdout
    started = site.events("job-start", device="r2-c02")
    assert len(started) >= len(stages)
    assert len(site.events("job-end", device="r2-c02")) == len(started)
    assert site.events("violation") == []

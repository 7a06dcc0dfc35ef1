"""Four trays whose hosts are real sshd processes, with real PyTorch. Their BMCs are simulated."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import document, free_port, need_tool, skip_if_sanitized, wait_for

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:" + os.environ["PATH"])
TORCH_PYTHON = os.environ.get("RACKFORM_TORCH_PYTHON")
TRAYS = [f"r1-c0{number}" for number in range(1, 5)]


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    def __init__(self, site, stack):
        self.site, self.stack = site, stack
        self.folder = site.folder.parent
        self.work = self.folder / "work"
        self.first_job = None
        for name in ("id", "host"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name]
            subprocess.run(keygen, check=True)
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        site.racks(1, len(TRAYS), power="On")
        site.model["gpusPerTray"] = 1
        stack.enter_context(site.served())
        site.live("apply", "--yes")

    def start_sshd(self, variables):
        port = free_port()
        variables = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"} | variables
        options = [
            f"ListenAddress=127.0.0.1:{port}",
            f"AuthorizedKeysFile={self.folder}/id.pub",
            "StrictModes=no",
            "PidFile=none",
            "Subsystem=sftp internal-sftp",
            "SetEnv=" + " ".join(f"{name}={value}" for name, value in variables.items() if value),
        ]
        words = [SSHD, "-D", "-f", "/dev/null", "-h", self.folder / "host"]
        server = subprocess.Popen(words + [word for one in options for word in ("-o", one)])
        self.stack.callback(server.wait)
        self.stack.callback(server.terminate)
        wait_for(lambda: accepts_connections(port), "sshd")
        return f"127.0.0.1:{port}"

    def declare(self, stages, inject=None):
        """`inject` maps a tray to what its rank really does wrong."""
        self.site.compute["host"] = [
            self.start_sshd({"RACKFORM_TRAIN_INJECT": (inject or {}).get(tray, "")})
            for tray in TRAYS
        ]
        self.site.compute["sshAccess"] = {
            "username": getpass.getuser(),
            "key": {"file": str(self.folder / "id")},
            "workDirectory": str(self.work),
        }
        spec = {"suite": "none", "stages": stages, "minimumTrays": 3}
        # The ranks share this machine with other tests, so whole groups' speeds vary a lot.
        spec |= {"tools": {"python3": TORCH_PYTHON}, "peerTolerance": "95%"}
        self.site.others.append(document("BurnIn", "own", spec))

    def start(self):
        process = self.site.start("burn-in", "run", "site", "--json", "--time-scale", "10")
        self.stack.callback(process.kill)
        return process

    def finish(self, process, code):
        out, err = process.communicate(timeout=900)
        assert process.returncode == code, err
        assert self.processes() == []
        return json.loads(out)

    def records(self, tray):
        """Of the first job that was seen."""
        self.first_job = self.first_job or next(self.work.glob("jobs/*"), None)
        log = self.first_job and self.first_job / tray / "log"
        whole = log.read_text().split("\n")[:-1] if log and log.exists() else []
        return [json.loads(one.split(" ", 1)[1]) for one in whole if one.startswith("RACKFORM-")]

    def processes(self):
        """Those that run in a job's folder."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(entry / "cwd").startswith(str(self.work)):
                    found.append(int(entry.name))
            except OSError:
                pass
        return found


@pytest.fixture
def cluster(site):
    need_tool(SSHD, "openssh-server")
    with ExitStack() as stack:
        yield Cluster(site, stack)


@pytest.fixture
def trainers(cluster):
    skip_if_sanitized("it is mostly PyTorch")
    if not TORCH_PYTHON and os.environ.get("RACKFORM_REQUIRE_TOOLS") != "1":
        pytest.skip("needs PyTorch (tests/run installs it with micromamba)")
    return cluster


def training(model, steps=30):
    """No catalog has a floor for CPUs, so the stage gives its own."""
    stage = {"name": model, "check": "training", "scope": "rack", "minimum": 10}
    return stage | {"model": model, "size": "tiny", "steps": steps}


def named(report):
    failed = [trial["judgement"] for trial in report["trials"] if not trial["passed"]]
    findings = [finding for judgement in failed for finding in judgement["findings"]]
    return {one["node"] for one in findings if one["verdict"] == "hardware" and one["node"]}


def standings(report):
    return {tray["name"]: tray["standing"] for tray in report["racks"][0]["trays"]}


def test_four_ranks_train_both_models_through_sshd_though_rackform_is_killed(trainers):
    trainers.declare([training("dense"), training("moe")])
    first = trainers.start()
    wait_for(lambda: all(trainers.records(tray) for tray in TRAYS), "the ranks")
    first.kill()
    first.communicate()
    jobs = [job.name for job in trainers.work.glob("jobs/*")]

    report = trainers.finish(trainers.start(), code=0)
    assert [trial["stage"] for trial in report["trials"]] == ["dense", "moe"]
    assert report["simulated"]  # It ran with --time-scale.
    assert jobs == [report["trials"][0]["id"]]
    for trial in report["trials"]:
        assert trial["metrics"]["gpus"] == 4
        assert trial["metrics"]["lossLast"] < trial["metrics"]["lossFirst"] - 0.5


@pytest.mark.parametrize("fault", ["slow=8", "corrupt"])
def test_a_slow_or_corrupt_rank_is_quarantined_and_no_other(trainers, fault):
    trainers.declare([training("dense")], inject={"r1-c03": fault})
    report = trainers.finish(trainers.start(), code=2)
    assert named(report) == {"r1-c03"}
    assert standings(report) == dict.fromkeys(TRAYS, "accepted") | {"r1-c03": "quarantined"}


def test_a_killed_rank_is_named_and_the_run_resumes_with_less_goodput(trainers):
    trainers.declare([training("dense", steps=60)])
    process = trainers.start()
    wait_for(lambda: any(one.get("to", 0) >= 24 for one in trainers.records("r1-c02")), "step 24")
    rank = next(one for one in trainers.records("r1-c02") if one["type"] == "start")
    os.kill(rank["pid"], signal.SIGKILL)

    def starts():
        return [one for one in trainers.records("r1-c02") if one["type"] == "start"]

    wait_for(lambda: len(starts()) == 2, "the restart")
    resumed = starts()[1]
    assert resumed["step"] >= 20
    wait_for(lambda: trainers.records("r1-c02")[-1]["type"] == "end", "the end")
    records = trainers.records("r1-c02")

    report = trainers.finish(process, code=0)
    assert named(report) == {"r1-c02"}
    broken, whole = report["trials"][0]["metrics"], report["trials"][-1]["metrics"]
    assert (broken["restarts"], whole["restarts"]) == (1, 0)
    killed = next(one for one in records if one["type"] == "exit")
    lost = (resumed["t"] - killed["t"]) / (records[-1]["t"] - rank["t"])
    assert broken["goodputPercent"] <= 100 * (1 - lost) + 1


def lingering(name, scope, **fields):
    """Its child leaves the job's session and ignores the first signal."""
    script = "setsid sh -c 'trap \"\" TERM; sleep 600' & echo begun; sleep 600"
    return {
        "name": name,
        "check": "command",
        "scope": scope,
        "command": ["sh", "-c", script],
    } | fields


def test_a_cancelled_run_leaves_no_process_on_any_host(cluster):
    cluster.declare([lingering("long", "rack")])
    process = cluster.start()
    wait_for(
        lambda: sum(bool(log.read_text()) for log in cluster.work.glob("jobs/*/*/log")) == 4,
        "the jobs",
    )
    assert len(cluster.processes()) >= 8
    process.send_signal(signal.SIGINT)
    assert cluster.finish(process, code=1)["interrupted"]


def test_a_timeout_leaves_no_process_and_passes_nobody(cluster):
    cluster.declare([lingering("long", "tray", duration="1s", timeout="2s")])
    report = cluster.finish(cluster.start(), code=2)
    assert "accepted" not in standings(report).values()
    assert "did not finish within 2s" in report["troubles"][0]["reason"]


def test_9_this_machine_is_not_accepted_without_its_tools(site):
    spec = {"suite": "quick", "skip": ["tray-training"]}
    missing = ("nvidia-smi", "dcgmi", "ibstat", "dmesg", "all_reduce_perf")
    spec["tools"] = {tool: f"/nowhere/{tool}" for tool in missing}
    site.racks().others.append(document("BurnIn", "own", spec))
    result = site.run("burn-in", "run", "--local", "site", "--state", "state", "--json", code=2)
    trials = json.loads(result.stdout)["trials"]
    assert "rack-all-reduce" not in {trial["stage"] for trial in trials}
    assert {trial["judgement"]["verdict"] for trial in trials} == {"unmeasured"}


@pytest.mark.parametrize(("code", "verdict"), [(1, "hardware"), (78, "configuration")])
def test_a_command_of_a_lone_burn_in_fails_with_its_last_words(site, code, verdict):
    stage = {"name": "own", "check": "command"}
    stage["command"] = ["sh", "-c", f"echo first; echo /data is not mounted; exit {code}"]
    file = site.folder.parent / "b.yaml"
    file.write_text(json.dumps(document("BurnIn", "mine", {"suite": "none", "stages": [stage]})))
    result = site.run("burn-in", "run", "--local", file, "--state", "state", code=2)
    assert f"1 {verdict}" in result.stdout
    assert f"exited with code {code}: /data is not mounted" in result.stdout


def test_this_machine_passes_a_command_whose_words_stay_text(site):
    words = ["$(touch pwned)", "a b", "'; exit 3; '", "*"]
    check = f"import sys; sys.exit(sys.argv[1:] != {words!r})"
    stage = {"name": "own", "check": "command", "command": ["python3", "-c", check, *words]}
    site.racks().others.append(document("BurnIn", "mine", {"suite": "none", "stages": [stage]}))
    result = site.run("burn-in", "run", "--local", "site", "--state", "state", "--out", "r.html")
    assert "is accepted" in result.stdout
    assert socket.gethostname() in (site.folder.parent / "r.html").read_text()

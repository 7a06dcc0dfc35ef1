"""The programs that run on nodes. Container runtimes and ib_write_bw are stand-ins here."""

import json
import os
import resource
import runpy
import secrets
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import ROOT

PYTHON = os.environ.get("RACKFORM_NODE_PYTHON", sys.executable)  # To try an older one.

# Logs each call. A command that ends in a number exits with it; another leaves a "container".
RUNTIME = """
import json, os, pathlib, sys, time
home = pathlib.Path(__file__).parent
with open(home / "calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
if sys.argv[1] == "stop":
    pass
elif "--entrypoint=rm" in sys.argv:
    outside, inside = next(word[9:] for word in sys.argv if "--volume=" in word).split(":")
    os.unlink(sys.argv[-1].replace(inside, outside))
elif sys.argv[1] == "rm":
    if (home / "stuck").exists():
        sys.exit("Cannot connect to the daemon")
    if not (home / "container").exists():
        sys.exit("Error: No such container")
    (home / "container").unlink()
elif sys.argv[-1].isdigit():
    print("the runtime's words")
    sys.exit(int(sys.argv[-1]))
else:
    (home / "container").touch()
    time.sleep(600)
"""

# Like ib_write_bw, it is a server unless it is given a host. Its server is slow to listen.
WRITE_BW = """
import argparse, os, socket, sys, time
parser = argparse.ArgumentParser()
for flag in ("-d", "-q", "-D", "-p", "-x"):
    parser.add_argument(flag)
for flag in ("-F", "--report_gbits"):
    parser.add_argument(flag, action="store_true", required=True)
parser.add_argument("--ipv6-addr", action="store_true")
parser.add_argument("host", nargs="?")
given = parser.parse_args()
if given.d == "bound":
    given.d = f"processors {sorted(os.sched_getaffinity(0))}"
family, here = (socket.AF_INET6, "::1") if given.ipv6_addr else (socket.AF_INET, "127.0.0.1")
if given.d == "broken":
    sys.exit(" Unable to find the Infiniband/RoCE device")
if given.host is None:
    time.sleep(0.2)
    socket.create_server((here, int(given.p)), family=family).accept()[0].sendall(given.d.encode())
else:
    try:
        link = socket.create_connection((given.host, int(given.p)))
    except OSError:
        sys.exit(f"Couldn't connect to {given.host}:{given.p}")
    print(f"{given.d} wrote to {link.recv(99).decode()} for {given.D} s, GID {given.x}")
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def install(path, source):
    path.write_text(f"#!{sys.executable} -IS\n{source}")
    path.chmod(0o755)
    return str(path)


class Job:
    def __init__(self, folder, command, **fields):
        self.folder, self.mark = folder, secrets.token_hex(8)
        (folder / "work").mkdir(parents=True)
        (folder / "supervise.py").write_bytes((ROOT / "programs/supervise.py").read_bytes())
        job = {
            "version": 1,
            "id": "job",
            "nodes": ["n1"],
            "rank": 0,
            "style": "each-node",
            "command": command,
            "environment": {"MARK": self.mark},
            "timeoutSeconds": 120,
            "masterAddress": "127.0.0.1",
            "masterPort": 0,
            "ranksPerNode": 1,
            "mpirun": "mpirun",
            "daemon": "",
            "container": {"image": "", "runtime": "docker", "arguments": []},
        }
        (folder / "job.json").write_text(json.dumps(job | fields))

    def ask(self, verb):
        command = [PYTHON, "-IS", self.folder / "supervise.py", verb]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    def finish(self):
        self.ask("start")
        eventually(lambda: self.ask("status")["state"] != "running")
        return self.ask("status")

    def supervisor(self):
        return json.loads((self.folder / "started.json").read_text())["pid"]

    def log(self):
        return (self.folder / "log").read_text()

    def processes(self):
        found = 0
        for path in Path("/proc").glob("[0-9]*/environ"):
            try:
                found += self.mark.encode() in path.read_bytes()
            except OSError:
                continue
        return found


@pytest.fixture
def make_job(tmp_path):
    jobs = []

    def make(command, **fields):
        jobs.append(Job(tmp_path / f"job-{len(jobs)}" / "n1", command, **fields))
        return jobs[-1]

    yield make
    for job in jobs:
        if job.folder.exists():
            job.ask("stop")


def test_a_job_that_ends_takes_its_daemons_with_it(make_job):
    job = make_job(["sh", "-c", "(setsid sleep 600 &); exit 3"])
    assert job.ask("status") == {"version": 1, "state": "absent"}
    assert job.finish().items() >= {"state": "exited", "code": 3}.items()
    assert job.processes() == 0


def test_a_job_that_signals_its_own_group_spares_the_supervisor(make_job):
    job = make_job(["sh", "-c", "kill -TERM 0"])
    assert job.finish().items() >= {"state": "signalled", "code": signal.SIGTERM}.items()


def test_a_stop_lets_the_job_save_its_work(make_job):
    job = make_job(["sh", "-c", "trap 'echo saved; exit' TERM; echo up; sleep 600 & wait"])
    job.ask("start")
    eventually(job.log)
    assert job.ask("stop")["state"] == "stopped"
    assert job.log() == "up\nsaved\n"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_job_without_its_supervisor_is_lost_and_can_be_stopped(make_job, how):
    job = make_job(["sh", "-c", "(setsid sleep 600 &); echo up; sleep 600"])
    job.ask("start")
    eventually(job.log)
    os.kill(job.supervisor(), how)
    eventually(lambda: job.ask("status")["state"] == "lost")
    assert job.ask("start")["state"] == "lost"
    assert job.ask("stop")["state"] == "lost"
    assert job.processes() == 0


def test_a_process_that_took_the_supervisors_number_is_left_alone(make_job):
    job = make_job(["true"])
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        started = {"pid": other.pid, "identity": f"earlier-boot-{other.pid}-1", "port": 20000}
        (job.folder / "started.json").write_text(json.dumps(started))
        assert job.ask("stop")["state"] == "lost"
        assert other.poll() is None


def test_a_program_that_cannot_be_run_is_not_a_missing_one(make_job, tmp_path):
    answer = make_job([str(tmp_path)]).ask("start")
    assert answer["state"] == "not-started"
    assert "Permission denied" in answer["detail"]


def test_ports_that_are_claimed_or_in_use_are_passed_over(make_job):
    """The supervisor is left three blocks to choose from."""

    def start():
        job = make_job(["sleep", "600"])
        script = job.folder / "supervise.py"
        script.write_text(script.read_text().replace("range(20000, 30000,", "range(19008, 19056,"))
        return job.ask("start")

    with socket.create_server(("127.0.0.1", 19024 + 15)):
        assert {start()["port"], start()["port"]} == {19008, 19040}
        assert start()["state"] == "not-started"


def test_remove_touches_only_a_jobs_folder(make_job):
    job = make_job(["true"])
    (job.folder / "job.json").unlink()
    assert job.ask("remove")["state"] == "absent"
    assert job.folder.exists()


def container(tmp_path, runtime="docker"):
    return {
        "image": "example/image:1",
        "runtime": install(tmp_path / runtime, RUNTIME),
        "arguments": ["--volume=/data:/data"],
    }


@pytest.mark.parametrize(
    ("runtime", "gpus"), [("docker", "--gpus=all"), ("podman", "--device=nvidia.com/gpu=all")]
)
def test_a_container_gets_the_gpus_the_folder_and_the_environment(
    make_job, tmp_path, runtime, gpus
):
    job = make_job(["tool", "a b", "0"], container=container(tmp_path, runtime))
    assert job.finish().items() >= {"state": "exited", "code": 0}.items()
    assert "detail" not in job.ask("status")
    run = json.loads((tmp_path / "calls").read_text().splitlines()[0])
    assert run[:4] == ["run", "--rm", "--name", "rackform-job-0"]
    assert run[-6:] == ["--volume=/data:/data", "--", "example/image:1", "tool", "a b", "0"]
    assert set(run) >= {gpus, "--network=host", "--ipc=host"}
    assert set(run) >= {f"--volume={job.folder}:/rackform", "--workdir=/rackform/work"}
    assert set(run) >= {f"--env=MARK={job.mark}", "--env=PET_NODE_RANK=0"}


@pytest.mark.parametrize(
    ("code", "state"), [(125, "not-started"), (126, "not-started"), (127, "no-program")]
)
def test_the_runtimes_own_failures_are_told_apart(make_job, tmp_path, code, state):
    answer = make_job(["tool", str(code)], container=container(tmp_path)).finish()
    assert (answer["state"], answer["detail"]) == (state, "the runtime's words")


def test_a_missing_runtime_is_not_a_missing_tool(make_job, tmp_path):
    job = make_job(["tool"], container=container(tmp_path) | {"runtime": "no-such-runtime"})
    answer = job.ask("start")
    assert answer["state"] == "not-started"
    assert "no-such-runtime" in answer["detail"]


@pytest.mark.parametrize("stuck", [False, True])
def test_a_stop_removes_the_container_or_says_that_it_could_not(make_job, tmp_path, stuck):
    job = make_job(["tool"], container=container(tmp_path))
    job.ask("start")
    eventually((tmp_path / "container").exists)
    if stuck:
        (tmp_path / "stuck").touch()
    answer = job.ask("stop")
    assert answer["state"] == "stopped"
    assert (tmp_path / "container").exists() == stuck
    assert ("rackform-job-0 may be left" in answer.get("detail", "")) == stuck
    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert calls[1:] == [["stop", "-t", "3", "rackform-job-0"], ["rm", "--force", "rackform-job-0"]]


@pytest.mark.parametrize("verb", ["tidy", "remove"])
@pytest.mark.parametrize("undeletable", [False, True])
def test_a_container_deletes_what_the_user_cannot(make_job, tmp_path, verb, undeletable):
    job = make_job(["tool", "0"], container=container(tmp_path))
    job.finish()
    if undeletable:  # Python does not delete a tree through a link, even as root.
        (job.folder / "work").symlink_to((job.folder / "work").rename(tmp_path / "moved"))
    job.ask(verb)
    assert not (job.folder / "work").exists()
    assert job.folder.exists() == (verb == "tidy")
    assert ("--entrypoint=rm" in (tmp_path / "calls").read_text()) == undeletable


@pytest.mark.parametrize(
    ("runtime", "user", "limit"), [("podman", 1000, 8192), ("podman", 0, -1), ("docker", 1000, -1)]
)
def test_podman_without_root_locks_no_more_than_its_user_may(monkeypatch, runtime, user, limit):
    in_container = runpy.run_path(str(ROOT / "programs/supervise.py"))["in_container"]
    monkeypatch.setattr(os, "geteuid", lambda: user)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (64, 8192))
    job = {"id": "job", "rank": 0, "container": {"runtime": runtime, "image": "i", "arguments": []}}
    assert f"--ulimit=memlock={limit}:{limit}" in in_container(job, "/folder", ["tool"], {})


def run_pair(tmp_path, make_job, first, second, **fields):
    """Gives each node's exit code and lines. The arguments are each node's own."""
    tool = install(tmp_path / "ib_write_bw", WRITE_BW)
    command = [PYTHON, str(ROOT / "programs/rdma_pair.py"), "--tool", tool, "--seconds", "7"]
    jobs = [make_job([*command, *first], nodes=["n1", "n2"], **fields)]
    port = jobs[0].ask("start")["port"]
    jobs.append(
        make_job([*command, *second], nodes=["n1", "n2"], rank=1, masterPort=port, **fields)
    )
    return [(job.finish()["code"], job.log().splitlines()) for job in reversed(jobs)][::-1]


def made_up_ports(folder, ports):
    for name, (state, rate) in ports.items():
        (folder / name / "ports/1").mkdir(parents=True)
        (folder / name / "ports/1/state").write_text(state + "\n")
        (folder / name / "ports/1/rate").write_text(f"{rate} Gb/sec (4X)\n")
    return ["--devices", str(folder)]


UP, DOWN = "4: ACTIVE", "1: DOWN"


def test_each_node_writes_from_each_of_its_fastest_ports(tmp_path, make_job):
    ports = {"a": (UP, 400), "b": (UP, 400), "slow": (UP, 200), "unused": (DOWN, 800)}
    first = made_up_ports(tmp_path / "first", ports)
    second = made_up_ports(tmp_path / "second", ports | {"a": (DOWN, 400)})
    extra = ["--", "-x", "3"]
    assert run_pair(tmp_path, make_job, first + extra, second + extra) == [
        (
            0,
            [
                "# rackform: device a",
                "a wrote to b for 7 s, GID 3",
                "# rackform: device b",
                "b wrote to b for 7 s, GID 3",
            ],
        ),
        (0, ["# rackform: device b", "b wrote to b for 7 s, GID 3"]),
    ]


def test_ports_can_be_chosen_by_rate(tmp_path, make_job):
    both = [*made_up_ports(tmp_path / "ports", {"a": (UP, 400), "b": (UP, 200)}), "--gbps", "200"]
    for _, lines in run_pair(tmp_path, make_job, both, both):
        assert lines == ["# rackform: device b", "b wrote to b for 7 s, GID None"]


def test_a_run_is_bound_to_the_processors_near_its_port(tmp_path, make_job):
    last = max(os.sched_getaffinity(0))
    both = made_up_ports(tmp_path / "ports", {"bound": (UP, 400)})
    (tmp_path / "ports/bound/device").mkdir()
    (tmp_path / "ports/bound/device/local_cpulist").write_text(f"{last},9000-9071\n")
    for _, lines in run_pair(tmp_path, make_job, both, both):
        assert lines[1].startswith(f"processors [{last}] wrote to processors [{last}] ")


def test_nodes_that_meet_over_ipv6_tell_the_tool(tmp_path, make_job):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    both = ["--ports", "a"]
    measured = (0, ["# rackform: device a", "a wrote to a for 7 s, GID None"])
    assert run_pair(tmp_path, make_job, both, both, masterAddress="::1") == [measured] * 2


def test_a_port_that_fails_is_named_and_the_rest_are_measured(tmp_path, make_job):
    first, second = run_pair(tmp_path, make_job, ["--ports", "broken,b"], ["--ports", "a,b"])
    reason = "Unable to find the Infiniband/RoCE device"
    assert f"# rackform: device broken failed: {reason}" in first[1]
    assert second[1][2].startswith("# rackform: device a failed: Couldn't connect")
    assert second[1][2].endswith(f"(the peer's server: {reason})")
    for code, lines in (first, second):
        assert code == 1
        assert lines[-2:] == ["# rackform: device b", "b wrote to b for 7 s, GID None"]


def test_a_node_with_no_port_up_ends_the_pair(tmp_path, make_job):
    assert run_pair(tmp_path, make_job, ["--devices", str(tmp_path)], ["--ports", "a"]) == [
        (1, ["rdma_pair.py: this node has no RDMA port that is up"]),
        (1, ["rdma_pair.py: the peer has no RDMA port that is up"]),
    ]


def test_a_missing_ib_write_bw_is_a_missing_program(make_job):
    command = [PYTHON, str(ROOT / "programs/rdma_pair.py"), "--tool", "no-such", "--seconds", "1"]
    answer = make_job(command, nodes=["n1", "n2"]).finish()
    assert (answer["state"], answer["code"]) == ("no-program", 127)
    assert "no-such: not found" in answer["detail"]

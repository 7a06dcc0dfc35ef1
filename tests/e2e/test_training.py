"""The training job, run for real on the CPU as four nodes on loopback, and its judge."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import BINARY, ROOT, skip_if_sanitized, wait_for

PREFIX = "RACKFORM-TRAIN "
TORCH_PYTHON = os.environ.get("RACKFORM_TORCH_PYTHON")
ENVIRONMENT = {"PYTHONPATH": str(ROOT / "programs"), "PYTHONDONTWRITEBYTECODE": "1"}
STEPS = 24


@pytest.fixture(scope="module")
def python():
    skip_if_sanitized("it is mostly PyTorch")
    if TORCH_PYTHON:
        return TORCH_PYTHON
    if os.environ.get("RACKFORM_REQUIRE_TOOLS") == "1":
        pytest.fail("PyTorch is missing")
    pytest.skip("needs PyTorch (set RACKFORM_TORCH_PYTHON, or use tests/run with micromamba)")


def free_ports(count=3):
    """Below the range that the kernel hands out, so that no connection takes one meanwhile."""
    while True:
        first = random.randrange(10000, 20000)
        try:
            with ExitStack() as stack:
                for port in range(first, first + count):
                    stack.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first
        except OSError:
            continue


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Job:
    def __init__(self, python, folder, *flags, model="dense", nodes=4, inject=None, env=None):
        self.folder = folder
        self.launchers = []
        length = [] if "--seconds" in flags else ["--steps", STEPS]
        words = ["--model", model, "--size", "tiny", *length, *flags]
        shared = {"NNODES": nodes, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_ports()}
        for node in range(nodes):
            own = {"RACKFORM_NODE": f"n{node}", "NODE_RANK": node, "CUDA_VISIBLE_DEVICES": ""}
            own["RACKFORM_TRAIN_INJECT"] = (inject or {}).get(node, "")
            variables = ENVIRONMENT | shared | own | (env or {})
            (folder / f"n{node}").mkdir()
            with (folder / f"n{node}.log").open("ab") as log:
                launcher = subprocess.Popen(
                    [python, "-m", "rackform_train", *map(str, words)],
                    cwd=folder / f"n{node}",
                    env=os.environ | {name: str(value) for name, value in variables.items()},
                    stdout=log,
                    stderr=log,
                )
            self.launchers.append(launcher)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for launcher in self.launchers:
            launcher.kill()
            launcher.wait()

    def text(self):
        return "".join(file.read_text() for file in sorted(self.folder.glob("n*.log")))

    def records(self, record_type, **members):
        lines = [line for line in self.text().split("\n") if PREFIX in line and line[-1] == "}"]
        found = [json.loads(line.rpartition(PREFIX)[2]) for line in lines]
        return [one for one in found if (members | {"type": record_type}).items() <= one.items()]

    def signal_at(self, step, rank, number, attempt=0):
        wait_for(lambda: self.records("steps", rank=rank, to=step, attempt=attempt), f"step {step}")
        os.kill(self.records("start", rank=rank, attempt=attempt)[0]["pid"], number)

    def wait(self, code=0):
        codes = [launcher.wait(timeout=600) for launcher in self.launchers]
        assert set(codes) == {code}, self.text()
        assert list(self.folder.glob("n*/*")) == [], "it left files behind"
        return self

    def judge(self, *flags):
        done = subprocess.run(
            [BINARY, "burn-in", "judge", "-", "--json", *flags],
            input=self.text(),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.stdout, done.stderr
        return Verdict(json.loads(done.stdout)["results"][0])


class Verdict:
    def __init__(self, judgement):
        self.grade = judgement["verdict"]
        self.figures = judgement["metrics"]
        self.findings = [one for one in judgement["findings"] if one["verdict"] == self.grade]
        self.texts = {one["node"] or "": one["text"] for one in self.findings}


def run(*words, code=0, **options):
    with Job(*words, **options) as job:
        return job.wait(code)


def assert_learned(job):
    verdict = job.judge("--minimum", "1")
    assert verdict.grade == "pass", verdict.texts
    assert verdict.figures["gpus"] == 4
    assert verdict.figures["lossLast"] < verdict.figures["lossFirst"] / 2


def test_the_dense_model_learns_for_a_time_and_a_cpu_has_no_floor(python, tmp_path):
    job = run(python, tmp_path, "--seconds", 0.5)
    assert_learned(job)
    assert job.judge().grade == "unmeasured"
    assert job.judge("--gpu", "gb200").grade == "configuration"
    assert len({one["step"] for one in job.records("exit")}) == 1


def test_a_killed_rank_is_named_and_the_run_resumes_to_the_same_weights(
    python, tmp_path, tmp_path_factory
):
    unbroken = run(python, tmp_path_factory.mktemp("unbroken"), model="moe")
    assert_learned(unbroken)

    with Job(python, tmp_path, model="moe") as job:
        job.signal_at(13, rank=2, number=signal.SIGKILL)
        job.wait()
    verdict = job.judge()
    assert (verdict.grade, list(verdict.texts)) == ("hardware", ["n2"]), verdict.texts
    assert "killed by signal 9" in verdict.texts["n2"]
    assert verdict.figures["restarts"] == 1
    assert {one["step"] for one in job.records("start", attempt=1)} in ({10}, {20})

    def outcome(one):
        return [
            (check["weights"], check["gradients"]) for check in one.records("check", step=STEPS)
        ]

    assert len(outcome(job)) == 4
    assert outcome(job) == outcome(unbroken)

    windows = job.records("steps", rank=0)
    wall = windows[-1]["t"] - job.records("start", rank=0)[0]["t"]
    wall -= sum(window["checkSeconds"] for window in windows)
    goodput = 100 * STEPS * verdict.figures["stepSeconds"] / wall
    assert verdict.figures["goodputPercent"] == pytest.approx(min(100, goodput), rel=0.01)
    assert sum(one["to"] - one["from"] + 1 for one in windows) > STEPS


def test_a_slow_and_a_corrupt_rank_are_each_named(python, tmp_path):
    job = run(python, tmp_path, model="moe", inject={1: "slow=4", 3: "corrupt,from=12"})
    verdict = job.judge()
    assert (verdict.grade, sorted(verdict.texts)) == ("hardware", ["n1", "n3"]), verdict.texts
    assert "rank 1 is slow" in verdict.texts["n1"]
    assert "rank 3's gradients" in verdict.texts["n3"]
    assert "at step 15" in verdict.texts["n3"]
    assert [one["node"] for one in verdict.findings if one["conclusive"]] == ["n3"]
    # The reduction hid the damage from the replicas, and the log gives nothing away.
    assert len({one["weights"] for one in job.records("check", step=STEPS)}) == 1
    assert not any(word in job.text().lower() for word in ("inject", "slow", "corrupt"))


def test_a_stopped_rank_is_named_as_hung(python, tmp_path):
    with Job(python, tmp_path, "--timeout", 6, "--restarts", 0, "--steps", 10**6) as job:
        job.signal_at(3, rank=1, number=signal.SIGSTOP)
        job.wait(code=1)
    verdict = job.judge()
    assert (verdict.grade, list(verdict.texts)) == ("hardware", ["n1"]), verdict.texts
    assert "rank 1 hung" in verdict.texts["n1"]
    assert not any(alive(one["pid"]) for one in job.records("start"))


def test_a_rank_stuck_in_its_own_work_is_named_among_those_of_one_node(python, tmp_path):
    flags = ("--timeout", 4, "--restarts", 0, "--ranks-per-node", 3)
    job = run(python, tmp_path, *flags, nodes=1, inject={0: "slow=1e8,gpu=1,from=2"}, code=1)
    assert [one["state"] for one in job.records("exit")] == ["waiting", "computing", "waiting"]
    assert job.judge().texts == {"n0": "rank 1 hung while computing after step 1"}


def test_a_lone_rank_is_compared_with_itself(python, tmp_path):
    verdict = run(python, tmp_path, "--steps", 10, nodes=1, inject={0: "corrupt"}).judge()
    assert "two runs of one batch" in verdict.texts["n0"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ranks_die_with_their_launcher(python, tmp_path, number):
    with Job(python, tmp_path, "--steps", 10**6, "--ranks-per-node", 2, nodes=1) as job:
        wait_for(lambda: len(job.records("steps", to=1)) == 2, "the first step")
        job.launchers[0].send_signal(number)
        wait_for(lambda: not any(alive(one["pid"]) for one in job.records("start")), "the ranks")
        if number == signal.SIGTERM:
            job.wait(code=1)
    assert job.judge().grade == "unmeasured"


def test_ranks_that_do_not_meet_are_a_matter_of_configuration(python, tmp_path):
    job = run(python, tmp_path, "--start-timeout", 2, nodes=1, env={"NNODES": 2}, code=1)
    verdict = job.judge()
    assert verdict.grade == "configuration"
    assert "did not meet: 1 of 2 ranks came" in verdict.texts[""]


def test_sharded_gradients_and_updates_equal_a_plain_models(python, tmp_path):
    done = subprocess.run(
        [python, Path(__file__).with_name("training_reference.py"), tmp_path],
        env=os.environ | ENVIRONMENT | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    lines = [line.partition("RESULT ")[2] for line in done.stdout.splitlines()]
    results = [json.loads(line) for line in lines if line]
    cases = [(one["layers"], one["experts"]) for one in results]
    assert cases == [(2, 0)] * 3 + [(2, 4)] * 4 + [(1, 6)] * 3
    for result in results:
        assert result["gradients"] < 1e-5
        assert result["updated"] < 1e-4
        assert result["intact"] and result["noticed"]


def test_a_gpu_is_blamed_only_for_an_error_of_its_own(python):
    kinds = {
        "CUDA error: uncorrectable ECC error encountered": "device",
        "CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error": "peer",
        "CUDA error: no kernel image is available for execution on the device": "setup",
        "NCCL error: unhandled cuda error. Cuda failure 2 'out of memory'": "memory",
    }
    script = (
        "import sys; from rackform_train.rank import kind_of;"
        "print(*(kind_of(RuntimeError(text)) for text in sys.argv[1:]))"
    )
    said = subprocess.check_output(
        [python, "-c", script, *kinds], env=os.environ | ENVIRONMENT, text=True, timeout=600
    )
    assert said.split() == list(kinds.values())


def test_missing_pytorch_is_unmeasured(tmp_path):
    hiding = tmp_path / "hiding"
    hiding.mkdir()
    (hiding / "torch.py").write_text("raise ModuleNotFoundError(\"No module named 'torch'\")")
    env = {"PYTHONPATH": f"{hiding}:{ROOT / 'programs'}"}
    verdict = run(sys.executable, tmp_path, nodes=1, env=env, code=127).judge()
    assert verdict.grade == "unmeasured"
    assert "cannot load PyTorch" in verdict.texts["n0"]


@pytest.mark.parametrize(
    ("flags", "env", "words"),
    [
        (["--steps", "0"], {}, "--steps"),
        (["--seconds", "nan"], {}, "--seconds"),
        (["--restarts", "16"], {}, "0..15"),
        (["--frobnicate"], {}, "--frobnicate"),
        ([], {"NODE_RANK": 1}, "NODE_RANK"),
        ([], {"NNODES": 2, "MASTER_ADDR": ""}, "MASTER_ADDR"),
        ([], {"RACKFORM_TRAIN_INJECT": "corupt"}, "RACKFORM_TRAIN_INJECT"),
    ],
)
def test_bad_input_is_a_matter_of_configuration(tmp_path, flags, env, words):
    verdict = run(sys.executable, tmp_path, *flags, nodes=1, env=env, code=2).judge()
    assert verdict.grade == "configuration"
    assert words in verdict.texts[""]

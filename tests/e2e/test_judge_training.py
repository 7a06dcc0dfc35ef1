"""Real logs of Megatron, NeMo, torchtitan and MLPerf, which we did not write."""

import json
import shutil
import subprocess

import pytest
from harness import BINARY, ROOT
from pytest import approx

DATA = ROOT.parent / "shared/data/validation"
pytestmark = pytest.mark.skipif(
    not DATA.is_dir(), reason="needs the captures in ../shared/data/validation"
)

# folder: each run's minutes, scaling factor, score, batch, median step, tokens/s/GPU, TFLOP/s/GPU
SUBMISSIONS = {
    "v5.0-coreweave-gb200-1536-llama31-405b": (
        [35.801, 41.764, 36.397], 1.16667, 42.463, 1152, 8.5046, 722, 1823),
    "v5.0-coreweave-gb200-2496-llama31-405b": (
        [26.926, 27.02, 26.99], 1.01277, 27.335, 1248, 5.8268, 703, 1774),
    "v5.0-coreweave-gb200-512-llama31-405b": (
        [105.636, 104.947, 104.739], 1.15385, 121.093, 896, 19.3147, 742, 1873),
    "v5.1-nvidia-gb200-5120-llama31-405b": (
        [10.674, 9.995, 9.971], 1, 9.995, 1280, 2.2275, 919, 2321),
    "v5.1-nvidia-gb200-72-llama31-8b": (
        [13.821, 14.995, 14.041, 15.154, 13.99, 15.132, 14.97, 14.813, 14.968, 15.213],
        1.01779, 15.02, 36, 0.1711, 23940, 1232),
    "v5.1-nvidia-gb300-512-llama31-405b": (
        [64.605, 60.841, 64.627], 1, 64.605, 1152, 13.147, 1402, 3539),
    "v5.1-nvidia-gb300-72-llama31-8b": (
        [12.918, 12.91, 12.919, 12.127, 13.023, 12.139, 13.019, 12.978, 12.987, 12.118],
        1.01779, 12.976, 36, 0.1479, 27690, 1425),
}  # fmt: skip

LOGS = {
    "megatron-deepspeed.log": ("megatron", {
        "loggedSteps": 5, "slowestStepSeconds": 76.0153, "stepSeconds": 75.2496,
        "fastestStepSeconds": 74.4949, "batch": 2048, "tflopsPerGpu": 149.11}),
    "megatron-lm.log": ("megatron", {
        "firstStep": 25, "lastStep": 27, "loggedSteps": 3, "stepSeconds": 0.087,
        "fastestStepSeconds": 0.0865, "slowestStepSeconds": 0.0884}),
    "nemo-dllogger.log": ("nemo", {
        "loggedSteps": 50, "stepSeconds": approx(25.409, abs=5e-4),
        "slowestStepSeconds": approx(107.4, abs=0.05), "batch": 2048}),
    "torchtitan.log": ("torchtitan", {
        "firstStep": 1990, "lastStep": 1990, "tokensPerSecondPerGpu": 6785, "mfuPercent": 39.73}),
}  # fmt: skip


def judge(*words):
    command = [BINARY, "burn-in", "judge", "--json", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    results = json.loads(done.stdout)["results"]
    assert done.returncode == (0 if all(one["verdict"] == "pass" for one in results) else 2)
    return results


def test_every_capture_has_its_answer_here():
    assert {path.name for path in (DATA / "mlperf").iterdir()} == set(SUBMISSIONS)
    assert {path.name for path in (DATA / "training-logs").iterdir()} == set(LOGS)


@pytest.mark.parametrize("name", SUBMISSIONS)
def test_mlperf_submission(name):
    runs, scaling, score, batch, step, tokens, tflops = SUBMISSIONS[name]
    [result] = judge(DATA / "mlperf" / name)
    metrics = result["metrics"]
    assert (result["tool"], result["verdict"], result["findings"]) == ("mlperf", "pass", [])
    assert metrics["minutes"] == approx(score, abs=5e-4)
    assert [metrics[f"run{at}Minutes"] for at in range(len(runs))] == approx(runs, abs=5e-4)
    assert metrics["scalingFactor"] == approx(scaling, abs=5e-6)
    assert metrics["batch"] == batch
    assert metrics["stepSeconds"] == approx(step, abs=5e-5)
    assert metrics["tokensPerSecondPerGpu"] == approx(tokens, rel=1e-3)
    assert metrics["tflopsPerGpu"] == approx(tflops, rel=1e-3)
    assert 85 < metrics["goodputPercent"] < 100

    _, _, gpu, gpus, *_ = name.split("-")
    figures = {figure["name"]: figure for figure in result["figures"]}
    for key in ("minutes", "stepSeconds", "tokensPerSecondPerGpu", "tflopsPerGpu", "mfuPercent"):
        assert figures[key]["published"] == approx(metrics[key], rel=1e-3)
        assert f"on {gpus} {gpu}" in figures[key]["basis"]
        assert "nearest" not in figures[key]["basis"]

    files = [DATA / "mlperf" / name / f"result_{at}.txt" for at in range(len(runs))]
    alone = judge(*files, "--gpu", gpu, "--gpus-per-node", 4)
    assert [one["metrics"]["runMinutes"] for one in alone] == approx(runs, abs=5e-4)
    assert {one["verdict"] for one in alone} == {"pass"}


def test_a_submission_with_a_cut_off_run_does_not_pass(tmp_path):
    for file in (DATA / "mlperf/v5.1-nvidia-gb300-512-llama31-405b").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    cut = tmp_path / "result_1.txt"
    cut.write_bytes(cut.read_bytes()[:-100])
    [result] = judge(tmp_path)
    assert result["verdict"] == "unmeasured"
    assert "result_1.txt" in result["reason"]


@pytest.mark.parametrize("name", LOGS)
def test_framework_log_has_figures_and_no_floor(name):
    tool, answers = LOGS[name]
    [result] = judge(DATA / "training-logs" / name)
    assert (result["tool"], result["verdict"]) == (tool, "unmeasured")
    assert result["reason"].startswith("no floor applies")
    for key, answer in answers.items():
        assert result["metrics"][key] == (approx(answer) if isinstance(answer, float) else answer)


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("megatron-deepspeed.log", 2048 * 2048 / 75.2496 / 256),
        ("nemo-dllogger.log", 2048 * 2048 / 25.409 / 256),
        ("torchtitan.log", 6785),
    ],
)
def test_a_floor_gives_a_framework_log_its_verdict(name, tokens):
    words = [DATA / "training-logs" / name, "--nodes", 32, "--gpus-per-node", 8, "--minimum"]
    assert judge(*words, tokens * 0.999)[0]["verdict"] == "pass"
    assert judge(*words, tokens * 1.001)[0]["verdict"] == "hardware"

"""`burn-in judge` on real outputs of the field's tools, on bad input, and on huge input."""

import gzip
import json
import os
import re
import subprocess

import jsonschema
import pytest
from harness import BINARY, ROOT, SANITIZED, Site, document

CAPTURES = ROOT.parent / "shared/data/validation"
needs_captures = pytest.mark.skipif(
    not CAPTURES.is_dir(), reason="needs the captures in ../shared/data/validation"
)

# Synthetic.
TABLE = """\
# nThread 1 nGpus 4 minBytes 8589934592 maxBytes 8589934592 step: 2(factor) validation: 1
#  Rank  3 Group  0 Pid 7 on n0 device  3 [0019:06:00] NVIDIA GB300
#  size  count  type  redop  root  time   algbw   busbw #wrong  time   algbw   busbw #wrong
  8589934592  2147483648  float  sum  -1  18804  456.80  685.20  0  18804  456.80  685.20  0
# Out of bounds values : 0 OK
"""


def run(*words, code=None, stdin=b""):
    done = subprocess.run(
        [BINARY, "burn-in", "judge", *map(str, words)],
        input=stdin,
        capture_output=True,
        timeout=300,
    )
    assert code in (None, done.returncode), done
    return done


def judge(*words, stdin=b""):
    done = run(*words, "--json", stdin=stdin)
    output = json.loads(done.stdout)
    (result,) = output["results"]
    assert output["formatVersion"] == 1
    assert done.returncode == (0 if result["verdict"] == "pass" else 2)
    return result


def faults(result):
    return [f["text"] for f in result["findings"] if f["verdict"] in ("hardware", "configuration")]


# file: GPUs, rows, largest size in GiB, out-of-place, in-place, peak, the footer's average
NCCL = {
    "a100-old-format-allgather.log": (8, 34, 8, 223.39, 230.07, 230.07, 58.2651),
    "a100-old-format-allreduce.log": (8, 34, 8, 235.26, 235.03, 235.26, 68.4048),
    "a100-old-format-alltoall.log": (8, 34, 8, 224.31, 226.16, 226.16, 58.6481),
    "all-reduce-mpirun-tagged.txt": (16, 7, 2, 437.79, 437.89, 437.89, 52.9753),
    "gb200-all-reduce-128gpu-2racks.txt": (128, 2, 8, 799.79, 799.66, 799.79, None),
    "gb200-all-reduce-4gpu.txt": (4, 2, 8, 663.34, 661.95, 663.34, None),
    "gb200-alltoall-128gpu-2racks.txt": (128, 2, 8, 89.7, 89.6, 89.7, 44.2453),
    "gb300-all-reduce-128gpu-2racks.txt": (128, 2, 16, 738.39, 739.99, 739.99, 300.755),
    "gb300-all-reduce-4gpu.txt": (4, 2, 16, 685.19, 685.27, 685.27, 446.673),
    "gb300-all-reduce-64gpu-1rack.txt": (64, 2, 16, 930.48, 930.6, 930.6, 455.539),
    "gb300-alltoall-128gpu-2racks.txt": (128, 2, 16, 47.67, 47.52, 47.67, 28.0844),
    "gb300-alltoall-64gpu-1rack.txt": (64, 2, 16, 666.92, 661.51, 666.92, 370.718),
    "h100-all-reduce-8gpu-full-sweep.txt": (8, 32, 16, 479.9, 479.99, 480.16, 159.151),
}


def smi(gpu, driver, temperatures, clique, health=None):
    return {
        "gpu": f"NVIDIA {gpu}",
        "driver": driver,
        "temperatures": temperatures,
        "fabricState": "Completed",
        "clique": clique,
        "fabricHealth": health,
    }


def dcgm(passed, failed, warned, skipped):
    names = ("testsPassed", "testsFailed", "testsWarned", "testsSkipped")
    return dict(zip(names, (passed, failed, warned, skipped), strict=True))


PERSISTENCE = [r"software failed on GPU 0: Persistence Mode.*\(error 29\)"]
INJECTED = ["GPU 0: uncorrectable ECC errors .*: 5", "GPU 0: a row could not be remapped"]
EIGHT = "GPUs 0,1,2,3,4,5,6,7: "

# file: verdict, metrics, facts, and a pattern for each fault
ANSWERS = {
    "nccl-tests/launch-failed-no-slots.txt": ("configuration", {"busbwGBps": None}, {}, ["slots"]),
    "nccl-tests/wrong-values.txt": (
        "hardware", {"wrongValues": 2, "outOfBounds": 2}, {}, ["wrong values"]),
    "ibstat/gb300-rdma-link.txt": (
        "pass", {"ports": 10, "portsUp": 9}, {"DOWN/DISABLED": "mlx5_9"}, []),
    "ibstat/h100-all-active-0.txt": ("pass", {"ports": 12, "portsUp": 12}, {}, []),
    "ibstat/h100-some-down-0.txt": (
        "pass", {"portsUp": 9}, {"Down/Disabled/40/Ethernet": "mlx5_2,mlx5_7,mlx5_8"}, []),
    "ibstat/h100-some-down-with-polling-1.txt": (
        "hardware", {"portsUp": 10},
        {"Down/Polling/40/Ethernet": "mlx5_11", "Down/Disabled/40/Ethernet": "mlx5_5"},
        ["mlx5_11 is Down/Polling"]),
    "ibstat/link-flap-syslog.txt": ("hardware", {"carrierLosses": 6}, {}, ["ib6 lost .* 6 times"]),
    "nvbandwidth/gb200-sums.txt": (
        "pass",
        {"testsRun": 43, "host_to_device_memcpy_ce_sum": 802.86, "device_local_copy_sum": 13094.41,
         "device_to_device_memcpy_read_ce_sum": 9216.17}, {}, []),
    "nvbandwidth/one-gpu-565.json": (
        "pass", {"testsRun": 15, "testsWaived": 17, "host_to_device_memcpy_ce": 12.3964},
        {"driver": "565.02"}, []),
    "nvbandwidth/v0.6-text.log": (
        "pass",
        {"host_to_device_memcpy_ce": 269.33, "host_to_device_memcpy_ce_sum": 1985.6,
         "testsWaived": 17}, {"gpu": "NVIDIA GH200 480GB"}, []),
    "dcgmi/4.2.3-gb10-r1-config-fail.json": ("configuration", dcgm(0, 1, 0, 0), {}, PERSISTENCE),
    "dcgmi/4.5.2-gb10-r2-skipped.json": (
        "configuration", dcgm(0, 1, 0, 2),
        {"test memory": "skip on 0", "test pcie": "skip on 0"}, PERSISTENCE),
    "dcgmi/4.5.2-gb10-r2.json": (
        "configuration", dcgm(2, 1, 0, 0),
        {"test memory": "pass on 0", "test pcie": "pass on 0", "dcgm": "4.5.2"}, PERSISTENCE),
    "dcgmi/nvvs-1.7-stress-fail.json": (
        "hardware", dcgm(11, 1, 0, 5),
        {"test memory": "pass on 1,2,3; skip on 0", "test sm_stress": "fail on 0,2,3; pass on 1"}
        | {f"test {name}": "skip on 0,1,2,3"
           for name in ("diagnostic", "memory_bandwidth", "targeted_stress", "targeted_power")},
        [f"sm_stress failed on GPU {gpu}" for gpu in (0, 2, 3)]),
    "dcgmi/pre4-r1-fail.json": (
        "configuration", dcgm(7, 1, 1, 0), {"test Environment Variables": "warn"},
        ["Persistence Mode failed"]),
    "dcgmi/pre4-r1-pass.json": ("pass", dcgm(9, 0, 0, 0), {"dcgm": None}, []),
    "nvidia-smi/a10-535-remap-pending.q.txt": (
        "hardware", {"gpus": 1, "remappedRows": 4}, {}, ["remap is pending"]),
    "nvidia-smi/a100-nvlink-s-inactive.txt": (
        "hardware", {"activeNvlinks": 0}, {}, ["GPU 6: every NVLink is inactive"]),
    "nvidia-smi/gb200-mock-ecc-injected.xml": (
        "hardware", {"aggregateUncorrectableErrors": 8, "volatileUncorrectableErrors": 5}, {},
        INJECTED),
    "nvidia-smi/gb200-mock-fabric-degraded.xml": (
        "hardware", {"gpus": 2}, {"fabricState": "Completed"},
        ["GPU 1: .*'Unhealthy'", "GPU 1: an NVLink route is unhealthy"]),
    # GPU 0 is not lost, but this file has the injected errors on it too.
    "nvidia-smi/gb200-mock-lost.xml": (
        "hardware", {"gpus": 2}, {}, [*INJECTED, "GPU 1: GPU is lost"]),
    "nvidia-smi/gb200-real.xml": (
        "pass", {"gpus": 4, "memoryMiB": 189471, "powerLimitWatts": 1200},
        smi("GB200", "580.173.02", "27,28,27,26", "2", "Healthy"), []),
    "nvidia-smi/gb300-real.xml": (
        "pass", {"gpus": 4, "memoryMiB": 284208, "powerLimitWatts": 1400},
        smi("GB300", "580.173.02", "38,39,39,39", "32766", "Healthy"), []),
    "nvidia-smi/h100-535-power-brake.q.txt": (
        "hardware", {"gpus": 8}, {}, [EIGHT + "HW Power Brake Slowdown", EIGHT + "HW Slowdown"]),
    "nvidia-smi/h100-535-truncated.q.txt": ("unmeasured", {"gpus": None}, {}, []),
    "nvidia-smi/h100-570-dtd-v12.xml": (
        "pass", {"gpus": 8, "memoryMiB": 81559, "powerLimitWatts": 700},
        smi("H100 80GB HBM3", "570.86.15", "33,32,33,34,33,32,36,32", "0"), []),
    "nvidia-smi/h100-real.xml": (
        "pass", {"gpus": 8, "memoryMiB": 81559, "powerLimitWatts": 700},
        smi("H100 80GB HBM3", "580.105.08", "29,30,29,32,32,29,31,29", "0"), []),
    "nvidia-smi/h200-590-nvlink-s.txt": (
        "pass", {"activeNvlinks": 18, "nvlinkGBps": 26.562}, {}, []),
    "nvidia-smi/h200-590-query-gpu.csv": (
        "pass", {"gpus": 1, "hottestCelsius": 52, "powerWatts": 627.4},
        smi("H200", "590.48.01", "52", "0"), []),
    "ib_write_bw/loopback-8m-mbps.log": (
        "pass",
        {"largestBytes": 8388608, "bandwidthMiBps": 24056.72, "ports": 1,
         "bandwidthGbps": 24056.72 * 2**23 / 1e9}, {}, []),
    "ib_write_bw/roce-duration-mode-gbps.txt": (
        "pass", {"largestBytes": 1048576, "bandwidthGbps": 99.61}, {}, []),
    "fio/3.16-nvme.json": (
        "pass",
        {"readIops": 85138.890741, "readKiBps": 340570, "writeIops": 85066.128925,
         "readP99Nanoseconds": 2244608}, {"job": "rand_read_write"}, []),
    "xid/dmesg-119.log": ("hardware", {"xid119": 5, "incidents": 1}, {}, ["119 on 0000:9b:00$"]),
    "xid/grace-blackwell-145-149.log": (
        "hardware", {"xid149Nonfatal": 2, "xid145Nonfatal": 7, "xid149Fatal": 6}, {}, ["Xid 149"]),
    "xid/grace-blackwell-149-154.log": (
        "hardware", {"xid149Fatal": 5, "xid154": 4, "incidents": 1},
        {"recoveryAction": "GPU Reset Required"},
        ["0008:01:00, 0009:01:00, 0018:01:00, 0019:01:00"]),
}  # fmt: skip

# The first is used below, and the others by tests/unit/judge/xid_test.cpp.
ORACLES = ["dcgmi/4.6-schema.json", "xid/catalog.tsv", "xid/nvlink5-decode.tsv"]


@needs_captures
def test_every_capture_has_its_answer_here():
    files = {str(path.relative_to(CAPTURES)) for path in CAPTURES.glob("*/*")}
    ours = {name for name in files if not name.startswith(("mlperf/", "training-logs/"))}
    assert ours == {*ANSWERS, *ORACLES, *(f"nccl-tests/{name}" for name in NCCL)}


@needs_captures
@pytest.mark.parametrize("name", NCCL)
def test_a_healthy_collective_passes_with_or_without_its_shape(name):
    gpus, rows, gib, *figures = NCCL[name]
    path = CAPTURES / "nccl-tests" / name
    per_node = 4 if name.startswith("gb") else 8
    shape = ["--nodes", gpus // per_node, "--gpus-per-node", per_node]
    model = [] if name.startswith("all") else ["--gpu", name.split("-")[0]]
    racks = ["--racks", 2 if "2racks" in name else 1]
    for flags in ([], shape, model, shape + model + racks):
        result = judge(path, *flags)
        metrics = result["metrics"]
        assert (result["tool"], result["verdict"]) == ("nccl-tests", "pass"), flags
        assert (metrics["gpus"], metrics["rows"]) == (gpus, rows)
        assert metrics["largestBytes"] == gib << 30
        names = ("busbwGBps", "inPlaceBusbwGBps", "peakBusbwGBps", "averageBusbwGBps")
        assert [metrics.get(key) for key in names] == pytest.approx(figures)


@needs_captures
@pytest.mark.parametrize("name", [name for name in NCCL if not name.startswith("all")])
def test_a_collective_at_two_fifths_of_its_speed_fails(name):
    slower = re.sub(
        r"(?<=\s)\d+\.\d\d(?=\s)",
        lambda figure: f"{float(figure[0]) * 0.4:.2f}",
        (CAPTURES / "nccl-tests" / name).read_text(),
    )
    flags = ["--gpu", name.split("-")[0]]
    if "128gpu" in name:
        flags += ["--nodes", 32, "--gpus-per-node", 4]
    assert judge("-", *flags, stdin=slower.encode())["verdict"] == "hardware"


@needs_captures
@pytest.mark.parametrize("name", ANSWERS)
def test_a_capture_gives_its_answer(name):
    verdict, metrics, facts, patterns = ANSWERS[name]
    result = judge(CAPTURES / name)
    assert (result["tool"], result["verdict"]) == (name.split("/")[0], verdict)
    assert {key: result["metrics"].get(key) for key in metrics} == pytest.approx(metrics)
    assert {key: result["facts"].get(key) for key in facts} == facts
    for pattern, fault in zip(patterns, faults(result), strict=True):
        assert re.search(pattern, fault)
    if name.startswith("xid/") or "remap" in name:
        assert result["findings"][0]["action"] == "reset the GPU"


@needs_captures
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("h100-all-active-0.txt", {"400/Ethernet": 8, "100/Ethernet": 4}),
        ("h100-some-down-0.txt", {"400/InfiniBand": 8, "100/Ethernet": 1}),
        ("h100-some-down-with-polling-1.txt", {"400/Ethernet": 6, "100/Ethernet": 4}),
    ],
)
def test_active_ports_are_listed_by_kind(name, counts):
    facts = judge(CAPTURES / "ibstat" / name)["facts"]
    assert {kind: len(facts[f"Active/LinkUp/{kind}"].split(",")) for kind in counts} == counts


@needs_captures
def test_only_declared_ports_must_be_up():
    path = CAPTURES / "ibstat/gb300-rdma-link.txt"
    assert judge(path, "--ports", ",".join(f"rdma{n}" for n in range(8)))["verdict"] == "pass"
    assert faults(judge(path, "--ports", "mlx5_0,mlx5_9")) == ["mlx5_9 is DOWN/DISABLED"]


@needs_captures
def test_tables_and_schemas_are_no_measurement():
    assert [judge(CAPTURES / name)["verdict"] for name in ORACLES] == ["unmeasured"] * 3


@needs_captures
@pytest.mark.parametrize(
    ("status", "verdict"), [("Pass", "pass"), ("Skip", "unmeasured"), ("Fail", "hardware")]
)
def test_a_document_of_dcgms_schema_is_read(status, verdict):
    result = {"entity_group": "GPU", "entity_group_id": 1, "entity_id": 0, "status": status}
    test = {"name": "memory", "results": [result], "test_summary": {"status": status}}
    output = {"DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": [test]}]}}
    jsonschema.Draft7Validator(json.loads((CAPTURES / ORACLES[0]).read_text())).validate(output)
    assert judge("-", stdin=json.dumps(output).encode())["verdict"] == verdict


@needs_captures
def test_runs_of_one_workload_get_their_scaling_efficiency():
    folders = [CAPTURES / f"mlperf/v5.0-coreweave-gb200-{n}-llama31-405b" for n in (2496, 512)]
    large, small = json.loads(run(*folders, "--json", code=0).stdout)["results"]
    assert large["metrics"]["minutes"] == pytest.approx(27.335, abs=0.001)
    assert large["metrics"]["scalingEfficiencyPercent"] == pytest.approx(100 * 703 / 742, abs=0.1)
    assert "scalingEfficiencyPercent" not in small["metrics"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_a_copy_from_windows_reads_the_same(encoding):
    text = ("\ufeff" if "16" in encoding else "") + TABLE.replace("\n", "\r\n")
    result = judge("-", stdin=text.encode(encoding))
    assert result["verdict"] == "pass"
    assert result == judge("-", stdin=TABLE.encode())


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (gzip.compress(TABLE.encode(), compresslevel=0, mtime=0), "not text"),
        (b"Dear diary\n", "not the output of a tool"),
        (TABLE.replace("685.20", "nan").encode(), "unreadable"),
        (TABLE[:-40].encode(), "cut off"),
        (b'{"fio version": "fio-3.33", "jobs": [', "cut off"),
    ],
    ids=["empty", "binary", "prose", "nan", "cut table", "cut JSON"],
)
def test_what_cannot_be_read_is_unmeasured(content, reason):
    result = judge("-", stdin=content)
    assert result["verdict"] == "unmeasured"
    assert reason in result["reason"]
    assert "busbwGBps" not in result["metrics"]


@pytest.mark.parametrize(
    ("flag", "value", "hint"),
    [
        ("--gpu", "gb3000", "did you mean 'gb300'"),
        ("--tool", "nccl-test", "did you mean 'nccl-tests'"),
        ("--collective", "allreduce", "did you mean 'all-reduce'"),
        ("--workload", "llama3-8b", "did you mean 'llama31-8b'"),
        ("--precision", "int4", "bf16"),
        ("--nodes", "0", "--nodes"),
        ("--minimum", "nan", "--minimum"),
    ],
)
def test_a_bad_flag_is_an_error(flag, value, hint):
    assert hint in run("-", flag, value, code=1).stderr.decode()


def test_nodes_that_cannot_hold_the_gpus_lower_no_floor():
    result = judge("-", "--nodes", "3", stdin=TABLE.encode())
    assert faults(result) == ["the run had 4 GPUs, which do not divide among 3 nodes"]


def test_a_missing_file_is_an_error_and_the_others_are_still_judged(tmp_path):
    done = run(tmp_path / "absent.log", "-", "--json", code=1, stdin=TABLE.encode())
    assert "absent.log" in done.stderr.decode()
    assert [result["file"] for result in json.loads(done.stdout)["results"]] == ["-"]


def test_text_shows_the_figure_and_no_control_characters():
    log = TABLE + "n0: Test CUDA failure a.cu:1 'uncorrectable \x1b[2J\udcff'\n"
    text = run("-", code=2, stdin=log.encode(errors="surrogateescape")).stdout.decode()
    assert text.startswith("-: hardware (nccl-tests)\n")
    assert "685.2 GB/s, floor 513.75, published 685" in text
    assert "\x1b" not in text


def test_a_site_brings_its_own_floors(tmp_path):
    figure = {"collective": "all-reduce", "gpus": 4, "GBps": 720, "floor": 700, "source": "ours"}
    site = Site(tmp_path).racks()
    site.others.append(document("GpuModel", "gb300", {"collectives": [figure]}))
    site.write()
    assert judge("-", "--site", site.folder, stdin=TABLE.encode())["verdict"] == "hardware"


NOISE = b"n0:7:9 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/MNNVL " + b"." * 400 + b"\n"


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory would be measured")
@pytest.mark.parametrize(
    ("head", "body", "tail", "tool", "verdict"),
    [
        (b"", NOISE, TABLE.encode(), "nccl-tests", "pass"),
        (b"", b"no newline ", b"", "unknown", "unmeasured"),
        (b'{"DCGM Diagnostic": [', b"[0],", b"0]}", "dcgmi", "unmeasured"),
        (
            b"<nvidia_smi_log>\n",
            b"<a/>" * 99 + b"\n",
            b"</nvidia_smi_log>",
            "nvidia-smi",
            "unmeasured",
        ),
    ],
    ids=["late table", "no newline", "JSON", "XML"],
)
def test_a_gigabyte_is_judged_in_under_100_mb(tmp_path, head, body, tail, tool, verdict):
    # A child's peak memory starts at its parent's, so the kernel is asked while it runs.
    block = body * (2**20 // len(body) + 1)
    command = [BINARY, "burn-in", "judge", "-", "--json", tmp_path / "gate"]
    os.mkfifo(tmp_path / "gate")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.writelines([head, *[block] * 1024, tail])
        process.stdin.close()
        with open(tmp_path / "gate", "wb"), open(f"/proc/{process.pid}/status") as status:
            peak = int(re.search(r"VmHWM:\s*(\d+) kB", status.read())[1])
        result = json.load(process.stdout)["results"][0]
    assert (result["tool"], result["verdict"]) == (tool, verdict)
    assert peak * 1024 < 100e6

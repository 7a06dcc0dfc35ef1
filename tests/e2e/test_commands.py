"""The command line: what it prints, what it refuses, and how it exits."""

import json
import os
import pty
import shutil
import subprocess

import pytest
from harness import BINARY, ROOT, document, skip_if_sanitized

COMMANDS = [
    "init",
    "validate",
    "discover",
    "plan",
    "apply",
    "status",
    "explain",
    "graph",
    "hold",
    "release",
    "accept",
    "sim",
]


def test_init_writes_a_site_that_converges_and_overwrites_nothing(site):
    site.run("init", "s")
    assert "1 rack, 18 devices" in site.run("validate", "s").stdout
    site.run("apply", "s", "--sim", "--yes")
    site.run("plan", "s", "--sim", "--detailed-exitcode")
    assert "overwrites nothing" in site.run("init", "s", code=1).stderr


def test_the_demo_brings_up_two_racks_and_catches_its_planted_fault(tmp_path):
    skip_if_sanitized("smaller racks run the same suite")
    demo = subprocess.run(
        [ROOT / "examples/demo"],
        env=os.environ | {"RACKFORM": BINARY},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "r002-c07: quarantined" in demo.stdout
    assert "70 devices brought to the declared state" in demo.stdout
    assert "35 of 36 trays accepted" in demo.stdout
    assert "No changes: 71 devices as declared." in demo.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(site, command):
    assert f"Example:\n  rackform {command} " in site.run(command, "--help").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("plna site", "did you mean 'plan'?"),
        ("plan", "SITE is required"),
        ("plan site --nonsense", "--nonsense"),
        ("plan nowhere", "nowhere"),
        ("plan site --sim --target r9", "r9"),
        ("plan site --sim --target=", "--target"),
        ("plan site --sim --target r1 --exclude r1", "no device"),
        ("plan site --sim-fault dead:r1-c01", "needs --sim"),
        ("plan site --sim --sim-fault daed:r1-c01", "did you mean 'dead'?"),
        ("plan site --sim --sim-fault dead:r9", "r9"),
        ("plan site --sim --time-scale 0", "--time-scale"),
        ("plan site --sim --out site/site.yaml", "is not a plan"),
        ("plan site --sim --out site/plan.yaml", "part of the site"),
        ("apply site --sim", "no terminal"),
        ("explain site r1-c0", "r1-c01"),
        ("explain site r1", "is a rack"),
        ("hold site --sim", "TARGET"),
    ],
)
def test_a_mistake_exits_1_with_its_cause_and_sends_nothing(site, words, cause):
    assert cause in site.racks().run(*words.split(), code=1).stderr
    assert site.events("login", "login-failed") == []


def test_an_empty_target_is_not_the_whole_site(site):
    assert "empty" in site.racks(power="On").apply("--target", "", code=1).stderr


@pytest.mark.parametrize("command", ["validate", "plan", "discover", "status"])
def test_a_bad_site_gives_its_position(site, command):
    site.racks(powr="On")
    error = site.run(command, "site", code=1).stderr
    lines = (site.folder / "site.yaml").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "powr" in text)
    assert error.startswith(f"site/site.yaml:{line}:4: error: ")
    assert "'power'" in error


def test_a_missing_space_in_a_bios_map_is_not_an_unmanaged_attribute(site):
    assert (
        "space after the colon"
        in site.racks(bios={"EGM:true": None}).run("validate", "site", code=1).stderr
    )


def test_time_scale_is_refused_off_loopback(site):
    site.server("cp01", "bmc.invalid")
    assert "on loopback" in site.run("validate", "site", "--time-scale", 10, code=1).stderr


def test_128_racks_fit_a_screen_and_need_no_secret_or_state(site):
    site.everything("supermicro-gb300", count=128, trays=18).env.clear()
    plan = site.run("plan", "site", "--offline", "--out", "saved").stdout
    assert "r[1-128]-c[01-18]: firmware.HGX_FW_GPU_* ? -> 97.10.4A.00.0C" in plan
    assert len(plan.splitlines()) < 30
    assert not (site.folder / ".rackform").exists()
    assert "made offline" in site.run("apply", "saved", "--yes", code=1).stderr


def test_a_live_plan_folds_devices_and_components(site):
    site.everything("supermicro-gb300", count=2, trays=3).past_factory()
    line = "r[1-2]-c[01-03]: firmware.HGX_FW_GPU_[0-3] 97.10.3E.00.05 -> 97.10.4A.00.0C"
    assert line in site.sim("plan").stdout


@pytest.mark.parametrize(("answer", "code"), [("yes", 0), ("y", 1), ("", 1)])
def test_on_a_terminal_apply_asks_and_shows_the_time_left(site, answer, code):
    ours, theirs = pty.openpty()
    site.racks(power="On")
    apply = site.start("apply", "site", "--sim", env={"TERM": "xterm"}, stdin=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, answer.encode() + b"\n")
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):
        while True:
            screen += terminal.read(4096)
    apply.communicate()
    assert apply.returncode == code
    assert b"Type yes" in screen
    assert (b" left" in screen) == bool(site.events("write")) == (code == 0)


def test_without_a_terminal_progress_is_plain_lines_on_stderr(site):
    result = site.racks(trays=2, power="On").apply()
    assert "r1-c[01-02]: power on: done" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


def test_explain_gives_origins_and_history(site):
    site.racks(trays=2, power="On")
    site.overrides = {"r1-c02": {"power": "Off"}}
    site.apply()
    explained = site.json("explain", "r1-c02")
    [power] = [setting for setting in explained["settings"] if setting["path"] == "power"]
    lines = (site.folder / "site.yaml").read_text().splitlines()
    assert '"Off"' in lines[int(power["origin"].split(":")[1]) - 1]
    assert explained["history"][0]["summary"] == "set the BMC password"
    assert set(explained["pinned"]) == {"certificate", "serial"}
    assert "slot 2, 4 GPUs" in site.sim("explain", "r1-c02").stdout


def test_status_follows_the_site_and_the_devices(site):
    site.racks(power="On")
    phases = [site.statuses()["r1-c01"]["phase"]]
    for step in (lambda: site.sim("plan"), site.apply, lambda: site.compute.update(power="Off")):
        step()
        phases.append(site.statuses()["r1-c01"]["phase"])
    assert phases == ["unknown", "pending", "converged", "pending"]


def test_graph_folds_a_wave_into_one_chain(site):
    site.everything(count=2, trays=18)
    graph = json.loads(site.run("graph", "site", "--json").stdout)
    flashes = [node["devices"] for node in graph["nodes"] if "flash the hmc" in node["summary"]]
    assert [len(devices) for devices in flashes] == [1, 17, 18]
    dot = site.run("graph", "site").stdout
    mermaid = site.run("graph", "site", "--format", "mermaid").stdout
    assert dot.startswith("digraph") and mermaid.startswith("flowchart")
    assert dot.count(" -> ") == mermaid.count("-> n") == len(graph["edges"])


def test_an_emitted_rack_keeps_each_trays_differences(site):
    site.everything(trays=3)
    site.overrides = {"r1-c02": {"bios": {"ActiveCores": 36}}, "r1-c03": {"lifecycle": "rma"}}
    site.apply()
    site.sim("discover", "--emit-site", "adopted.yaml")
    with open(site.folder.parent / "adopted.yaml", "a") as adopted:
        adopted.write("---\n" + json.dumps(document("RackModel", "small", {"compute": site.model})))
    assert (site.folder.parent / "adopted.yaml").read_text().count("EmbeddedUefiShell") == 1
    state = ("--sim", "--state", "site/.rackform")
    site.run("plan", "adopted.yaml", *state, "--detailed-exitcode")
    for name, cores in (("r1-c01", "72"), ("r1-c02", "36")):
        explained = json.loads(site.run("explain", "adopted.yaml", name, *state, "--json").stdout)
        assert {"path": "bios.ActiveCores", "value": cores}.items() <= next(
            setting for setting in explained["settings"] if "ActiveCores" in setting["path"]
        ).items()


def test_a_checkout_moves_together_with_its_saved_plan(site, tmp_path_factory):
    site.racks(power="On").sim("plan", "--out", "saved")
    moved = shutil.copytree(site.folder.parent, tmp_path_factory.mktemp("ci") / "job")
    site.run("apply", moved / "saved", "--yes")
    assert site.events("write") == []
    site.run("plan", moved / "site", "--sim", "--detailed-exitcode")


def test_a_role_that_the_usual_builder_lacks_is_a_warning(site):
    site.racks().firmware({"bios": {"HGX_FW_CPU_*": "34"}})
    assert "nvidia-gb200 has no role 'bios'" in site.run("validate", "site").stderr


def test_validate_refuses_a_cooling_unit_at_a_gateways_address(site):
    subnet = {"cidr": "127.91.0.0/24", "gateway": "127.91.0.1", "holds": ["bmc"]}
    network = {"subnets": {"bmc": subnet}, "dhcp": {"interfaces": ["eno1"]}}
    unit = {"bmc": "127.91.0.2"}
    site.others = [document("Network", "net", network), document("CoolingUnit", "cdu1", unit)]
    site.run("validate", "site")
    unit["bmc"] = subnet["gateway"]
    assert "gateway's address" in site.run("validate", "site", code=1).stderr

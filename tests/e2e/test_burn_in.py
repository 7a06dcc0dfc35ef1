"""Burn-in on the simulated site, judged by the simulator's record."""

import json
import signal
import sqlite3

import pytest
from harness import GB200_BUNDLES, document, skip_if_sanitized, wait_for


@pytest.fixture
def racks(site):
    """Two racks of six trays, five of which must pass the quick suite."""
    site.racks(2, 6, power="On", host="10.9.{rack}.[1-6]")
    site.model["gpu"] = "gb200"
    site.others.append(document("BurnIn", "own", {"suite": "quick", "minimumTrays": 5}))
    site.burn_in = site.others[-1]["spec"]
    return site


def burn_in(site, *words, faults=(), **options):
    flags = [word for fault in faults for word in ("--sim-fault", fault)]
    return site.run("burn-in", "run", "site", "--sim", *words, *flags, **options)


def past_factory(site):
    declared, site.others = site.others, []
    site.past_factory().others = declared
    return site


def others_than(phase, site):
    return {name: one for name, one in site.statuses().items() if one["phase"] != phase}


def test_apply_accepts_healthy_racks_by_every_stage_of_the_standard_suite(racks):
    racks.burn_in["suite"] = "standard"
    assert "r[1-2]: accepted, with 6 good trays" in racks.apply().stdout
    assert others_than("accepted", racks) == {}
    racks.assert_converged()


@pytest.mark.parametrize("form", ["", "-intermittent"])
@pytest.mark.parametrize(
    ("fault", "phase", "telling"),
    [
        ("slow-gpu", "quarantined", "tray-training"),
        ("silent-corruption", "quarantined", "tray-training"),
        ("dead-nvlink", "quarantined", "nvlink"),
        ("hang", "quarantined", "all-reduce"),
        ("xid", "quarantined", ""),
        ("overheat", "quarantined", "the load was stopped"),
        ("tcp-fallback", "blocked", "configuration"),
    ],
)
def test_each_fault_is_traced_to_its_tray_and_no_other(racks, fault, phase, telling, form):
    if form:
        skip_if_sanitized("the lasting form runs there")
    racks.apply(faults=[f"{fault}{form}:r2-c03"], code=2)
    troubled = others_than("accepted", racks)
    assert list(troubled) == ["r2-c03"]
    assert troubled["r2-c03"]["phase"] == phase
    assert telling in troubled["r2-c03"]["reason"]
    assert racks.events("violation") == []


def test_a_rack_under_its_minimum_fails_whole(racks):
    result = racks.apply(faults=["dead-nvlink:r1-c[01-02]"], code=2)
    assert "r1: not accepted, with 4 good trays (it needs 5)" in result.stdout
    assert sorted(others_than("accepted", racks)) == [f"r1-c0{n}" for n in range(1, 7)]
    assert "4 good trays of the 5" in racks.apply(code=2).stdout


def test_a_rack_is_tested_while_another_still_flashes(racks):
    racks.firmware(GB200_BUNDLES)
    racks.apply()
    order = [(one["event"], one["device"][:2]) for one in racks.events("job-start", "flash")]
    last_flash = max(at for at, one in enumerate(order) if one == ("flash", "r2"))
    assert order.index(("job-start", "r1")) < last_flash
    assert racks.events("violation") == []


def test_a_changed_tray_is_tested_again_and_most_others_are_left_alone(racks):
    racks.apply()
    before = len(racks.events("job-start"))
    racks.overrides["r1-c02"] = {"bios": {"EmbeddedUefiShell": "Disabled"}}
    changes = racks.json("plan")["changes"]
    assert {(one["device"], one["field"]) for one in changes} == {
        ("r1-c02", "bios.EmbeddedUefiShell"),
        ("r1-c02", "burnIn"),
    }
    racks.apply()
    loaded = {one["device"] for one in racks.events("job-start")[before:]}
    assert "r1-c02" in loaded
    assert not loaded & {"r1-c06", "r2-c06"}
    assert others_than("accepted", racks) == {}


def test_a_site_with_no_burn_in_is_tested_on_request_and_a_flash_ends_its_evidence(racks):
    racks.others.clear()
    del racks.compute["host"]
    assert "differs from its declaration" in burn_in(racks, code=2).stdout
    racks.apply()
    assert racks.events("job-start") == []
    assert json.loads(burn_in(racks, "--suite", "quick", "--json").stdout)["troubles"] == []
    assert others_than("accepted", racks) == {}

    racks.firmware(GB200_BUNDLES).apply()
    assert others_than("converged", racks) == {}
    assert "expired" in racks.statuses()["r1-c01"]["reason"]


def test_quarantine_by_hand_lasts_until_it_is_lifted_and_the_tray_has_passed(racks):
    racks.apply()
    racks.sim("quarantine", "r1-c04", "--reason", "ticket 4711")
    assert "ticket 4711" in others_than("accepted", racks)["r1-c04"]["reason"]
    racks.assert_converged()
    before = len(racks.events("job-start", device="r1-c04"))
    burn_in(racks, code=2)
    assert len(racks.events("job-start", device="r1-c04")) == before

    racks.sim("quarantine", "r1-c04", "--lift")
    assert others_than("accepted", racks)["r1-c04"]["phase"] == "pending"
    racks.apply()
    assert others_than("accepted", racks) == {}


def test_a_tray_that_is_tested_again_alone_keeps_the_passes_of_its_groups(racks):
    racks.apply()
    before = len(racks.events("job-start"))
    burn_in(racks, "--target", "r1-c04")
    assert {one["device"] for one in racks.events("job-start")[before:]} == {"r1-c04"}
    assert others_than("accepted", racks) == {}
    stages = racks.json("explain", "r1-c04")["burnIn"]
    assert {one["verdict"] for one in stages} == {"pass"}

    racks.burn_in["overrides"] = {"tray-all-reduce": {"minimum": 600}}
    assert "due for tray-all-reduce, closing-xid" in racks.sim("plan").stdout


def test_the_report_names_an_accepted_tray_that_could_not_be_tested_again(racks):
    racks.apply()
    result = burn_in(racks, "--json", faults=["gpu-busy:r1-c01"], code=2)
    assert any(
        "r1-c01" in one and "in use" in one for one in json.loads(result.stdout)["notTested"]
    )


def test_a_new_tray_that_stays_off_is_not_waited_for(racks):
    del racks.compute["power"]
    result = racks.apply(code=2)
    assert "it is off; declare power: On" in result.stdout
    assert "waiting for its host" not in result.stderr


def test_a_busy_tray_is_not_loaded(racks):
    racks.apply(faults=["gpu-busy:r1-c01"], code=2)
    assert "in use" in others_than("accepted", racks)["r1-c01"]["reason"]
    assert racks.events("job-start", device="r1-c01") == []


def test_11_a_leak_under_load_sets_a_hold_and_stops_its_rack(racks):
    racks.apply(faults=["leak-under-load:r1-c03"], code=2)
    troubled = others_than("accepted", racks)
    assert sorted(troubled) == [f"r1-c0{n}" for n in range(1, 7)]
    assert "also held" in troubled["r1-c03"]["reason"]


def test_9_a_missing_tool_is_no_pass_and_blames_no_hardware(racks):
    racks.apply(faults=["missing-tool:r1-c01"], code=2)
    troubled = others_than("accepted", racks)
    assert list(troubled) == ["r1-c01"]
    assert troubled["r1-c01"]["phase"] == "blocked"
    assert "dcgm-1: unmeasured" in troubled["r1-c01"]["reason"]


def test_9_simulated_evidence_admits_no_real_hardware(racks):
    racks.apply()
    state = racks.folder / ".rackform"
    as_real = ("--state", state / "sim")  # Even if the rehearsal's state is taken for the real one.
    for words in ((), as_real):
        devices = json.loads(racks.run("status", "site", "--json", *words).stdout)["devices"]
        assert "accepted" not in {one["phase"] for one in devices}
    assert "simulated" in devices[0]["reason"]
    assert "simulated" in racks.statuses()["r1-c01"]["reason"]


def start_long_job(racks):
    racks.burn_in |= {"suite": "none", "stages": [{"name": "long", "check": "training"}]}
    racks.burn_in["stages"][0] |= {"scope": "rack", "duration": "200h"}
    process = racks.start("apply", "site", "--sim", "--yes")
    wait_for(lambda: len(racks.events("job-start")) == 12, "the jobs")
    return process


def test_5_a_job_outlives_rackform_which_attaches_to_it_again(racks):
    process = start_long_job(racks)
    process.kill()
    process.communicate()
    racks.burn_in["watch"] = {"interval": "4h"}
    assert "left this running" in racks.apply().stdout
    assert len(racks.events("job-start")) == 12
    assert others_than("accepted", racks) == {}


def test_a_cancelled_run_leaves_no_job(racks):
    process = start_long_job(racks)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 1
    assert len(racks.events("job-end")) == 12
    assert others_than("interrupted", racks) == {}


def test_a_saved_plan_holds_its_burn_in(racks):
    racks.sim("plan", "--out", "saved.plan")
    racks.run("apply", "saved.plan", "--yes")
    assert others_than("accepted", racks) == {}


def test_a_saved_plan_that_flashed_keeps_its_passes_when_it_resumes(racks):
    past_factory(racks).firmware(GB200_BUNDLES)
    racks.sim("plan", "--out", "saved.plan")
    before = len(racks.events("job-start", device="r1-c01"))
    process = racks.start("apply", "saved.plan", "--yes")
    wait_for(lambda: len(racks.events("job-start", device="r1-c01")) > before + 2, "three jobs")
    process.send_signal(signal.SIGINT)
    process.communicate()
    racks.run("apply", "saved.plan", "--yes")
    assert others_than("accepted", racks) == {}


def test_11_a_leaking_tray_keeps_burn_in_off_its_rack(racks):
    past_factory(racks)
    racks.apply(faults=["leak:r1-c03"], code=2)
    assert {one["device"][:2] for one in racks.events("job-start")} == {"r2"}


def test_an_offline_plan_counts_the_burn_in(racks):
    def estimate():
        plan = json.loads(racks.run("plan", "site", "--offline", "--json").stdout)
        return plan["estimatedSeconds"]

    quick = estimate()
    racks.burn_in["suite"] = "soak"
    assert estimate() - quick > 20 * 3600


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("site", "--sim", "--suite", "qick"), "there is no suite 'qick'"),
        ((), "SITE or --local"),
        (("--local", "--sim"), "excludes"),
        (("site", "--sim", "--out", "site/site.yaml"), "site.yaml"),
        (("site", "--time-scale", "10"), "the host of r1-c01 is at 10.9.1.1"),
    ],
)
def test_a_wrong_command_line_says_what_is_wrong(racks, words, message):
    assert message in racks.run("burn-in", "run", *words, code=1).stderr


def test_a_state_of_version_1_opens_whole(site):
    site.racks(1, 2, power="On").apply()
    site.sim("hold", "r1-c02", "--reason", "kept")
    history = site.json("explain", "r1-c01")["history"]
    with sqlite3.connect(site.folder / ".rackform/sim/state.db") as state:
        for table in ("trials", "open_trials", "evidence", "quarantines"):
            state.execute(f"DROP TABLE {table}")
        state.execute("PRAGMA user_version = 1")
    state.close()
    assert "kept" in site.statuses()["r1-c02"]["reason"]
    assert site.json("explain", "r1-c01")["history"] == history
    site.sim("quarantine", "r1-c01")

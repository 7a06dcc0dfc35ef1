"""The promises in docs/safety.md, by number. Promise 5 is in test_kill.py."""

import json
import signal

import pytest
from harness import GB200_BUNDLES, PASSWORDS, wait_for

SLOW = ("--time-scale", 150)  # Slow enough to act while a flash runs.


@pytest.mark.parametrize("factory", [True, False])
def test_1_reading_never_writes_and_always_logs_out(site, factory):
    site.everything(trays=4)
    if not factory:
        site.past_factory()
    writes = site.events("write")
    faults = ["endless-pages:r1-c02", "foreign-link:r1-c03", "stray-401:r1-c04"]
    for words in (["plan"], ["discover"], ["discover", "--emit-site"], ["status"]):
        site.sim(*words, faults=faults, code=None)
    assert site.events("write") == writes
    assert len(site.events("login")) == len(site.events("logout")) >= 9


def test_1_an_interrupted_plan_logs_out(site):
    site.everything(trays=3).past_factory()
    logins = len(site.events("login"))
    plan = site.start("plan", "site", "--sim", "--time-scale", 1)
    wait_for(lambda: len(site.events("login")) > logins, "a login")
    plan.send_signal(signal.SIGINT)
    assert "interrupted" in plan.communicate()[1]
    assert len(site.events("login")) == len(site.events("logout"))


def test_2_unreachable_is_neither_absent_nor_fine(site):
    site.racks(trays=2, power="On").past_factory()
    dead = {"faults": ["dead:r1-c01"]}
    plan = site.json("plan", "--out", "saved", code=1, **dead)
    assert plan["unreachable"] == ["r1-c01"]
    assert [change["device"] for change in plan["changes"]] == ["r1-c02"]
    assert not (site.folder.parent / "saved").exists()
    assert site.json("plan", "--allow-unreachable", **dead)["unreachable"] == ["r1-c01"]
    site.apply(code=1, **dead)
    assert [event["device"] for event in site.events("power-on")] == ["r1-c02"]
    assert "No changes" not in site.sim("plan", code=1, **dead).stdout
    site.sim("plan", "--allow-unreachable", "--detailed-exitcode", code=2, **dead)
    assert site.json("discover", code=1, **dead)["devices"][0]["reachable"] is False


def test_3_a_device_that_has_moved_on_is_skipped_and_named(site):
    site.racks(trays=2, power="On", bios={"ActiveCores": 100}).apply()
    site.compute["bios"] = {"ActiveCores": 72}
    site.sim("plan", "--out", "saved")
    site.sim("plan", faults=["drift:r1-c01"])
    writes = site.events("write", device="r1-c01")
    result = site.run("apply", "saved", "--yes", code=2)
    assert "r1-c01: moved-on" in result.stdout
    assert "bios.ActiveCores is now 144, and the plan expected 100" in result.stdout
    assert site.events("write", device="r1-c01") == writes
    assert site.statuses()["r1-c02"]["phase"] == "converged"


def test_3_an_interrupted_plan_resumes_and_a_finished_one_is_refused(site):
    site.racks(trays=2, power="On").firmware(GB200_BUNDLES).sim("plan", "--out", "saved")
    apply = site.start("apply", "saved", "--yes", *SLOW)
    wait_for(lambda: site.events("flash"), "a flash")
    apply.kill()
    apply.communicate()
    assert site.statuses()["r1-c01"]["phase"] == "interrupted"
    site.run("apply", "saved", "--yes")
    site.assert_converged()
    assert (site.tally()["flash"], site.tally()["aux-cycle"]) == (4, 2)
    assert "already been applied" in site.run("apply", "saved", "--yes", code=1).stderr


def test_3_a_plan_is_refused_once_the_site_asks_something_else(site):
    site.racks(power="On").sim("plan", "--out", "saved")
    site.compute["power"] = "Off"
    assert "plan again" in site.run("apply", "saved", "--yes", code=1).stderr
    assert site.events("write") == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("bios-wont-stick", "did not stick"),
        ("skipped-flash", "skipped every component"),
        ("critical-task", "Critical"),
    ],
)
def test_4_a_green_answer_is_not_success(site, fault, cause):
    result = site.everything().apply(faults=[f"{fault}:r1-c01"], code=1)
    assert cause in result.stdout
    assert site.statuses()["r1-c01"]["phase"] == "failed"
    assert 1 <= site.tally()["power-on"] <= 3


def test_4_firmware_is_judged_by_the_inventory(site):
    site.racks(power="On").firmware({"hmc": {"HGX_FW_GPU_*": "97.00.B9.00.69"}})
    with site.served():  # The simulator now knows what the file really holds.
        site.bundles["hmc"]["versions"] = {"HGX_FW_GPU_*": "97.00.C0.00.01"}
        result = site.live("apply", "--yes", code=1)
    assert "HGX_FW_GPU_0 is 97.00.B9.00.69, not 97.00.C0.00.01" in result.stdout
    assert (site.tally()["flash"], site.tally()["aux-cycle"]) == (1, 2)


def test_ctrl_c_brings_back_a_tray_that_it_has_shut_down(site):
    site.racks(trays=2, power="On").firmware({"bmc": GB200_BUNDLES["bmc"]})
    apply = site.start("apply", "site", "--sim", "--yes", *SLOW)
    wait_for(lambda: site.events("power-off"), "the canary's shutdown")
    apply.send_signal(signal.SIGINT)
    assert "Interrupted" in apply.communicate()[0]
    assert apply.returncode == 1
    assert site.tally("r1-c01") == {"power-on": 2, "flash": 1, "power-off": 1, "aux-cycle": 1}
    assert site.tally("r1-c02")["flash"] == 0
    site.apply()
    site.assert_converged()
    assert (site.tally()["flash"], site.tally()["aux-cycle"]) == (2, 2)


def test_8_no_secret_reaches_any_output_or_file(site):
    too_long = 'Far-too-long-for-a-tray-"8Zq\\'  # The BMC refuses it, and echoes it.
    site.everything(trays=2)
    (site.folder / ".secret").write_text(too_long + "\n")
    site.overrides = {"r1-c02": {"bmcAccess": {"password": {"file": ".secret"}}}}
    site.bmc["accounts"]["monitor"]["password"] = {"exec": ["echo", PASSWORDS["MONITOR"]]}
    with site.served():
        results = [
            site.live("plan", "--out", "saved", "--json"),
            site.run("apply", "saved", "--yes", "--time-scale", 200, code=1),
            site.live("apply", "--yes", "--json", code=1),
            site.live("status"),
            site.live("explain", "r1-c02", "--json"),
            site.live("discover", "--json"),
        ]
    assert "answered 400" in results[1].stdout
    files = [site.folder.parent / "saved", *(site.folder / ".rackform").glob("state.db*")]
    texts = [r.stdout + r.stderr for r in results] + [f.read_text("latin-1") for f in files]
    for secret in [*PASSWORDS.values(), "Far-too-long", "8Zq"]:
        assert not any(secret in text for text in texts), secret


def test_11_a_hold_outranks_the_site_until_it_is_released(site):
    site.racks(trays=2, power="On").sim("plan", "--out", "saved")
    site.sim("hold", "r1-c01", "--reason", "reseating a cable")
    for source in ("saved", "site"):
        assert "reseating a cable" in site.run("apply", source, "--sim", "--yes", code=2).stdout
    assert site.events("write", device="r1-c01") == []
    held = site.statuses()["r1-c01"]
    assert (held["phase"], held["next"]) == ("held", "rackform release site r1-c01 --sim")
    site.sim("release", "r1-c01")
    site.apply()
    site.assert_converged()


def test_11_a_hold_takes_effect_during_a_run(site):
    site.racks(power="On").firmware(GB200_BUNDLES)
    apply = site.start("apply", "site", "--sim", "--yes", "--time-scale", 100)
    wait_for(lambda: site.events("flash"), "a flash")
    held = json.loads(site.sim("hold", "r1", "--json").stdout)
    writes = site.events("write")
    apply.communicate()
    assert apply.returncode == 2
    assert held["underWay"] == [{"device": "r1-c01", "summary": "flash the hmc bundle"}]
    assert site.events("write") == writes
    site.sim("release", "r1")
    site.apply()
    site.assert_converged()
    assert site.tally()["flash"] == 2


def test_a_second_apply_gets_other_racks_but_not_a_leased_one(site):
    site.racks(2, power="On").firmware({"bmc": GB200_BUNDLES["bmc"]})
    site.overrides = {"r2": {"compute": {"firmware": None}}}
    first = site.start("apply", "site", "--sim", "--yes", "--target", "r1", "--time-scale", 20)
    try:
        wait_for(lambda: site.events("power-on"), "the first apply")
        assert site.statuses()["r1-c01"]["phase"] == "working"
        assert "another apply" in site.apply("--time-scale", 20, code=2).stdout
        assert site.statuses()["r2-c01"]["phase"] == "converged"
    finally:
        first.kill()
        first.communicate()
    site.apply()
    site.assert_converged()

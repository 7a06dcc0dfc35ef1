"""From YAML to the declared state, judged by the simulator's record."""

import json
import sqlite3
from itertools import pairwise

import pytest
from harness import GB200_BUNDLES, document


def trail(site, device=None):
    kinds = ("flash", "aux-cycle", "power-on", "power-off", "reboot", "bmc-restart")
    return [event["event"] for event in site.events(*kinds, device=device)]


def test_a_gb200_tray_converges_with_one_aux_cycle(site):
    site.everything("nvidia-gb200").apply()
    site.assert_converged()
    assert trail(site) == ["power-on", "flash", "flash", "power-off", "aux-cycle", "power-on"]
    [tray] = site.json("discover")["devices"]
    assert (tray["power"], tray["firmware"]["HGX_FW_GPU_2"]) == ("On", "97.00.B9.00.69")
    assert site.statuses()["r1-c01"]["phase"] == "converged"


def test_a_gb300_tray_converges_by_supermicros_recipe(site):
    site.everything("supermicro-gb300").apply()
    site.assert_converged()
    cycle = ["flash", "power-off", "aux-cycle", "power-on"]
    assert trail(site) == ["power-on", *cycle, *cycle, "flash", "bmc-restart"]


def test_a_second_apply_writes_nothing(site):
    site.everything().apply()
    writes = site.events("write")
    assert "No changes" in site.apply().stdout
    assert site.events("write") == writes


def test_drift_is_found_and_put_right_with_one_reboot(site):
    site.everything(trays=2).apply()
    before = site.tally("r1-c01"), site.tally("r1-c02")
    plan = site.json("plan", "--detailed-exitcode", faults=["drift:r1-c02"], code=2)
    found = {(c["device"], c["field"]): (c["from"], c["to"]) for c in plan["changes"]}
    assert found[("r1-c02", "bios.EmbeddedUefiShell")] == ("Enabled", "Disabled")
    assert found[("r1-c02", "bmc.ntp")] == ("none", "ntp1.example.com")
    assert {device for device, _ in found} == {"r1-c02"}
    site.apply()
    site.assert_converged()
    assert site.tally("r1-c01") == before[0]
    assert site.tally("r1-c02") - before[1] == {"power-off": 1, "power-on": 1}


def test_a_downgrade_is_forced(site):
    site.racks(power="On").firmware(GB200_BUNDLES).apply()
    site.firmware({"hmc": {"HGX_FW_GPU_*": "97.00.82.00.01"}}).apply()
    assert site.json("discover")["devices"][0]["firmware"]["HGX_FW_GPU_0"] == "97.00.82.00.01"
    site.assert_converged()


@pytest.mark.parametrize("power", ["Off", None])
def test_a_tray_that_is_off_is_flashed_and_left_off(site, power):
    site.racks(power=power, bios={"EGM": True}).firmware(GB200_BUNDLES).apply()
    site.assert_converged()
    assert site.json("discover")["devices"][0]["power"] == "Off"


def test_a_tray_that_stays_off_is_not_started_for_its_settings(site):
    site.racks(power="Off", bios={"EGM": True}, bootOrder=["http"]).apply()
    site.assert_converged()
    assert trail(site) == []
    assert "BIOS settings wait for the next boot" in site.sim("plan").stdout
    site.compute["power"] = "On"
    site.apply()
    site.assert_converged()
    assert trail(site) == ["power-on"]


def test_a_pending_value_is_taken_back_without_a_boot(site):
    site.racks(power="Off", bios={"EGM": True}).apply()
    site.compute["bios"] = {"EGM": False}
    [change] = site.json("plan")["changes"]
    assert (change["from"], change["to"]) == ("true (pending)", "false")
    site.apply()
    site.assert_converged()
    assert trail(site) == []


def test_a_sites_own_recipe_can_activate_by_a_bmc_restart(site):
    recipe = [{"role": "bmc", "activation": "bmcRestart"}]
    site.others.append(document("Builder", "ours", {"recipe": recipe}))
    site.racks(power="On").firmware({"bmc": GB200_BUNDLES["bmc"]})
    site.compute["builder"] = "ours"
    site.apply()
    site.assert_converged()
    assert trail(site) == ["power-on", "flash", "bmc-restart"]


def test_servers_switches_and_shelves_get_their_bmc_settings(site):
    site.bmc["ntp"] = ["ntp1.example.com"]
    site.server("cp01", "127.0.9.1", power="On", bios={"Mode": "Fast"}, bootOrder=["pxe"])
    groups = {"switches": {"bmc": "127.0.8.[1-9]"}, "powerShelves": {"bmc": "127.0.7.[1-8]"}}
    site.others.append(document("Rack", "r1", {"model": "gb300-nvl72", **groups}))
    assert "18 devices brought to the declared state" in site.apply().stdout
    site.assert_converged()


def test_only_the_targeted_and_active_trays_are_contacted(site):
    site.racks(2, 2, power="On")
    site.overrides = {"r1-c02": {"lifecycle": "rma"}}
    site.apply("--target", "r1,r2-c02", "--exclude", "r2-c02")
    assert {event["device"] for event in site.events("login", "login-failed")} == {"r1-c01"}
    assert site.statuses()["r1-c02"]["phase"] == "rma"


def test_power_on_is_staggered_within_a_rack(site):
    site.rollout = {"powerOn": {"batch": 2, "interval": "10s"}}
    site.racks(2, 5, power="On").apply()
    for rack in ("r1", "r2"):
        times = sorted(e["time"] for e in site.events("power-on") if e["device"].startswith(rack))
        assert [time - times[0] for time in times] == [0, 0, 10_000, 10_000, 20_000]


def test_uploads_share_the_bandwidth(site):
    site.rollout = {"canary": 0, "upload": {"parallel": 2, "bandwidth": "10kB/s"}}
    site.racks(trays=4, power="On").apply()
    site.firmware({"bmc": GB200_BUNDLES["bmc"]}).apply()
    each = (site.folder / "bmc.fwpkg").stat().st_size * 2 // 10
    times = sorted(event["time"] for event in site.events("flash"))
    assert [time - times[0] for time in times] == [0, 0, each, each]


def test_a_new_bundle_goes_to_a_canary_and_then_rack_by_rack(site):
    site.racks(2, 3, power="On").firmware(GB200_BUNDLES).apply()
    waves = [["r1-c01"], ["r1-c02", "r1-c03"], ["r2-c01", "r2-c02", "r2-c03"]]
    for earlier, later in pairwise(waves):
        back = max(site.events("power-on", device=name)[-1]["time"] for name in earlier)
        assert all(site.events("flash", device=name)[0]["time"] > back for name in later)


@pytest.mark.parametrize("fault", ["flash-fails", "bricks"])
def test_a_failed_canary_stops_the_rollout(site, fault):
    site.racks(2, 2, power="On").firmware(GB200_BUNDLES)
    result = site.apply(faults=[f"{fault}:r1-c01"], code=1)
    assert {event["device"] for event in site.events("flash")} == {"r1-c01"}
    assert "r1-c02,r2-c[01-02]: stopped" in result.stdout
    assert "its canary r1-c01 failed" in site.statuses()["r2-c02"]["reason"]


def test_the_failure_limit_counts_failures_but_not_the_dead(site):
    site.rollout = {"failureLimit": 2}
    site.racks(3, 4, power="On").firmware(GB200_BUNDLES)
    site.apply(faults=["dead:r1-c[01-02]", "flash-fails:r1-c04,r2-c01"], code=1)
    flashed = {event["device"] for event in site.events("flash")}
    assert flashed == {"r1-c03", "r1-c04", "r2-c01", "r2-c02", "r2-c03", "r2-c04"}
    assert "failure limit of 2" in site.statuses()["r3-c01"]["reason"]


def test_the_estimate_is_near_the_simulated_time(site):
    site.everything("supermicro-gb300", trays=2).past_factory()
    events = [json.loads(line) for line in site.apply("--json").stdout.splitlines()]
    assert events[0]["plan"]["estimatedSeconds"] == pytest.approx(events[-1]["seconds"], rel=0.15)
    assert {event["formatVersion"] for event in events} == {1}


def test_a_wrong_digest_stops_the_apply_before_any_write(site):
    site.everything()
    with site.served():
        (site.folder / "bmc.fwpkg").write_bytes(b"cut off")
        result = site.live("apply", "--yes", code=1)
    assert "bmc.fwpkg has the SHA-256" in result.stderr
    assert site.events("write") == []


def test_real_bundles_are_uploaded_to_a_served_site(site):
    site.everything()
    with site.served():
        site.live("apply", "--yes")
        site.live("plan", "--detailed-exitcode")
    declared = [bundle["sha256"] for bundle in site.bundles.values()]
    assert [event["sha256"] for event in site.events("flash")] == declared


def test_state_from_a_newer_release_is_refused(site):
    site.racks().apply()
    with sqlite3.connect(site.folder / ".rackform/sim/state.db") as state:
        assert state.execute("PRAGMA user_version").fetchone() == (2,)
        state.execute("PRAGMA user_version = 99")
    assert "newer rackform" in site.sim("plan", code=1).stderr

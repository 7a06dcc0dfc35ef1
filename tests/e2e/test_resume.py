"""What a run must respect of the runs before it."""

import pytest
from harness import GB200_BUNDLES, SERVED_LEAD, wait_for


def kill_at(site, event, *flags):
    seen = len(site.events(event))
    apply = site.start("apply", "site", "--sim", "--yes", "--time-scale", 200, *flags)
    wait_for(lambda: len(site.events(event)) > seen, event)
    apply.kill()
    apply.communicate()


def test_5_a_half_done_visit_keeps_its_place_in_the_budget(site):
    site.rollout = {"budget": {"trays": 1}}
    # Verifying a setting waits out the first boot, which could otherwise pick up the next one.
    site.racks(trays=3, power="On", bios={"EmbeddedUefiShell": "Disabled"}).apply()
    site.compute["bios"]["EGM"] = True
    kill_at(site, "write", "--target", "r1-c03")
    site.apply()
    site.assert_converged()
    events = sorted(site.events("power-off", "power-on")[3:], key=lambda event: event["time"])
    assert [event["device"][-1] for event in events] == list("331122")


def test_5_a_canary_that_dies_between_two_runs_stops_the_rollout(site):
    site.racks(trays=3, power="On").firmware({"bmc": GB200_BUNDLES["bmc"]})
    kill_at(site, "aux-cycle", "--sim-fault", "bricks:r1")
    assert "canary r1-c01 failed" in site.apply(faults=["bricks:r1"], code=1).stdout
    assert site.tally()["flash"] == 1


def test_5_a_flash_stays_open_through_a_run_that_cannot_see_it(site):
    site.racks(power="On").firmware({"bmc": GB200_BUNDLES["bmc"]})
    kill_at(site, "flash")
    for _ in range(3):  # A quarter of an hour each.
        site.apply(faults=["dead:r1-c01"], code=1)
    assert site.json("plan", faults=["dead:r1-c01"], code=1)["unreachable"] == ["r1-c01"]
    site.apply()
    site.assert_converged()
    assert site.tally()["flash"] == 1


def test_5_a_flash_with_no_task_is_waited_out_from_the_end_of_its_upload(site):
    site.rollout = {"upload": {"parallel": 1, "bandwidth": "300B/s"}}  # Nine minutes.
    site.racks(power="On").firmware({"bmc": GB200_BUNDLES["bmc"]})
    with site.served("lost-task:r1-c01"):
        site.live("apply", "--yes")
    [flash], [off] = site.events("flash"), site.events("power-off")
    assert off["time"] - flash["time"] > 15 * 60_000 * SERVED_LEAD * 0.9


@pytest.mark.parametrize("state", [[], ["--state", "elsewhere"]], ids=["ours", "unrecorded"])
@pytest.mark.parametrize("change", ["firmware", "bios", "bootOrder"])
def test_3_a_stale_plan_restarts_nothing(site, change, state):
    site.racks(power="On").firmware(GB200_BUNDLES).compute.pop("firmware")
    with site.served():
        site.live("apply", "--yes")
        site.compute[change] = {
            "firmware": "baseline",
            "bios": {"EGM": True},
            "bootOrder": ["http"],
        }[change]
        site.live("plan", "--out", "saved")
        site.live("apply", "--yes", *state)
        writes = site.events("write")
        assert "moved-on" in site.run("apply", "saved", "--yes", code=2).stdout
    assert site.events("write") == writes


def test_a_pending_boot_order_is_taken_back(site):
    site.racks(power="Off", bootOrder=["http"]).apply()
    site.compute["bootOrder"] = ["disk"]
    [change] = site.json("plan")["changes"]
    assert change["from"].endswith("(pending)")
    site.apply()
    site.compute["power"] = "On"
    site.apply()
    site.compute["bios"] = {"EGM": True}  # Another boot, and time for it to apply what is pending.
    site.apply()
    site.assert_converged()


def test_11_a_hold_needs_no_valid_site_and_puts_a_saved_plan_off(site):
    site.racks(power="On").sim("plan", "--out", "saved")
    (site.folder / "broken.yaml").write_text('kind: "Rack')
    assert "broken.yaml" in site.sim("hold", "r1").stderr
    (site.folder / "broken.yaml").unlink()
    site.run("apply", "saved", "--yes", code=2)
    site.sim("release", "r1")
    site.run("apply", "saved", "--yes")
    site.assert_converged()

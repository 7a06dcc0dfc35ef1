"""From a builder's sheet to configured nodes, in one apply."""

import json
import shutil

import pytest
from harness import ROOT, skip_if_sanitized
from whole_site import BUILDERS, Shape

SMALL = Shape(trays=3, switches=2, shelves=2)


def bring_up(site, **options):
    done = site.apply("--allow-erase", "role=compute", "--json", **options)
    first, *_, last = (json.loads(line) for line in done.stdout.splitlines())
    return first["plan"], last


def times(site, event, device):
    return [one["time"] for one in site.events(event, device=device)]


@pytest.mark.parametrize("builder", BUILDERS)
def test_a_rack_goes_from_its_sheet_to_configured_nodes(site, builder):
    site.deliver(builder, SMALL)
    plan, result = bring_up(site)
    site.assert_converged()
    site.sim("firmware")
    assert plan["estimatedSeconds"] == pytest.approx(result["seconds"], rel=0.15)

    switches_up = max(times(site, "boot", "r001-s01") + times(site, "boot", "r001-s02"))
    for tray in ("r001-c01", "r001-c02", "r001-c03"):
        cycles = BUILDERS[builder].aux_cycles
        assert len(times(site, "aux-cycle", tray)) == cycles
        assert len(times(site, "power-on", tray)) == cycles + 1
        assert len(times(site, "erase", tray)) == 1
        assert times(site, "power-on", tray)[-1] > switches_up
    assert times(site, "flash", "r001-c01")[0] < switches_up


def test_power_comes_on_in_order_in_a_rack_that_has_none(site):
    site.deliver("nvidia-gb200", SMALL)
    faults = ["shelves-off:role=power-shelf"]
    bring_up(site, faults=faults)
    site.assert_converged(faults=faults)
    order = [("power-on", "whole"), ("power-on", "r001-p01"), ("boot", "r001-s01")]
    order.append(("power-on", "r001-c01"))
    firsts = [times(site, event, device)[0] for event, device in order]
    assert firsts == sorted(firsts)


def test_two_dead_trays_and_an_undelivered_rack_hold_up_nothing(site):
    site.deliver("supermicro-gb300", SMALL, racks=(1, 2))
    # The sheet for the second rack has come, and the rack has not.
    faults = ["dead:r001-c01,r001-s02", "dead:r002"]
    _, result = bring_up(site, faults=faults, code=1)
    lost = {one["device"] for one in result["troubles"]}
    assert {name for name in lost if not name.startswith("r002")} == {"r001-c01", "r001-s02"}
    site.sim("plan", "--detailed-exitcode", "--exclude", ",".join(lost), faults=faults)
    assert len(times(site, "erase", "r001-c03")) == 1
    assert "r001,1,SN00010001," in site.sim("status", "--format", "csv").stdout

    bring_up(site)
    site.assert_converged()


@pytest.mark.parametrize("tray", ["r001-c01", "r001-c02"])
def test_a_node_that_never_boots_is_named_and_the_others_go_on(site, tray):
    site.deliver("nvidia-gb200", SMALL)
    _, result = bring_up(site, faults=[f"never-boots:{tray}"], code=1)
    [trouble] = result["troubles"]
    assert trouble["device"] == tray
    assert "boot stage" in trouble["reason"]
    assert site.statuses()["r001-c03"]["phase"] == "converged"


def test_6_no_disk_is_overwritten_without_consent_that_names_it(site):
    site.deliver("nvidia-gb200", SMALL)
    assert "--allow-erase 'r001-c[01-03]'" in site.apply(code=2).stdout
    assert site.events("erase") == []

    site.sim("plan", "--allow-erase", "r001-c02", "--out", "saved")
    for named in ([], ["--allow-erase", "r001-c01"]):
        assert "needs consent" in site.run("apply", "saved", "--yes", *named, code=1).stderr
    site.run("apply", "saved", "--yes", "--allow-erase", "r001-c02", code=2)
    assert [one["device"] for one in site.events("erase")] == ["r001-c02"]


def test_tomorrows_rack_leaves_todays_alone(site):
    site.deliver("nvidia-gb200", SMALL)
    bring_up(site)
    written = len(site.events("write"))
    site.deliver("nvidia-gb200", SMALL, racks=(2,))
    site.apply("--target", "r002", "--allow-erase", "r002")
    site.assert_converged()
    assert not [one for one in site.events("write")[written:] if one["device"].startswith("r001")]


def test_11_a_rack_that_is_off_on_purpose_fails_no_apply(site):
    site.deliver("nvidia-gb200", Shape(1, 1, 1))
    bring_up(site)
    site.run("power", "off", "site", "r001", "--sim", "--yes")
    written = len(site.events("write"))
    site.apply(code=2)
    assert len(site.events("write")) == written


def test_3_a_change_to_dhcp_does_not_hide_a_replaced_tray(site):
    site.deliver("nvidia-gb200", Shape(1, 1, 1))
    bring_up(site)
    site.deliver("nvidia-gb200", Shape(1, 1, 1), racks=(2,))
    plan = site.json("plan", faults=["replaced-tray:r001-c01"], code=1)
    assert plan["unreachable"] == ["r001-c01"]


def test_the_loading_dock_example_comes_up(site):
    skip_if_sanitized("a rack of full size")
    shutil.copytree(ROOT / "examples/loading-dock", site.folder, dirs_exist_ok=True)
    site.written = True
    site.run("import", "site", "site/delivery-1.csv")
    site.apply("--allow-erase", "r001")
    site.assert_converged()

"""Shelves, cooling units, caps, leaks and replaced trays, on the simulated site."""

import json

import pytest
from harness import Site, document


def whole_rack(site: Site, builder="nvidia-gb200", shelves="delta", **compute):
    """One tray with its DPU, one switch, two shelves and a cooling unit. Returns the rack."""
    model = {
        "compute": {"count": 1, "slots": [1], "gpusPerTray": 4, "builder": builder},
        "switches": {"count": 1},
        "powerShelves": {"count": 2, "builder": shelves},
        "dpus": {"count": 1},
    }
    rack = {
        "model": "whole",
        "cooling": ["cdu1"],
        "compute": {"bmc": "127.31.1.1", "power": "On", **compute},
        "switches": {"bmc": "127.31.2.1", "power": "On"},
        "powerShelves": {"bmc": "127.31.3.[1-2]", "power": "On"},
        "dpus": {"bmc": "127.31.4.1"},
        "overrides": {},
    }
    cooling = {"bmc": "127.31.5.1", "power": "On", "minimumFlow": 100, "maximumSupplyCelsius": 32}
    site.others += [
        document("RackModel", "whole", model),
        document("CoolingUnit", "cdu1", cooling),
        document("Rack", "r1", rack),
    ]
    return rack


def discovered(site, **options):
    devices = site.json("discover", **options)["devices"]
    assert len({device["name"] for device in devices}) == len(devices)
    return {device["name"]: device for device in devices}


def left_alone(site, **options):
    return {one["device"]: one for one in site.json("plan", **options)["leftAlone"]}


def powered_on(site):
    return [event["device"] for event in site.events("power-on")]


@pytest.mark.parametrize(
    ("builder", "shelves"),
    [
        ("nvidia-gb200", "delta"),
        ("supermicro-gb300", "liteon"),
        ("lenovo-gb300", "delta"),
        ("dell-gb200", "liteon"),
    ],
)
def test_a_dark_rack_of_each_builder_comes_on_in_order(site, builder, shelves):
    whole_rack(site, builder, shelves, gpuPowerCap=900, powerOffOnLeak=True, bootOrder=["pxe"])
    site.bmc["ntp"] = ["ntp1.example.com"]
    site.bmc["accounts"] = {"monitor": {"password": {"env": "MONITOR"}, "role": "ReadOnly"}}
    result = site.apply(faults=["shelves-off:r1-p01", "shelves-off:r1-p02"])
    assert "it is still Off" not in result.stderr  # No power-on was sent too early.
    site.assert_converged()
    order = powered_on(site)
    assert max(order.index("r1-p01"), order.index("r1-p02")) < order.index("r1-c01")
    found = discovered(site)
    assert {device["power"] for name, device in found.items() if name != "r1-d01"} == {"On"}
    assert found["r1-p01"]["readings"]["drawWatts"] > 0
    assert found["cdu1"]["readings"]["flowLitersPerMinute"] >= 100
    assert "BMC_Firmware" in found["r1-d01"]["firmware"]


def test_a_rack_that_is_declared_off_shuts_down_before_it_loses_power_and_cooling(site):
    rack = whole_rack(site)
    site.apply()
    for spec in (rack["compute"], rack["switches"], rack["powerShelves"], site.others[1]["spec"]):
        spec["power"] = "Off"
    site.apply()
    order = [event["device"] for event in site.events("power-off")]
    assert (set(order[:2]), set(order[2:])) == ({"r1-c01", "r1-s01"}, {"r1-p01", "r1-p02", "cdu1"})
    assert site.events("violation") == []


def test_no_apply_takes_power_or_cooling_from_trays_that_are_to_run(site):
    rack = whole_rack(site)
    site.apply()
    rack["powerShelves"]["power"] = site.others[1]["spec"]["power"] = "Off"
    result = site.apply(code=2)
    assert "r1-c01,r1-s01 with no cooling" in result.stdout
    assert "r1-c01,r1-s01 with too few shelves" in result.stdout
    assert site.events("power-off") == []


def test_a_shelf_is_switched_off_under_running_trays_only_while_another_runs(site):
    rack = whole_rack(site)
    site.apply()
    rack["overrides"]["r1-p01"] = {"power": "Off"}
    result = site.apply("--allow-unreachable", faults=["dead:r1-p02"], code=None)
    assert "cannot count on r1-p02" in result.stdout
    assert site.events("power-off") == []
    site.apply()
    assert [event["device"] for event in site.events("power-off")] == ["r1-p01"]


def test_a_failed_supply_is_named_and_stops_nothing(site):
    whole_rack(site, shelves="liteon")
    fault = {"faults": ["psu-failed:r1-p02"]}
    site.apply(**fault)
    site.assert_converged(**fault)
    assert "5 of its 6 supplies work: replace PSU 2" in site.sim("plan", **fault).stdout
    found = discovered(site, **fault)
    assert [found[f"r1-p0{n}"]["readings"]["workingSupplies"] for n in (1, 2)] == [6, 5]


@pytest.mark.parametrize(
    ("fault", "reason"), [("low-flow", "under the minimum of 100"), ("leak", "reads Critical")]
)
def test_no_tray_is_powered_on_behind_a_faulty_cooling_unit(site, fault, reason):
    whole_rack(site)
    result = site.apply(faults=[f"{fault}:cdu1"], code=None)
    assert result.returncode != 0
    assert reason in result.stdout
    assert "r1-c01" not in powered_on(site)


def test_a_cap_is_written_again_after_a_boot_in_the_same_apply(site):
    site.racks(power="On", gpuPowerCap=900).apply()
    site.assert_converged()
    site.compute["bios"] = {"EInj": False, "ActiveCores": 72}
    assert "gpuPowerCap" in [change["field"] for change in site.json("plan")["changes"]]
    site.apply()
    site.assert_converged()
    assert site.tally()["power-on"] == 2


def test_a_cap_alone_restarts_nothing(site):
    site.racks(power="On").apply()
    before = site.tally()
    site.compute["gpuPowerCap"] = 900
    [change] = site.json("plan")["changes"]
    assert (change["field"], change["from"], change["to"]) == ("gpuPowerCap", "1200", "900")
    site.apply()
    site.assert_converged()
    assert site.tally() == before


def test_a_tray_with_the_leak_policy_turns_itself_off_and_stays_off(site):
    site.racks(power="On", powerOffOnLeak=True).apply()
    leak = {"faults": ["leak:r1-c01"]}
    tray = discovered(site, **leak)["r1-c01"]
    assert (tray["power"], tray["leak"].split()[-1]) == ("Off", "Critical")
    site.apply(**leak, code=2)
    assert powered_on(site) == ["r1-c01"]


def test_a_tray_that_never_boots_shows_its_stage_and_the_other_goes_on(site):
    site.racks(trays=2, power="On", bios={"ActiveCores": 72})
    result = site.apply(faults=["never-boots:r1-c01"], code=1)
    assert "its last boot stage is PCIResourceConfigStarted" in result.stdout
    assert site.statuses()["r1-c02"]["phase"] == "converged"


def test_a_replaced_tray_says_so_and_is_set_up_once_accepted(site):
    site.racks(power="On", gpuPowerCap=900)
    site.overrides = {"r1-c01": {"serial": "TRAY0001"}}
    site.apply()
    replaced = {"faults": ["replaced-tray:r1-c01"]}
    first = left_alone(site, **replaced, code=1)["r1-c01"]
    assert first["reason"].startswith("it looks replaced")
    assert first["next"].startswith("rackform accept site r1-c01")
    site.sim("accept", "r1-c01")
    site.apply(**replaced)
    site.assert_converged(**replaced)
    notices = json.dumps(site.json("plan", **replaced)["notices"])
    assert "the site still names the serial TRAY0001" in notices


def test_a_switch_whose_system_is_down_is_one_reachable_row_with_a_remark(site):
    rack = whole_rack(site)
    rack["switches"] |= {"host": "127.31.6.1", "hostAccess": {"password": {"env": "PW"}}}
    site.apply()
    switch = discovered(site)["r1-s01"]
    assert {"NVOS", "MGX_FW_BMC_0"} <= set(switch["firmware"])
    assert switch["remarks"] == []
    switch = discovered(site, faults=["nvos-down:r1-s01"])["r1-s01"]
    assert (switch["reachable"], switch["error"]) == (True, None)
    assert [remark.split(":")[0] for remark in switch["remarks"]] == ["nvos"]

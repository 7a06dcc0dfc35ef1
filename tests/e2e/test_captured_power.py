"""Shelves, cooling units, caps, leaks and serials, against trees that we did not write.

Faults are made by editing the captured values. A write is stored, and an action has the effect
that its maker's own client expects.
"""

import json
from contextlib import ExitStack, contextmanager

import pytest
from capture_server import key_of, serve
from harness import document

V1 = "/redfish/v1"
SUPPLIES = {
    "powershelf-delta": f"{V1}/Chassis/PowerShelf_0/PowerSubsystem/PowerSupplies",
    "powershelf-liteon": f"{V1}/Chassis/powershelf/PowerSubsystem/PowerSupplies",
}
DELTA_ACTIONS = f"{V1}/PowerEquipment/PowerShelves/1/Oem/deltaenergysystems/Actions"
CDU = f"{V1}/ThermalEquipment/CDUs/1"
LOOP = f"{CDU}/SecondaryCoolantConnectors/1"
SET_MODE = f"{CDU}/Actions/CoolingUnit.SetMode"
GB300 = "gb300-compute-supermicro"
GPUS = [f"{V1}/Systems/HGX_Baseboard_0/Processors/GPU_{n}/EnvironmentMetrics" for n in range(4)]
SWITCH_DETECTORS = f"{V1}/Chassis/MGX_BMC_0/ThermalSubsystem/LeakDetection/LeakDetectors"
FAILED = {"Status": {"Health": "Critical"}}


def run_json(site, command, code=0):
    return json.loads(site.run(command, "site", "--json", code=code).stdout)


def apply(site, code=0):
    return site.run("apply", "site", "--yes", "--time-scale", 1000, code=code)


def planned(site):
    return {c["field"]: (c["from"], c["to"]) for c in run_json(site, "plan")["changes"]}


def obstacle(site):
    return "".join(one["reason"] for one in run_json(site, "plan")["leftAlone"])


def notices(site):
    return json.dumps(run_json(site, "plan")["notices"])


def rack(site, **groups):
    """One device for each group. A tray is the GB300 capture's, so it sits in its slot."""
    slots = [*range(1, 9), *range(18, 28)]
    model = {"compute": {"count": 18, "slots": slots, "gpusPerTray": 4, "builder": "nvidia-gb200"}}
    model |= {name: {"count": 1} for name in groups if name != "compute"}
    spec = {"model": "one", **groups}
    if "compute" in groups:
        spec["overrides"] = {
            "r1-c[01-17]": {"lifecycle": "planned"},
            "r1-c18": {"bmc": groups["compute"]["bmc"]},
        }
        groups["compute"]["bmc"] = "127.0.9.[1-18]:1"
    if "dpus" in groups:
        model["dpus"]["count"] = 18
        spec["overrides"]["r1-d18"] = {"bmc": groups["dpus"]["bmc"]}
        groups["dpus"]["bmc"] = "127.0.10.[1-18]:1"
    site.others += [document("RackModel", "one", model), document("Rack", "r1", spec)]
    return spec


def put(tree, uri, body):
    tree.bodies[key_of(uri)] = json.dumps({"@odata.id": uri, **body}).encode()


def edit_supplies(tree, capture, changes, which=range(6)):
    members = tree.get(SUPPLIES[capture])["Members"]
    for index in which:
        members[index] |= changes
    tree.edit(SUPPLIES[capture], {"Members": members})


def outputs(on):
    return {"PowerState": on, "Oem": {"deltaenergysystems": {"Power": on}}}


@contextmanager
def shelf(site, capture, **spec):
    """The captures were trimmed, so the task list and Delta's actions are added."""
    with serve(capture) as tree:
        put(tree, f"{V1}/TaskService/Tasks", {"Members": []})
        if "delta" in capture:
            names = ("PowerShelf.TurnOnPSUs", "PowerShelf.TurnOffPSUs")
            actions = {f"#{name}": {"target": f"{DELTA_ACTIONS}/{name}"} for name in names}
            member = {"EquipmentType": "PowerShelf"}
            member["Oem"] = {"deltaenergysystems": {"Actions": actions}}
            put(tree, f"{V1}/PowerEquipment/PowerShelves", {"Members": [member]})

        def switch(method, path, _):
            if method == "POST" and "/Actions/" in path:
                edit_supplies(tree, capture, outputs("Off" not in path))

        tree.intercept = switch
        tree.spec = rack(site, powerShelves={"bmc": tree.url, **spec})["powerShelves"]
        yield tree


@contextmanager
def cooling_unit(site, switchable=False, **spec):
    with serve("dmtf-cooling-unit") as tree:

        def set_mode(_, path, body):
            if path == SET_MODE:
                tree.edit(CDU, {"Status": {"State": json.loads(body)["Mode"]}})

        if switchable:
            tree.edit(CDU, {"Actions": {"#CoolingUnit.SetMode": {"target": SET_MODE}}})
            tree.intercept = set_mode
        site.others.append(document("CoolingUnit", "cdu1", {"bmc": tree.url, **spec}))
        yield tree


@contextmanager
def gb300(site, **spec):
    with serve(GB300) as tree:
        tree.spec = rack(site, compute={"bmc": tree.url, **spec})
        yield tree


@pytest.mark.parametrize(
    ("capture", "model", "watts", "first"),
    [
        ("powershelf-delta", "AHE50V660A33KWR", (1749, 1674, 33024), ("FW_PSU_1", "01050105")),
        ("powershelf-liteon", "PF-1333-7RB", (4252, 3928, 33000), ("FW_PSU_0", "0x1 / 0x1")),
    ],
)
def test_a_captured_shelf_is_on_and_whole(site, capture, model, watts, first):
    with shelf(site, capture, power="On") as tree:
        [found] = run_json(site, "discover")["devices"]
        text = site.run("discover", "site").stdout
        site.run("plan", "site", "--detailed-exitcode")
    assert (found["model"], found["power"], found["notices"]) == (model, "On", [])
    assert found["readings"] == {
        **dict(zip(("drawWatts", "loadWatts", "capacityWatts"), watts, strict=True)),
        "fittedSupplies": 6,
        "workingSupplies": 6,
    }
    assert (len(found["firmware"]), min(found["firmware"].items())) == (6, first)
    assert f"6 of 6    {watts[0]} W" in text
    assert tree.writes == []


@pytest.mark.parametrize(
    ("capture", "writes"),
    [
        (
            "powershelf-delta",
            [(f"{DELTA_ACTIONS}/PowerShelf.Turn{to}PSUs", {}) for to in ("Off", "On")],
        ),
        (
            "powershelf-liteon",
            [
                (f"{V1}/Chassis/powershelf/Actions/Chassis.{to}", {f"{to}Type": to})
                for to in ("ForceOff", "On")
            ],
        ),
    ],
)
def test_a_shelf_is_switched_by_its_makers_action(site, capture, writes):
    with shelf(site, capture) as tree:
        for before, after in (("On", "Off"), ("Off", "On")):
            tree.spec["power"] = after
            assert planned(site) == {"power": (before, after)}
            apply(site)
            assert planned(site) == {}
    assert [write[1:] for write in tree.writes] == writes


def test_4_a_shelf_that_ignores_its_action_fails(site):
    with shelf(site, "powershelf-liteon", power="Off") as tree:
        tree.intercept = lambda *_: None
        assert "did not take in 3 tries: it is still On" in apply(site, code=1).stdout
    assert len(tree.writes) == 3


def test_a_shelf_with_no_action_to_switch_it_is_sent_nothing(site):
    with shelf(site, "powershelf-delta", power="Off") as tree:
        put(tree, f"{V1}/PowerEquipment/PowerShelves", {"Members": []})
        assert "no action that switches it" in apply(site, code=1).stdout
    assert tree.writes == []


@pytest.mark.parametrize(
    ("capture", "label"), [("powershelf-delta", "PSU Bay 3"), ("powershelf-liteon", "PSU 2")]
)
def test_a_shelf_names_its_lost_supplies_and_blocks_only_without_any(site, capture, label):
    with shelf(site, capture, power="On") as tree:
        edit_supplies(tree, capture, FAILED, [2])
        assert f"5 of its 6 supplies work: replace {label} " in notices(site)
        assert f"replace {label}" in site.run("discover", "site").stdout
        assert "to spare" not in notices(site)
        edit_supplies(tree, capture, FAILED, range(5))
        assert "no supply to spare" in notices(site)
        assert obstacle(site) == ""
        edit_supplies(tree, capture, {"PowerCapacityWatts": 1000}, [5])
        assert "overloaded" in obstacle(site)
        edit_supplies(tree, capture, FAILED)
        assert "none of its supplies works" in obstacle(site)
        tree.spec["power"] = "Off"
        assert obstacle(site) == ""


def test_a_supply_without_input_is_not_to_be_replaced(site):
    with shelf(site, "powershelf-delta") as tree:
        edit_supplies(tree, "powershelf-delta", FAILED | {"LineInputStatus": "LossOfInput"}, [0])
        edit_supplies(tree, "powershelf-delta", {"Status": {"State": "Absent"}}, [1])
        [notice] = run_json(site, "discover")["devices"][0]["notices"]
    assert notice == (
        "4 of its 5 supplies work: check the feed of PSU Bay 1, which has no usable input; "
        "fit a supply in PSU Bay 2, which is empty"
    )


def test_dmtfs_cooling_unit_runs_on_one_of_its_pumps(site):
    with cooling_unit(site, power="On", minimumFlow=42, maximumSupplyCelsius=30) as tree:
        [found] = run_json(site, "discover")["devices"]
        assert "42 L/min" in site.run("discover", "site").stdout
        assert (planned(site), obstacle(site)) == ({}, "")
    assert (found["vendor"], found["serial"], found["power"]) == ("Contoso", "29347ZT536", "On")
    assert (found["firmware"], found["leak"]) == ({"CDU": "3.2.0"}, None)
    assert found["readings"] == {
        "flowLitersPerMinute": 42,
        "supplyCelsius": 30,
        "heatRemovedWatts": 25310,
        "fittedPumps": 2,
        "workingPumps": 1,
    }
    assert found["notices"] == ["1 of its 2 pumps works: replace pump 2"]
    assert tree.writes == []


WET = {"LeakDetectorGroups": [{"Detectors": [{"DeviceName": "Pan", "DetectorState": "Warning"}]}]}


@pytest.mark.parametrize(
    ("spec", "edit", "reason"),
    [
        ({"minimumFlow": 42.5}, None, "its flow is 42 L/min, under the minimum of 42.5"),
        ({"maximumSupplyCelsius": 29}, None, "coolant at 30 C, over the maximum of 29"),
        ({"minimumFlow": 1}, (LOOP, {"FlowLitersPerMinute": None}), "shows no flow"),
        ({}, (LOOP, {"FlowLitersPerMinute": {"Reading": 0}}), "no coolant flows"),
        ({}, (f"{CDU}/Pumps/1", FAILED), "none of its pumps works"),
        ({}, (f"{CDU}/LeakDetection", WET), "leak detector Pan reads Warning"),
        ({"power": "Off"}, None, "no CoolingUnit.SetMode"),
    ],
)
def test_what_blocks_a_cooling_unit(site, spec, edit, reason):
    with cooling_unit(site, **spec) as tree:
        if edit:
            tree.edit(*edit)
        assert reason in obstacle(site)


@pytest.mark.parametrize(("minimum", "code"), [(40, 0), (100, 1)])
def test_4_a_cooling_unit_is_held_to_its_limits_once_it_is_on(site, minimum, code):
    with cooling_unit(site, True, power="On", minimumFlow=minimum) as tree:
        tree.edit(CDU, {"Status": {"State": "Disabled"}})
        assert obstacle(site) == ""
        result = apply(site, code=code)
    assert tree.writes == [("POST", SET_MODE, {"Mode": "Enabled"})]
    assert ("after it was switched on, its flow is 42" in result.stdout) == bool(code)


def test_gpus_are_capped_and_the_leak_policy_is_set(site):
    with gb300(site, gpuPowerCap=1200, powerOffOnLeak=True) as tree:
        tree.edit(GPUS[0], {"PowerLimitWatts": {"SetPoint": 1200}})
        assert planned(site) == {
            "gpuPowerCap": ("1200, 1400", "1200"),
            "powerOffOnLeak": ("false", "true"),
        }
        assert run_json(site, "plan")["visits"] == []
        apply(site)
        assert planned(site) == {}
    assert [write[1:] for write in tree.writes] == [
        (
            f"{V1}/Chassis/Chassis_0/Oem/Nvidia/Policies/LeakDetectionPolicy",
            {"PolicyEnabled": True},
        ),
        *((gpu, {"PowerLimitWatts": {"SetPoint": 1200}}) for gpu in GPUS[1:]),
    ]


@pytest.mark.parametrize(("watts", "reason"), [(1401, "at most 1400 W"), (199, "at least 200 W")])
def test_a_cap_is_held_to_the_gpus_own_range(site, watts, reason):
    with gb300(site, gpuPowerCap=watts) as tree:
        assert reason in apply(site, code=2).stdout
    assert tree.writes == []


def test_a_cap_waits_for_every_gpu_and_for_a_host_that_is_on(site):
    with gb300(site, gpuPowerCap=1200) as tree:
        tree.edit(GPUS[3], {"PowerLimitWatts": None})
        assert "it shows the cap of 3 GPUs" in apply(site, code=1).stdout
        tree.edit(f"{V1}/Systems/System_0", {"PowerState": "Off"})
        assert planned(site) == {}
        assert "GPU power cap waits" in notices(site)
    assert tree.writes == []


def test_a_tray_that_declares_no_limits_is_asked_for_none(site):
    with gb300(site, power="On") as tree:
        site.run("plan", "site")
    assert not [path for _, path in tree.requests if "Polic" in path or "Processors" in path]


def test_a_switch_tray_is_switched_and_its_leaks_are_seen(site):
    with serve("nvswitch-tray-nvidia") as tree:
        rack(site, switches={"bmc": tree.url, "power": "On", "powerOffOnLeak": True})
        assert "no leak detection policy" in notices(site)
        tree.edit(f"{V1}/Systems/System_0", {"PowerState": "Off"})
        tree.edit(f"{SWITCH_DETECTORS}/leakage4", {"DetectorState": "Critical"})
        assert run_json(site, "discover")["devices"][0]["leak"] == "leakage4 reads Critical"
        assert "leakage4 reads Critical" in apply(site, code=2).stdout
        assert tree.writes == []
        tree.edit(f"{SWITCH_DETECTORS}/leakage4", {"DetectorState": "OK"})
        site.run("release", "site", "r1-s01")
        apply(site)
    assert [body for *_, body in tree.writes] == [{"ResetType": "On"}]


def test_a_leak_shows_even_if_the_rest_cannot_be_read(site):
    with serve("gb200-compute-nvidia") as tree:
        site.server("s1", tree.url)
        tree.intercept = lambda _, path, __: (500, {}, b"") if "Systems" in path else None
        [found] = run_json(site, "discover", code=1)["devices"]
    assert found["leak"] == "Chassis_0_LeakDetector_1_ColdPlate reads Critical"
    assert not found["reachable"]


def test_a_broken_detector_blocks_and_is_no_leak(site):
    detector = f"{V1}/Chassis/Chassis_0/ThermalSubsystem/LeakDetection/LeakDetectors"
    with gb300(site) as tree:
        tree.edit(f"{detector}/Chassis_0_LeakDetector_0_Manifold", {"DetectorState": "Unavailable"})
        assert "reads Unavailable" in obstacle(site)
        assert run_json(site, "discover")["devices"][0]["leak"] is None


@pytest.mark.parametrize("serial", ["HA258S046822", "ha258s046822", "S964512X5913271"])
def test_either_of_a_trays_serials_may_be_declared(site, serial):
    with gb300(site) as tree:
        tree.spec["overrides"]["r1-c18"]["serial"] = serial
        assert obstacle(site) == ""


def test_3_a_tray_with_another_serial_is_blocked_until_it_is_accepted(site):
    with gb300(site, powerOffOnLeak=True) as tree:
        overrides = tree.spec["overrides"]
        overrides["r1-c18"]["serial"] = "OLD123"
        blocked = apply(site, code=2).stdout
        for words in ("HA258S046822", "OLD123", "looks replaced", "rackform accept site r1-c18"):
            assert words in blocked
        overrides["r1-c03"] = {"serial": "HA258S046822"}
        assert "declared for r1-c03, so the two look miscabled or swapped" in obstacle(site)
        assert tree.writes == []
        del overrides["r1-c03"]
        site.run("accept", "site", "r1-c18")
        assert "the site still names the serial OLD123" in notices(site)
        apply(site)
        assert len(tree.writes) == 1
        tree.edit(f"{V1}/Chassis/PDB_0", {"SerialNumber": "THIRD"})
        assert "has changed from HA258S046822 to THIRD" in obstacle(site)


def test_a_dpus_bmc_is_set_up_and_lists_its_firmware(site):
    with serve(GB300) as tray, serve("bluefield3-dpu") as dpu:
        access = {"ntp": ["ntp1.example.com"]}
        spec = rack(site, compute={"bmc": tray.url}, dpus={"bmc": dpu.url, "bmcAccess": access})
        spec["overrides"]["r1-d18"]["serial"] = "MT2423600ANG"
        found = {device["name"]: device for device in run_json(site, "discover")["devices"]}
        apply(site)
        assert planned(site) == {}
    assert (found["r1-d18"]["role"], found["r1-d18"]["bootStage"]) == ("dpu", "OsIsRunning")
    assert found["r1-d18"]["firmware"]["BMC_Firmware"] == "BF-24.10-10"
    assert [uri for _, uri, _ in dpu.writes] == [f"{V1}/Managers/Bluefield_BMC/NetworkProtocol"]


def test_an_emitted_site_adopts_a_whole_rack(site):
    captures = {
        "compute": GB300,
        "switches": "nvswitch-tray-nvidia",
        "powerShelves": "powershelf-liteon",
        "dpus": "bluefield3-dpu",
    }
    with ExitStack() as stack:
        stack.enter_context(cooling_unit(site, minimumFlow=40.5, serial="29347ZT536"))
        groups = {
            key: {"bmc": stack.enter_context(serve(one)).url} for key, one in captures.items()
        }
        spec = rack(site, **groups)
        spec["cooling"] = ["cdu1"]
        spec["powerShelves"]["minimum"] = 1
        spec["overrides"]["r1-d18"]["serial"] = "MT2423600ANG"
        site.run("discover", "site", "--emit-site", "adopted/site.yaml")
        adopted = site.folder.parent / "adopted"
        (adopted / "model.yaml").write_text(json.dumps(site.others[1]))
        site.run("plan", "adopted", "--detailed-exitcode")
    text = (adopted / "site.yaml").read_text()
    for line in ('cooling: ["cdu1"]', "minimumFlow: 40.5", "minimum: 1", 'serial: "MT2423600ANG"'):
        assert line in text
    assert text.count('power: "On"') == 4


def test_an_ami_bmc_gets_its_first_password_at_account_2_with_if_match(site):
    demand = {"error": {"@Message.ExtendedInfo": [{"MessageId": "Base.1.PasswordChangeRequired"}]}}

    def until_the_password_is_set(method, path, body):
        if tree.writes or method == "PATCH" or path == f"{V1}/":
            return None
        if method == "GET":
            return 403, {}, json.dumps(demand).encode()
        return (401, {}, b"") if method == "POST" and b"0penBmc" not in body else None

    site.bmc["factoryPassword"] = {"env": "FACTORY"}
    with serve("ami-dgx-h100") as tree:
        tree.intercept = until_the_password_is_set
        site.server("s1", tree.url)
        apply(site)
    assert [write[:2] for write in tree.writes] == [("PATCH", f"{V1}/AccountService/Accounts/2")]
    assert tree.preconditions == ["*"]


def test_a_host_that_stays_in_its_firmware_times_out_with_its_stage(site):
    stuck = {"BootProgress": {"LastState": "MemoryInitializationStarted"}}
    with gb300(site, bios={"SR_IOVSupport": "Enabled"}) as tree:
        tree.edit(f"{V1}/Systems/System_0", stuck)
        assert "last boot stage is MemoryInitializationStarted" in apply(site, code=1).stdout
    assert [body for *_, body in tree.writes].count({"ResetType": "On"}) == 1

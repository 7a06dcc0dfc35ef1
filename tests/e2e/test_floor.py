"""Power, leaks, retry, the punch list and a replaced tray, judged by the simulator's record."""

import csv
import io
import json
import os
import pty
import re
import shlex
import shutil

import pytest
from capture_server import serve
from harness import document, wait_for
from node_images import declare_image
from whole_site import Shape

FLOOR_COMMANDS = [
    "power on", "power off", "power cycle", "bmc reset", "locate", "console", "retry", "logs",
]  # fmt: skip
DETECTOR = (
    "/redfish/v1/Chassis/Chassis_0/ThermalSubsystem/LeakDetection/LeakDetectors/"
    "Chassis_0_LeakDetector_1_ColdPlate"
)


def floor(site, command, *words, faults=(), **options):
    flags = [word for fault in faults for word in ("--sim-fault", fault)]
    return site.run(*command.split(), "site", *words, "--sim", *flags, **options)


def whole_rack(site, **compute):
    """Two trays, a switch tray and two shelves, of which it needs one, and a cooling unit."""
    model = {
        "compute": {"count": 2, "slots": [1, 2], "gpusPerTray": 4, "builder": "nvidia-gb200"},
        "switches": {"count": 1},
        "powerShelves": {"count": 2},
    }
    rack = {
        "model": "small",
        "cooling": ["cdu1"],
        "compute": {"bmc": "127.90.1.[1-2]", "power": "On", **compute},
        "switches": {"bmc": "127.90.2.1", "power": "On"},
        "powerShelves": {"bmc": "127.90.3.[1-2]", "power": "On", "minimum": 1},
    }
    site.others = [
        document("RackModel", "small", model),
        document("Rack", "r1", rack),
        document("CoolingUnit", "cdu1", {"bmc": "127.90.4.1", "power": "On"}),
    ]
    site.apply()
    return site


def switched(site, since):
    """The kinds of device that were written to, in order, as in "c s p"."""
    kinds = [event["device"][3] for event in site.events("write")[since:]]
    return " ".join(kind for at, kind in enumerate(kinds) if kinds[at - 1 : at] != [kind])


def powers(site, **options):
    devices = site.json("discover", "--allow-unreachable", **options)["devices"]
    return {device["name"]: device["power"] for device in devices}


def punch_list(site):
    text = site.sim("status", "--format", "csv").stdout
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("command", FLOOR_COMMANDS)
def test_help_has_an_example(site, command):
    assert f"Example:\n  rackform {command} my-site" in site.run(*command.split(), "--help").stdout


def test_11_a_manual_power_off_outranks_the_site(site):
    site.racks(trays=2, power="On").apply()
    site.sim("hold", "r1-c02", "--reason", "reseating a cable")
    floor(site, "power off", "r1", "--yes", "--reason", "ticket 4711")
    assert "ticket 4711" in site.apply(code=2).stdout
    assert [one["next"] for one in site.statuses().values()] == [
        "rackform power on site r1-c01 --sim",
        "rackform release site r1-c02 --sim",
    ]
    assert powers(site) == {"r1-c01": "Off", "r1-c02": "Off"}

    floor(site, "power on", "r1", "--yes")
    assert powers(site) == {"r1-c01": "On", "r1-c02": "On"}
    statuses = site.statuses()
    assert statuses["r1-c01"]["phase"] == "pending"
    assert "reseating a cable" in statuses["r1-c02"]["reason"]
    site.sim("release", "r1-c02")
    site.assert_converged()


def test_a_released_tray_that_is_off_is_not_shown_as_converged(site):
    site.racks(power="On").apply()
    floor(site, "power off", "r1", "--yes")
    site.sim("release", "r1")
    assert site.statuses()["r1-c01"]["phase"] == "pending"


@pytest.mark.parametrize("command", ["power off", "power cycle", "bmc reset"])
def test_it_asks_first(site, command):
    site.racks(power="On").apply()
    writes = site.events("write")
    refused = floor(site, command, "r1", code=1)
    assert "r1-c01" in refused.stdout
    assert "no terminal" in refused.stderr
    for answer, code in ((b"no\n", 1), (b"yes\n", 0)):
        assert (site.events("write"), site.statuses()["r1-c01"]["phase"]) == (writes, "converged")
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        asking = site.start(*command.split(), "site", "r1", "--sim", stdin=terminal)
        assert "Type yes" in asking.communicate()[1]
        assert asking.returncode == code
        os.close(keyboard)
        os.close(terminal)
    assert site.events("write") != writes


def test_a_whole_rack_goes_down_and_comes_up_in_order(site):
    whole_rack(site)
    mark = len(site.events("write"))
    for supply in ("r1-p*", "cdu1"):
        assert "r1-c[01-02]" in floor(site, "power off", supply, "--yes", code=1).stderr
    assert switched(site, mark) == ""

    shown = floor(site, "power off", "r1,cdu1", "--yes").stdout
    assert "takes all power" in shown
    assert switched(site, mark) == "c s p 1"
    assert punch_list(site) == []

    mark = len(site.events("write"))
    assert "cdu1" in floor(site, "power on", "r1", "--yes", code=2).stdout
    floor(site, "power on", "r1,cdu1", "--yes")
    assert switched(site, mark) in ("1 p s c", "1 p c")  # A switch may start by itself.
    assert set(powers(site).values()) == {"On"}
    site.assert_converged()


def test_a_rack_is_cycled_without_its_shelves_unless_aux_is_given(site):
    whole_rack(site)
    mark = len(site.events("write"))
    floor(site, "power cycle", "r1", "--yes")
    assert switched(site, mark) == "c s c"
    mark = len(site.events("write"))
    lines = floor(site, "power cycle", "r1", "--aux", "--yes", "--json").stdout.splitlines()
    assert json.loads(lines[0])["unpowered"] == ["r1-c01", "r1-c02", "r1-s01"]
    assert switched(site, mark) in ("c s p s c", "c s p c")
    site.assert_converged()


def delivered(site, **options):
    """A tray with its DPU and an image to install, a switch tray with NVOS, and two shelves."""
    site.deliver("nvidia-gb200", Shape(trays=1, switches=1, shelves=2))
    site.apply("--allow-erase", "r001", **options)
    return site


def test_nobody_waits_out_an_install_on_a_switch_that_is_off(site):
    delivered(site)
    floor(site, "power off", "r001-s01", "--yes")
    for command in ("bmc reset", "power off"):
        done = floor(site, command, "r001", "--yes")
        assert "cannot tell" not in done.stdout + done.stderr


def test_a_cycle_passes_over_trays_that_are_dead_flashing_or_off(site):
    site.racks(trays=4, power="On").apply()
    floor(site, "power off", "r1-c03", "--yes")
    before = site.tally("r1-c04")
    writes = len(site.events("write"))
    faults = ["dead:r1-c01", "foreign-update:r1-c02"]
    shown = floor(site, "power cycle", "r1", "--yes", faults=faults, code=1).stdout
    assert "it is flashing" in shown
    assert "it is off, and stays off" in shown
    assert {event["device"] for event in site.events("write")[writes:]} == {"r1-c04"}
    floor(site, "power cycle", "r1-c04", "--aux", "--yes")
    assert site.tally("r1-c04") - before == {"power-off": 2, "aux-cycle": 1, "power-on": 2}
    assert site.events("violation") == []


def test_a_cycle_does_not_stop_a_tray_that_it_could_not_start(site):
    site.racks(trays=2, power="On").apply()
    refused = floor(site, "power cycle", "r1-c02", "--yes", faults=["wrong-slot:r1-c02"], code=2)
    assert "sits in slot" in refused.stdout
    assert site.tally()["power-off"] == 0


def test_a_stateless_node_comes_back_from_a_cycle_with_its_image(site):
    declare_image(site.racks(power="On"), stateless=True)
    site.apply()
    floor(site, "power cycle", "r1", "--aux", "--yes")
    assert site.tally()["aux-cycle"] == 1
    site.assert_converged()


def test_11_a_leak_sets_a_hold_and_the_policy_powers_it_off(site):
    site.racks(trays=3, power="On").apply()
    site.overrides = {"r1-c01": {"powerOffOnLeak": True}}
    leaks = {"faults": ["leak:r1-c0[1-2]"]}
    writes = site.events("write")
    assert "leak" in site.sim("plan", **leaks).stdout
    assert site.events("write") == writes
    assert site.statuses()["r1-c01"]["phase"] == "blocked"

    shown = site.apply(code=2, **leaks).stdout
    assert "Powered off at once  r1-c01" in shown
    assert "rackform power off site r1-c02 --sim --leak" in shown
    assert "mended\n    next: rackform release" in site.sim("status").stdout
    assert [row["name"] for row in punch_list(site)] == ["r1-c01", "r1-c02"]
    site.apply(code=2)  # The detectors have dried.
    floor(site, "power on", "r1-c01", "--yes", code=2)
    assert powers(site) == {"r1-c01": "Off", "r1-c02": "On", "r1-c03": "On"}
    site.sim("release", "r1")
    site.apply()
    site.assert_converged()


@pytest.mark.parametrize("by", ["apply", "operator"])
def test_11_a_leaks_power_off_overrides_a_hold_a_lease_and_a_flash(site, by):
    """On a captured tray, since the simulator takes no new fault while an apply runs."""
    site.racks(power="Off")
    with serve("gb200-compute-nvidia") as tree:
        site.compute["bmc"] = tree.url
        tree.edit(DETECTOR, {"DetectorState": "OK"})
        # The host ignores the shutdown, so the first apply keeps its lease for minutes.
        tree.intercept = lambda method, path, body: (204, {}, b"") if b"Graceful" in body else None
        first = site.start("apply", "site", "--yes")
        try:
            wait_for(lambda: any(path.endswith(".Reset") for _, path in tree.requests), "a write")
            tree.edit("/redfish/v1/UpdateService", {"Status": {"State": "Updating"}})
            site.run("hold", "site", "r1-c01")
            off = ("power", "off", "site", "r1", "--yes", "--force")
            assert "another apply" in site.run(*off, code=2).stdout
            assert "no leak" in site.run(*off, "--leak", code=1).stderr
            assert tree.writes == []

            tree.edit(DETECTOR, {"DetectorState": "Critical"})
            if by == "apply":
                site.compute["powerOffOnLeak"] = True
                site.run("apply", "site", "--yes", code=2)
            else:
                site.run(*off, "--leak")
            assert [body for _, _, body in tree.writes] == [{"ResetType": "ForceOff"}]
        finally:
            first.kill()
            first.communicate()
    assert "it shows a leak" in site.run("status", "site").stdout


def test_11_a_leak_that_a_step_meets_is_powered_off_within_the_run(site):
    site.racks(power="On", powerOffOnLeak=True)
    site.bmc["ntp"] = ["ntp1.example.com"]
    with serve("gb200-compute-nvidia") as tree:
        site.compute["bmc"] = tree.url
        tree.edit(DETECTOR, {"DetectorState": "OK"})

        def leak_once_planned(method, path, body):
            if method == "DELETE":  # The plan logs out.
                tree.edit(DETECTOR, {"DetectorState": "Critical"})

        tree.intercept = leak_once_planned
        shown = site.run("apply", "site", "--yes", "--json", code=2).stdout
        assert [body for _, _, body in tree.writes] == [{"ResetType": "ForceOff"}]
    events = [json.loads(line) for line in shown.splitlines()]
    # The run reports it; what follows the run finds nothing left to do.
    assert [e["devices"] for e in events if e.get("outcome") == "held"] == [["r1-c01"]]
    assert [e["leftOn"] for e in events if e["event"] == "leak"] == [[]]


def next_command(text):
    return shlex.split(re.search(r"next: rackform (.*)", text)[1])


def test_the_command_given_for_a_leaking_cooling_unit_stops_it(site):
    shown = whole_rack(site).apply(faults=["leak:cdu1"], code=2).stdout
    site.run(*next_command(shown), "--yes", "--sim-fault", "leak:cdu1")
    on = [name for name, power in powers(site).items() if power == "On"]
    assert on == ["r1-p01", "r1-p02"]


def test_11_a_saved_plan_looks_for_leaks_again(site):
    site.racks(power="On").apply()
    site.compute["powerOffOnLeak"] = True
    site.sim("plan", "--out", "saved")
    site.run("apply", "saved", "--yes", "--sim", "--sim-fault", "leak:r1-c01", code=2)
    assert powers(site) == {"r1-c01": "Off"}


def test_bmc_reset_waits_for_the_bmc_and_never_cuts_a_flash(site):
    site.racks(trays=2, power="On").apply()
    writes = len(site.events("write"))
    floor(site, "bmc reset", "r1", "--yes", faults=["foreign-update:r1-c02"], code=2)
    assert [event["device"] for event in site.events("write")[writes:]] == ["r1-c01"]
    assert powers(site)["r1-c01"] == "On"
    assert site.events("violation") == []


def test_locate_tells_the_place_even_of_a_dead_or_held_tray(site):
    site.racks(trays=2, power="On").apply()
    site.sim("hold", "r1-c01")
    writes = len(site.events("write"))
    found = site.json("locate", "r1", faults=["dead:r1-c02"], code=1)["devices"]
    assert [(one["rack"], one["slot"], one["lit"]) for one in found] == [
        ("r1", 1, True),
        ("r1", 2, None),
    ]
    assert all(one["serial"] for one in found)
    assert site.json("locate", "r1-c01", "--off")["devices"][0]["lit"] is False
    assert len(site.events("write")) == writes + 2


def test_a_device_without_a_light_does_not_fail_locate(site):
    assert re.search(r"r1-s01 .* has none", whole_rack(site).sim("locate", "r1").stdout)


def test_retry_takes_only_what_was_given_up_on(site):
    site.racks(trays=3, power="On").apply(faults=["dead:r1-c0[1-2]"], code=1)
    site.sim("hold", "r1-c02")
    site.bmc["ntp"] = ["ntp1.example.com"]
    writes = len(site.events("write"))
    assert "no terminal" in site.sim("retry", code=1).stderr
    assert "r1-c02: held" in site.sim("retry", "--yes").stdout
    assert {event["device"] for event in site.events("write")[writes:]} == {"r1-c01"}
    assert "None of these" in site.sim("retry", "--yes").stdout


def test_retry_never_spends_more_than_the_login_budget(site):
    wrong = {"faults": ["wrong-password:r1-c01"], "code": 1}
    site.racks().apply(**wrong)
    for _ in range(3):
        site.sim("retry", "--yes", **wrong)
    assert len(site.events("login-failed")) <= 3


def test_the_punch_list_says_what_to_do_with_ones_hands(site):
    site.racks(trays=6, power="On").apply()
    site.overrides = {"r1-c01": {"bmcMac": "02:00:00:00:00:01"}}
    faults = ["dead:r1-c01", "wrong-slot:r1-c02", "swapped-tray:r1-c03", "leak:r1-c04"]
    site.sim("plan", faults=faults, code=1)
    site.sim("quarantine", "r1-c05", "--reason", '=HYPERLINK("x"),;@y')
    rows = punch_list(site)
    assert list(rows[0])[:5] == ["rack", "slot", "serial", "port", "what to do"]
    assert [(row["slot"], row["port"], row["what to do"][:14]) for row in rows] == [
        ("4", "", "Find the leak:"),
        ("1", "bmc", "Check the mana"),
        ("2", "bmc", "The tray is in"),
        ("3", "", "Compare its la"),
        ("5", "", rows[4]["what to do"][:14]),
    ]
    assert all(row["rack"] == "r1" and row["serial"] for row in rows)
    assert rows[1]["mac"] == "02:00:00:00:00:01"
    assert rows[4]["reason"] == "'=HYPERLINK(\"x\"),;'@y"
    assert len(site.json("status")["punchList"]) == 5
    assert "r1-c04: Find the leak" in site.sim("status").stdout


def test_the_punch_list_names_a_failed_supply_until_it_is_replaced(site):
    whole_rack(site).sim("plan", faults=["psu-failed:r1-p02"])
    [row] = punch_list(site)
    assert (row["name"], row["what to do"].split()[0]) == ("r1-p02", "Replace")
    site.sim("plan")
    assert punch_list(site) == []


def test_a_failed_install_stays_on_the_punch_list_without_consent_to_erase(site):
    never = {"faults": ["never-boots:r1-c01"]}
    declare_image(site.racks(power="On"))
    site.apply("--allow-erase", "r1", code=1, **never)
    [row] = punch_list(site)
    assert "consent" in site.sim("plan", **never).stdout
    assert punch_list(site) == [row]
    shown = site.sim("retry", "--yes", code=2, **never).stdout
    assert punch_list(site) == [row]
    assert next_command(shown)[0] == "retry"
    site.run(*next_command(shown), "--yes")
    site.assert_converged()


def burned_in(site, **compute):
    site.racks(trays=2, power="On", host="127.90.5.[1-2]", **compute)
    site.others.append(document("BurnIn", "burn-in", {"suite": "quick", "minimumTrays": 1}))
    return site


def test_11_a_leak_under_load_powers_the_tray_off(site):
    burned_in(site, powerOffOnLeak=True).apply(faults=["leak-under-load:r1-c01"], code=2)
    assert powers(site) == {"r1-c01": "Off", "r1-c02": "On"}
    history = [step["summary"] for step in site.json("explain", "r1-c01")["history"]]
    assert "power off for a leak" in history


def test_the_report_accepts_no_tray_that_leaks_or_looks_replaced(site):
    def accepted():
        return site.json("report")["totals"]["traysAccepted"]

    burned_in(site).apply()
    for fault in ("replaced-tray:r1-c01", "leak:r1-c01"):
        site.sim("plan", faults=[fault], code=None)
        assert accepted() == 1
        site.assert_converged()
        assert accepted() == 2
    floor(site, "power off", "r1-c01", "--leak", "--yes", faults=["leak:r1-c01"])
    assert accepted() == 1
    site.sim("release", "r1-c01")
    site.apply()
    assert accepted() == 2


def test_the_punch_list_names_the_part_that_burn_in_blames(site):
    burned_in(site).apply(faults=["dead-nvlink:r1-c01"], code=2)
    [row] = punch_list(site)
    assert "NVLink connectors" in row["what to do"]


def test_accepting_a_rack_keeps_the_quarantine_of_a_tray_that_is_the_same(site):
    burned_in(site).apply(faults=["xid:r1-c01"], code=2)
    assert [one["quarantined"] for one in site.json("accept", "r1")["accepted"]] == [True, False]
    site.apply(code=2)  # The fault does not show this time.
    assert site.statuses()["r1-c01"]["phase"] == "quarantined"


def test_a_quarantined_tray_that_was_reset_to_the_factory_stays_quarantined(site, tmp_path):
    burned_in(site).apply(faults=["xid:r1-c01"], code=2)
    [devices] = tmp_path.rglob("sim/devices")
    shutil.rmtree(devices)
    site.sim("accept", "r1")
    assert "r1-c[01-02]: set the BMC password" in site.apply(code=2).stderr
    assert site.statuses()["r1-c01"]["phase"] == "quarantined"


def test_accept_does_not_renew_the_login_budget(site):
    wrong = {"faults": ["wrong-password:r1-c01"], "code": 1}
    site.racks().apply(**wrong)
    for _ in range(3):
        site.sim("accept", "r1")
        site.apply(**wrong)
    assert len(site.events("login-failed")) <= 3


def test_a_replaced_tray_goes_from_its_factory_password_to_accepted(site):
    site.overrides = {"r1-c01": {"serial": "1234567890123"}}
    burned_in(site).apply(faults=["xid:r1-c01"], code=2)
    [row] = punch_list(site)
    assert row["what to do"].startswith("Replace the GPU")
    assert row["serial"] == "1234567890123"
    site.sim("hold", "r1-c01", "--reason", "swapping it")

    new = {"faults": ["replaced-tray:r1-c01"]}
    writes = site.events("write", device="r1-c01")
    assert "rackform accept site r1-c01" in site.apply(code=1, **new).stdout
    assert site.events("write", device="r1-c01") == writes
    said = site.sim("accept", "r1-c01").stdout
    assert "still quarantined" in said
    assert "still held" in said
    site.sim("release", "r1-c01")
    site.apply(**new)
    assert site.statuses()["r1-c01"]["phase"] == "accepted"
    assert site.json("explain", "r1-c01")["pinned"]["serial"] != row["serial"]
    assert punch_list(site) == []
    site.assert_converged(**new)


def test_accept_keeps_expecting_a_serial_that_was_declared_for_the_new_unit(site):
    site.overrides = {"r1-c01": {"serial": "OLD1"}}
    site.racks(power="On").apply()
    site.overrides = {"r1-c01": {"serial": "NEW2"}}
    assert site.json("accept", "r1-c01")["accepted"][0]["inPlaceOf"] is None
    wrong = {"faults": ["swapped-tray:r1-c01"]}
    assert "the site declares NEW2" in site.apply(code=2, **wrong).stdout
    assert site.json("accept", "r1-c01")["accepted"][0]["inPlaceOf"] == "NEW2"
    site.assert_converged(**wrong)


def test_accept_covers_a_trays_dpus_and_gives_the_consent_that_its_image_needs(site):
    said = delivered(site).sim("accept", "r001-c01").stdout
    plan = shlex.split(said.splitlines()[-1])[1:]
    new = ["replaced-tray:r001-c01", "replaced-tray:r001-d01"]
    site.run("apply", *plan[1:], "--yes", *(f"--sim-fault={fault}" for fault in new))
    site.assert_converged(faults=new)

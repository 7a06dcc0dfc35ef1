"""The traps of real BMCs, one at a time."""

import json

import pytest
from harness import GB200_BUNDLES

SURVIVED = [
    "paged", "bad-expand", "no-expand", "stray-401", "busy", "needs-etag", "reset-connections",
    "lost-reply", "lost-task", "ignores-shutdown", "baseboard-first", "tasks-unreadable",
    "power-conflict",
]  # fmt: skip


@pytest.mark.parametrize("fault", SURVIVED)
@pytest.mark.parametrize(("builder", "cycles"), [("nvidia-gb200", 1), ("supermicro-gb300", 2)])
def test_a_quirk_costs_no_second_flash_or_cycle(site, fault, builder, cycles):
    site.everything(builder).apply(faults=[f"{fault}:r1-c01"])
    site.assert_converged()
    tally = site.tally()
    assert (tally["flash"], tally["aux-cycle"]) == (len(site.bundles), cycles)


def test_firmware_that_needs_a_second_cycle_gets_one(site):
    site.everything().apply(faults=["second-cycle:r1-c01"])
    site.assert_converged()
    assert (site.tally()["flash"], site.tally()["aux-cycle"]) == (2, 2)


def test_a_reset_waits_out_a_flash_that_it_cannot_rule_out(site):
    site.racks(power="On").apply()
    site.compute["power"] = "Off"
    result = site.apply(faults=["tasks-unreadable:r1-c01"])
    assert "cannot tell whether r1-c01 is flashing" in result.stderr
    assert site.events("power-off")[0]["time"] - site.events("power-on")[0]["time"] >= 15 * 60_000


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("dead", "GET /redfish/v1/"),
        ("hang", "no "),
        ("html", "HTML"),
        ("endless-pages", "does not end"),
        ("huge-body", "is over 4194304 bytes"),
        ("foreign-link", "another host"),
        ("wrong-password", "refused the declared"),
    ],
)
def test_a_broken_bmc_fails_alone(site, fault, cause):
    site.racks(trays=2, power="On")
    if fault != "wrong-password":
        site.past_factory()
    site.overrides = {"r1-c01": {"bmcAccess": {"timeout": "2s"}}}
    result = site.apply(faults=[f"{fault}:r1-c01"], code=1)
    assert "r1-c01: unreachable" in result.stdout
    statuses = site.statuses()
    assert cause in statuses["r1-c01"]["reason"]
    assert statuses["r1-c02"]["phase"] == "converged"
    assert site.events("violation") == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("leak", "Manifold reads Critical"),
        ("wrong-slot", "sits in slot"),
        ("swapped-tray", "serial number has changed"),
        ("foreign-update", "someone else's firmware update"),
    ],
)
@pytest.mark.parametrize("when", ["before the plan", "after the plan"])
def test_a_hazard_blocks_that_tray_with_its_reason(site, fault, cause, when):
    site.racks(trays=2, power="On").firmware(GB200_BUNDLES).past_factory()
    writes = site.events("write", device="r1-c01")
    site.sim("plan", "--out", "saved")
    source = "site" if when == "before the plan" else "saved"
    result = site.run("apply", source, "--yes", "--sim", "--sim-fault", f"{fault}:r1-c01", code=2)
    assert cause in result.stdout
    assert site.events("write", device="r1-c01") == writes
    statuses = site.statuses()
    phase = "held" if fault == "leak" else "blocked"
    assert (statuses["r1-c01"]["phase"], statuses["r1-c02"]["phase"]) == (phase, "converged")
    assert statuses["r1-c01"]["next"].startswith("rackform ")


def test_a_leak_blocks_a_factory_tray_once_it_can_be_read(site):
    run = site.racks(power="On").apply("--json", faults=["leak:r1-c01"], code=2)
    events = [json.loads(line) for line in run.stdout.splitlines()]
    assert [e["devices"] for e in events if e.get("outcome") == "held"] == [["r1-c01"]]
    assert site.tally() == {}
    assert "it shows a leak" in site.statuses()["r1-c01"]["reason"]


@pytest.mark.parametrize(("fault", "code"), [("swapped-tray", 2), ("new-certificate", 1)])
def test_another_unit_is_trusted_only_after_accept(site, fault, code):
    site.racks(power="On").past_factory()
    faults = [f"{fault}:r1-c01"]
    assert "next: rackform accept site r1-c01 --sim" in site.apply(faults=faults, code=code).stdout
    assert site.tally() == {}
    site.sim("accept", "r1-c01")
    site.apply(faults=faults)
    site.assert_converged(faults=faults)


def test_no_password_goes_to_a_changed_certificate(site):
    site.racks().apply()
    logins = site.events("login", "login-failed")
    site.sim("plan", faults=["new-certificate:r1-c01"], code=1)
    assert site.events("login", "login-failed") == logins


def test_a_background_copy_that_never_ends_blocks_the_flash(site):
    site.racks(power="On").firmware(GB200_BUNDLES)
    assert "background copy" in site.apply(faults=["copy-stuck:r1-c01"], code=2).stdout
    assert site.tally()["flash"] == 0

"""Cumulus switches and the hosts' rail ports, on the simulator."""

import json
import os
import shutil
import signal
from contextlib import contextmanager

import pytest
import yaml
from harness import BUILD, ROOT, SANITIZED, document

LEAF = "leaf-01-01"
SPINES = ["spine-01", "spine-02"]
SWITCHES = ("--target", "role=fabric-switch")


def declare(site, **more):
    """One leaf with two trays, and two spines. Returns the `ethernet` section."""
    site.racks(1, 2, power="On", host="10.21.{rack}.[1-2]")
    ethernet = {
        "switches": {LEAF: "10.30.0.1", "spine-[01-02]": "10.30.1.[1-2]"},
        "access": {"password": {"env": "PW"}},
        "vrfs": {"blue": {"vni": 10001, "members": "r1"}},
    }
    spec = {"type": "spectrum-x", "switch": "sn5600", "capacity": 1, "rails": 1}
    site.others.append(document("Fabric", "rails", spec | {"ethernet": ethernet} | more))
    return ethernet


def in_use(site):
    """Switches that carry traffic, and a change for all of them."""
    ethernet = declare(site)
    site.apply(*SWITCHES)
    for name in (LEAF, *SPINES):
        with someone_edits(site, name) as state:
            state["reloadedAt"] = 0  # So long ago that BGP is up.
    ethernet["mtu"] = 9100
    return ethernet


def state_file(site, name):
    (file,) = (site.folder / ".rackform").rglob(f"{name}/cumulus.json")
    return file


def switch(site, name):
    return json.loads(state_file(site, name).read_text())


@contextmanager
def someone_edits(site, name):
    state = switch(site, name)
    yield state
    state_file(site, name).write_text(json.dumps(state))


def mtu_of(site, name):
    return switch(site, name)["applied"]["interface"]["swp1s0"]["link"]["mtu"]


def assert_settled(site):
    for name in (LEAF, *SPINES):
        assert {one["state"] for one in switch(site, name)["revisions"].values()} == {"applied"}
    assert site.events("violation") == []


def spine_turns(site):
    """What happened to the spines after their first configuration."""
    events = site.events("revision-applied", "revision-confirmed")
    return [(one["event"], one["device"]) for one in events if one["device"] in SPINES][4:]


def assert_one_spine_at_a_time(site):
    turns = spine_turns(site)
    assert [event for event, _ in turns] == ["revision-applied", "revision-confirmed"] * 2
    assert turns[0][1] == turns[1][1] != turns[2][1] == turns[3][1]


def test_one_apply_configures_both_dialects_and_the_hosts(site):
    declare(site)
    old = {"faults": ["old-cumulus:spine-02"]}
    assert {LEAF, "r1-c01"} <= {one["device"] for one in site.json("plan", **old)["changes"]}
    found = {one["name"]: one for one in site.json("discover", *SWITCHES, **old)["devices"]}
    assert found["spine-02"]["firmware"] == {"cumulus-linux": "5.14.0"}
    assert site.events("write") == []

    site.apply(**old)
    leaf, spine = switch(site, LEAF), switch(site, "spine-02")
    assert leaf["startup"] == leaf["applied"]
    assert leaf["applied"]["interface"]["swp1s1"]["ipv4"] == {"address": {"172.16.0.3/31": {}}}
    assert spine["applied"]["qos"] == {"roce": {"enable": "on", "mode": "lossless"}}
    ran = [one["path"] for one in site.events("write", device="r1-c02") if one["method"] == "SSH"]
    assert "systemctl enable rackform-rails.service" in ran
    assert site.statuses()[LEAF]["phase"] == "converged"
    assert "172.16.0.2/31" in site.sim("explain", "r1-c02").stdout
    assert "BGP is down" not in site.sim("plan", "--detailed-exitcode", **old).stdout
    assert_settled(site)


def test_a_hosts_rails_share_its_visit_and_outlast_the_reboot(site):
    ethernet = declare(site)
    site.apply()
    ethernet["mtu"] = 4200
    site.compute["bios"] = {"EmbeddedUefiShell": "Disabled"}
    site.apply()
    assert site.tally("r1-c01") == {"power-on": 2, "power-off": 1}
    site.compute["bios"] = {"EmbeddedUefiShell": "Enabled"}
    site.apply()
    site.assert_converged()


def test_a_change_rolls_through_the_spines_one_at_a_time(site):
    in_use(site)["rollout"] = {"spines": 2}
    (change,) = site.json("plan", "--target", "spine-01")["changes"]
    assert change["field"].endswith(".link.mtu") and (change["from"], change["to"]) == (
        "9216",
        "9100",
    )
    site.apply(*SWITCHES)
    assert_one_spine_at_a_time(site)
    assert_settled(site)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("revision-refused", "refused the revision"), ("revision-cuts-access", "rolled the revision")],
)
def test_a_failed_revision_leaves_the_switch_as_it_was_and_stops_the_rollout(site, fault, cause):
    in_use(site)
    before = {name: switch(site, name) for name in SPINES}
    site.apply("--target", "tier=spine", faults=[f"{fault}:tier=spine"], code=None)
    failed, stopped = (site.statuses()[name]["reason"] for name in SPINES)
    assert cause in failed and "as it was, and nothing is pending" in failed
    assert "the rollout stopped because spine-01 failed" in stopped
    assert switch(site, "spine-02") == before["spine-02"]
    for key in ("applied", "startup", "revisions"):
        assert switch(site, "spine-01")[key] == before["spine-01"][key]


def test_the_last_spine_that_is_up_is_left_alone(site):
    in_use(site)
    site.apply("--target", "tier=spine", faults=["dead:spine-02"], code=1)
    assert "too few others" in site.statuses()["spine-01"]["reason"]
    assert mtu_of(site, "spine-01") == 9216


def test_someone_elses_revision_is_not_answered(site):
    in_use(site)
    with someone_edits(site, LEAF) as state:
        state["revisions"]["77"] = {"state": "confirm", "due": 2**50}
    with someone_edits(site, "spine-01") as state:
        state["revisions"]["78"] = {"state": "pending"}
    assert "someone else's revision 77" in site.apply(*SWITCHES, code=2).stdout
    assert (mtu_of(site, LEAF), switch(site, LEAF)["revisions"]["77"]["state"]) == (9216, "confirm")
    assert mtu_of(site, "spine-01") == 9100
    assert switch(site, "spine-01")["revisions"]["78"]["state"] == "pending"


def test_a_saved_plan_passes_over_a_switch_that_has_moved_on(site):
    in_use(site)
    site.sim("plan", "--target", LEAF, "--out", "saved")
    with someone_edits(site, LEAF) as state:
        state["applied"]["interface"]["swp1s0"]["link"]["mtu"] = 1500
    assert "changed since the plan" in site.run("apply", "saved", "--sim", "--yes", code=2).stdout
    assert mtu_of(site, LEAF) == 1500


def test_a_held_switch_is_left_alone_and_an_unsaved_one_is_saved(site):
    ethernet = in_use(site)
    site.sim("hold", LEAF, "--reason", "optics")
    site.apply("--target", LEAF, code=2)
    assert mtu_of(site, LEAF) == 9216
    del ethernet["mtu"]
    with someone_edits(site, "spine-01") as state:
        state["startup"] = {}
    site.apply("--target", "spine-01")
    assert switch(site, "spine-01")["startup"] == switch(site, "spine-01")["applied"]
    assert spine_turns(site) == []


def kill_at(site, point, *words):
    """Whether the apply was killed at that write to its journal."""
    env = {
        "LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "RACKFORM_KILL_AT": str(point),
    }
    code = site.run("apply", *words, "--sim", "--yes", code=None, env=env).returncode
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.parametrize("saved", [False, True])
def test_the_next_apply_goes_on_from_a_kill(site, saved):
    in_use(site)
    back = snapshot(site)
    stride = int(os.environ.get("RACKFORM_KILL_STRIDE", 19 if SANITIZED else 9))
    for point in range(1 + saved, 1000, stride):
        back()
        words = ("saved",) if saved else ("site", "--target", "tier=spine")
        if saved:
            site.sim("plan", "--target", "tier=spine", "--out", "saved")
        if not kill_at(site, point, *words):
            break
        print("killed at", point)
        again = site.run("apply", *words, "--sim", "--yes", code=None)
        assert again.returncode == 0 or "already been applied" in again.stderr, again.stdout
        assert_one_spine_at_a_time(site)
        for name in SPINES:
            state = switch(site, name)
            assert state["startup"] == state["applied"] and mtu_of(site, name) == 9100
        assert site.events("violation", "revision-rolled-back") == []
    assert point > 30, "the run was never killed"


def kill_once_applied(site):
    """Leaves the leaf with a revision of the plan `saved` that nobody has confirmed."""
    site.sim("plan", "--target", LEAF, "--out", "saved")
    back = snapshot(site)
    point = 6
    while len(site.events("revision-applied", device=LEAF)) == 1:
        back()
        point += 2
        assert kill_at(site, point, "saved")


def test_a_change_after_which_bgp_stays_down_is_not_confirmed(site):
    in_use(site)
    kill_once_applied(site)
    fault = ("--sim-fault", f"dead-link:{LEAF}/swp33s0")
    said = site.run("apply", "saved", "--sim", "--yes", *fault, code=1).stdout
    assert "BGP has not come back on swp33s0" in said
    assert mtu_of(site, LEAF) == 9216
    assert_settled(site)


@pytest.mark.parametrize("words", [("saved",), ("site", "--target", LEAF)])
def test_a_revision_that_ran_out_while_nobody_watched_is_made_again(site, words):
    in_use(site)
    kill_once_applied(site)
    with someone_edits(site, LEAF) as state:
        state["revisions"]["2"]["due"] = 0
    site.run("apply", *words, "--sim", "--yes")
    assert len(site.events("revision-rolled-back")) == 1 and mtu_of(site, LEAF) == 9100
    assert_settled(site)


def snapshot(site):
    """Returns what puts the state and the simulator back as they are now."""
    kept = site.folder.parent / "kept"
    shutil.copytree(site.folder / ".rackform", kept)

    def back():
        site.reset()
        shutil.copytree(kept, site.folder / ".rackform")

    return back


def paths_in(tree, path=()):
    """Each leaf's keys, with * for those that name a thing."""
    named = {"interface", "vrf", "neighbor", "peer-group", "vni", "vlan", "address"}
    if not isinstance(tree, dict) or not tree:
        return {path}
    star = bool(path) and path[-1] in named
    return {one for key in tree for one in paths_in(tree[key], (*path, "*" if star else key))}


def test_the_older_dialect_has_the_keys_of_nvidias_own_file(site):
    sample = ROOT.parent / "shared/data/fabric/nvue/dpu-evpn-startup.yaml"
    if not sample.exists():
        pytest.skip(f"needs {sample}")
    ethernet = declare(site, type="ethernet", hostPorts=["ens1"], prefix="")
    del ethernet["vrfs"]
    ethernet["vlans"] = {"web": {"id": 10, "members": "r1-c02"}}
    site.run("render", "site", "--out", "out")
    (file,) = (site.folder.parent / "out").rglob(f"{LEAF}/startup-5.14.yaml")
    ours = yaml.safe_load(file.read_text())[0]["set"]
    assert ours["evpn"] == {"enable": "on"}
    extra = paths_in(ours) - paths_in(yaml.safe_load(sample.read_text())[1]["set"])
    # That file is a DPU's, and sets neither a name nor a link.
    assert {path for path in extra if "link" not in path} == {("system", "hostname")}

"""Partitions and keys through the simulated UFM and OpenSM."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import BUILD, document

KEYS = {"management": {"env": "M_KEY"}, "sm": {"env": "SM_KEY"}, "sa": {"env": "SA_KEY"}}
MANAGERS = {
    "ufm": {"address": "ufm.test", "access": {"password": {"env": "PW"}}},
    "opensm": {"host": "sm.test"},
}
either = pytest.mark.parametrize("manager", MANAGERS)


def declare(site, manager, trays=2, **more):
    """Two racks, each a partition. Returns the `infiniband` section."""
    site.racks(2, trays, power="On", host=f"10.1.{{rack}}.[1-{trays}]")
    section = {
        manager: dict(MANAGERS[manager]),
        "defaultMembership": "limited",
        "partitions": {
            "blue": {"pkey": "0x101", "members": "r1"},
            "red": {"pkey": "0x102", "members": "r2"},
        },
        **more,
    }
    spec = {"type": "infiniband", "switch": "qm9700", "capacity": 2, "infiniband": section}
    site.others.append(document("Fabric", "ib", spec))
    return section


def manager_folder(site):
    return site.folder / ".rackform" / site.record_folder / "fabric/ib-sm"


def members(site):
    """The ports of each key, as the manager has them in effect."""
    folder = manager_folder(site)
    if (folder / "pkeys.json").exists():
        listed = json.loads((folder / "pkeys.json").read_text())
        found = {key: {one["guid"] for one in it["guids"]} for key, it in listed.items()}
    else:
        found, loaded = {}, folder / "partitions.loaded"
        for line in loaded.read_text().splitlines() if loaded.exists() else []:
            if line.endswith(":"):
                ports = found.setdefault(line.split("=")[1].split(",")[0], set())
            elif line.startswith("  0x"):
                ports.add(line[4:20])
    return {key: ports for key, ports in found.items() if ports}


def sizes(site):
    return {key: len(ports) for key, ports in members(site).items()}


def sockets(folder, names):
    return [name for name in names if (Path(folder) / name).is_socket()]


def changes(plan):
    return {(one["device"], one["field"], one["from"], one["to"]) for one in plan["changes"]}


@either
def test_an_empty_site_takes_one_apply_and_a_move_says_whom_it_cuts_off(site, manager):
    section = declare(site, manager, keys=KEYS)
    section["partitions"]["spare"] = {"pkey": "0x103", "members": []}
    assert "r1-c[01-02]: infiniband.partition ? -> blue (0x101)" in site.sim("plan").stdout
    assert site.events("write", "sm-reload", device="ib-sm") == []
    site.apply()
    before = members(site)
    assert sizes(site) == {"0x101": 8, "0x102": 8}
    site.assert_converged()

    section["partitions"]["blue"]["members"] = "r1-c01"
    section["partitions"]["red"]["members"] = ["r2", "r1-c02"]
    plan = site.json("plan")
    assert changes(plan) == {("r1-c02", "infiniband.partition", "blue (0x101)", "red (0x102)")}
    assert [visit["devices"] for visit in plan["visits"]] == [["r1-c02"]]
    assert "cuts it off from the other hosts of blue" in plan["notices"][0]["text"]

    site.sim("hold", "--target", "ib-sm")
    assert "would change ib-sm, which is held" in site.apply(code=2).stdout
    assert members(site) == before
    site.sim("release", "--target", "ib-sm")
    site.apply()
    assert sizes(site) == {"0x101": 4, "0x102": 12}
    assert before["0x101"] - members(site)["0x101"] < members(site)["0x102"]
    site.assert_converged()

    del section["partitions"]["red"]
    site.assert_converged()
    section["partitions"]["spare"]["members"] = "r2-c01"  # It must not be in both.
    section["partitions"]["blue"]["members"] = []
    site.apply()
    assert sizes(site) == {"0x102": 8, "0x103": 4}
    site.assert_converged()


@either
def test_a_dead_tray_keeps_its_place_and_a_replaced_one_gives_it_up(site, manager):
    declare(site, manager)
    site.apply(faults=["dead:r1-c01"], code=None)
    assert sizes(site) == {"0x101": 4, "0x102": 8}
    if manager == "opensm":
        assert "ALL=limited" in (manager_folder(site) / "partitions.loaded").read_text()
    site.apply()
    before = members(site)
    assert len(before["0x101"]) == 8
    site.apply(faults=["dead:r1-c01"], code=None)
    assert members(site) == before

    replaced = {"faults": ["replaced-tray:r1-c01"]}
    site.sim("accept", "--target", "r1-c01")
    site.apply(**replaced)
    assert sizes(site) == {"0x101": 8, "0x102": 8}
    assert len(members(site)["0x101"] & before["0x101"]) == 4
    site.assert_converged(**replaced)


def test_a_target_changes_its_own_hosts_and_nothing_fabric_wide(site):
    section = declare(site, "opensm")
    theirs = "# Storage's own.\nstore=0x55,defmember=full : 0x77, 0x78 ; # mind this\n"
    theirs += "Default=0x7fff : ALL=full ;\n"
    file = manager_folder(site) / "root/etc/opensm/partitions.conf"
    file.parent.mkdir(parents=True)
    file.write_text(theirs)
    site.apply("--target", "r1")
    assert file.read_text().startswith(theirs)
    assert sizes(site) == {"0x101": 8}
    assert "any host can reach it until" in site.sim("plan", "--target", "r1").stdout
    section["partitions"]["blue"]["members"] = "r1-c01"
    site.apply("--target", "r1")
    section["partitions"]["blue"]["members"] = "r1"
    said = site.apply("--target", "ib-sm", code=2).stdout
    assert "would cut off r1-c02, which is up and has yet to join blue" in said
    assert file.read_text().startswith(theirs)
    site.apply()
    assert file.read_text().startswith(theirs[: theirs.index("Default")])
    assert "ALL=limited" in file.read_text()

    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert "line 3 has a carriage return" in site.sim("plan").stdout
    del section["partitions"], section["defaultMembership"]
    section["keys"] = KEYS  # Their reload would read that file too.
    assert "line 3 has a carriage return" in site.sim("plan").stdout


@either
def test_keys_that_do_not_reach_the_ports_fail_the_apply(site, manager):
    declare(site, manager, trays=1)
    said = site.apply(faults=["pkeys-wont-stick:ib-sm"], code=1).stdout
    if manager == "ufm":
        assert "did not take in 3 tries" in said
    else:
        assert "holds [0xffff], without 0x10" in said and "the previous file is back" in said
        file = manager_folder(site) / "root/etc/opensm/partitions.conf"
        assert file.read_text() == "Default=0x7fff,ipoib : ALL=full, SELF=full ;\n"
    site.apply()
    site.assert_converged()


def test_hosts_are_in_their_partition_before_a_job_crosses_racks(site):
    section = declare(site, "opensm")
    section["partitions"] = {"all": {"pkey": "0x101", "members": "r[1-2]"}}
    site.model["gpu"] = "gb200"
    site.others.append(document("BurnIn", "own", {"suite": "quick", "minimumTrays": 2}))
    site.apply()
    phases = {name: device["phase"] for name, device in site.statuses().items()}
    assert phases.pop("ib-sm") == "converged"
    assert set(phases.values()) == {"accepted"}
    site.assert_converged()


def test_ufm_that_is_down_holds_up_nothing_else(site):
    declare(site, "ufm", trays=1)
    site.apply()
    site.compute["bios"] = {"EmbeddedUefiShell": "Disabled"}
    plan = site.json("plan", faults=["dead:ib-sm"], code=1)
    assert plan["unreachable"] == ["ib-sm"]
    assert {one["field"] for one in plan["changes"]} == {"bios.EmbeddedUefiShell"}
    assert not any(one["blocked"] for one in plan["changes"])


def test_ufm_is_told_apart_from_what_its_api_cannot_set(site):
    section = declare(site, "ufm", trays=1, keys=KEYS)
    del section["defaultMembership"]
    section["ufm"] = {"address": site.url(200), "token": {"env": "TOKEN"}}
    site.env |= {"TOKEN": "t0ken-9", "M_KEY": "0x5EED00000000000A", "SM_KEY": "0x5eed00000000000b"}
    site.env["SA_KEY"] = "0xfeedfacecafe"
    with site.served():
        section["defaultMembership"] = "limited"
        site.compute.pop("host")
        done = site.live("plan", "--target", "ib-sm", "--detailed-exitcode", code=2)
        assert "set default_membership = limited in gv.cfg" in done.stdout
        assert "does not have the declared sa_key," in done.stdout
        unusable = site.live("plan", "--target", "ib-sm", code=1, env={"SA_KEY": "hunter2"})
        assert "must be 0x and up to 16 hex digits" in unusable.stdout
    site.run("render", "site", "--out", "rendered")
    kept = [*(site.folder / ".rackform").glob("*.*"), *site.folder.parent.glob("rendered/**/*.*")]
    everything = b"".join(file.read_bytes() for file in kept).decode(errors="replace")
    assert "sa_key {env: SA_KEY}" in everything
    everything += done.stdout + done.stderr + unusable.stdout + unusable.stderr
    for secret in ("5eed0000", "feedface", "t0ken", "hunter2"):
        assert secret not in everything.lower()


@either
def test_5_the_next_apply_goes_on_from_any_kill(site, manager):
    section = declare(site, manager, trays=1)
    site.apply()
    preload = {
        "LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    blue, red = section["partitions"].values()
    blue["members"], red["members"] = "r2", "r1"
    before = members(site)
    kept = shutil.copytree(site.folder / ".rackform", site.folder.parent / "kept", ignore=sockets)
    for point in range(2, 200, 3):
        site.reset()
        shutil.copytree(kept, site.folder / ".rackform")
        first = site.apply(code=None, env=preload | {"RACKFORM_KILL_AT": str(point)})
        if first.returncode == 0:
            break
        assert first.returncode == -signal.SIGKILL, first.stdout
        assert not members(site).get("0x101", set()) & members(site).get("0x102", set())
        site.apply()
        assert members(site) == {"0x101": before["0x102"], "0x102": before["0x101"]}
    assert point > 8, "the run was never killed"
    site.assert_converged()

"""Node settings and NIC firmware on the simulator."""

import hashlib
import json
import os
import shutil

import pytest
from harness import BUILD, SANITIZED, document

SECRET = "Munge-4c1d9e07"
NICS = {"connectx": {"ConnectX-7*": "28.44.2506"}, "bluefield": {"BlueField-3": "32.44.1600"}}
TRAY = "r1-c01"


def declare(site, trays=1, **spec):
    """Trays that are on already, so that every later boot is one that the settings asked for."""
    site.racks(1, trays, power="On", host=f"10.21.{{rack}}.[1-{trays}]", settings="node")
    site.env["SECRET"] = SECRET
    site.others.append(document("NodeSettings", "node", {}))
    site.apply()
    site.others[-1]["spec"] = spec
    return spec


def everything():
    return {
        "packages": {"nfs-common": "present", "nvidia-imex": "590.44.01-*", "snapd": "absent"},
        "driver": {"package": "nvidia-open", "version": "590.44.01"},
        "kernelArguments": ["iommu.passthrough=0", "nokaslr"],
        "moduleOptions": {"nvidia": {"NVreg_CreateImexChannel0": 1}},
        "sysctls": {"vm.swappiness": 0},
        "files": {"/etc/munge/munge.key": {"secret": {"env": "SECRET"}, "owner": "munge"}},
        "units": {"munge": {"state": "running", "restartOn": ["/etc/munge/munge.key"]}},
        "mounts": {"/scratch": {"source": "files:/scratch", "type": "nfs"}},
        "imexPeers": "rack",
    }


def changes(site):
    return {one["field"]: (one["from"], one["to"]) for one in site.json("plan")["changes"]}


def host_writes(site):
    return [event["path"] for event in site.events("write") if event["method"] == "SSH"]


def test_settings_share_one_reboot_with_a_bios_change(site):
    declare(site, trays=2, **everything())
    site.compute["bios"] = {"EmbeddedUefiShell": "Disabled"}
    planned = changes(site)
    assert planned["driver"] == ("580.173.02", "590.44.01")
    assert planned["kernelArguments.iommu.passthrough"] == ("1", "0")
    assert host_writes(site) == []
    site.apply()
    assert site.tally(TRAY) == {"power-on": 2, "power-off": 1}
    site.assert_converged()


def test_a_quiet_change_is_over_before_a_bios_change_reboots(site):
    declare(site, packages={f"tool{number}": "present" for number in range(20)})
    site.compute["bios"] = {"EmbeddedUefiShell": "Disabled"}
    site.apply()
    assert sum(" install " in write for write in host_writes(site)) == 1
    site.assert_converged()


def test_nic_firmware_and_settings_share_one_aux_cycle(site):
    declare(site, **everything())
    site.firmware(NICS)
    assert changes(site)["firmware.BlueField-3_1"] == ("32.43.1014", "32.44.1600")
    estimate = site.json("plan")["estimatedSeconds"]
    site.apply()
    times = [event["time"] for event in site.events("write") if event["method"] == "SSH"]
    assert (times[-1] - times[0]) / 1000 == pytest.approx(estimate, rel=0.15)
    assert len({burn["adapter"] for burn in site.events("burn")}) == len(site.events("burn")) == 6
    assert site.tally(TRAY) == {"power-on": 2, "power-off": 1, "aux-cycle": 1, "burn": 6}
    site.assert_converged()


def test_a_factory_tray_takes_one_apply(site):
    site.racks(1, 1, power="On", host="10.21.1.1", settings="node").firmware(NICS)
    site.env["SECRET"] = SECRET
    site.others.append(document("NodeSettings", "node", everything()))
    site.apply()
    assert site.tally(TRAY)["aux-cycle"] == 1
    site.assert_converged()


def test_only_what_needs_a_reboot_gets_one(site):
    spec = declare(site, kernelArguments=["iommu.passthrough=1"], sysctls={"vm.swappiness": 0})
    assert changes(site)["kernelArguments.iommu.passthrough"] == ("1, until a boot", "1")
    site.apply()
    assert "update-grub" in host_writes(site)
    assert site.tally()["power-off"] == 0

    spec["kernelArguments"].append("nokaslr")
    site.apply()
    spec["kernelArguments"].remove("nokaslr")
    assert changes(site) == {"kernelArguments.nokaslr": ("set", "removed")}
    site.apply()
    assert site.tally()["power-off"] == 2
    site.assert_converged()


def test_drift_is_mended_and_restarts_only_the_unit_that_reads_the_file(site):
    spec = declare(
        site,
        files={"/etc/a.conf": {"content": "1"}},
        units={"a": {"state": "running", "restartOn": ["/etc/a.conf"]}, "b": {"state": "running"}},
    )
    site.apply()
    stored = site.folder / ".rackform/sim/devices/hosts" / f"{TRAY}.json"
    state = json.loads(stored.read_text())
    state["system"]["files"]["/etc/a.conf"]["sha256"] = hashlib.sha256(b"2").hexdigest()
    state["system"]["units"]["b.service"]["active"] = False
    stored.write_text(json.dumps(state))
    assert changes(site) == {
        "files./etc/a.conf": ("other content", "1 byte, 0644 root:root"),
        "units.a.service": ("enabled, active", "running, restarted"),
        "units.b.service": ("enabled, inactive", "running"),
    }
    site.apply()
    assert [event["unit"] for event in site.events("unit-restart")] == ["a.service"]
    site.assert_converged()

    spec.clear()
    site.assert_converged()


def test_5_what_is_written_and_not_active_needs_only_its_activation(site):
    declare(site, **everything())
    site.firmware(NICS)
    assert (
        "Burning FS4 image failed" in site.apply(faults=[f"nic-flash-fails:{TRAY}"], code=1).stderr
    )
    assert site.tally()["power-off"] == 0
    assert "driver needs only a reboot" in site.sim("plan").stdout
    site.apply()
    assert host_writes(site).count("update-grub") == 1
    assert site.tally(TRAY) == {"power-on": 2, "power-off": 1, "aux-cycle": 1, "burn": 6}
    site.assert_converged()


def test_a_failed_package_stops_its_node_alone_and_reboots_nothing(site):
    declare(site, trays=2, **everything())
    failed = site.apply(faults=[f"package-fails:{TRAY}"], code=1)
    assert "apt-get exited with code 100: E: Sub-process" in failed.stdout + failed.stderr
    assert [site.tally(tray)["power-off"] for tray in (TRAY, "r1-c02")] == [0, 1]
    assert {one["device"] for one in site.json("plan")["changes"]} == {TRAY}


def test_only_settings_that_need_a_reboot_have_a_canary(site):
    spec = declare(site, trays=3, sysctls={"vm.swappiness": 0})
    assert "canary" not in site.sim("plan").stdout
    spec["kernelArguments"] = ["nokaslr"]
    assert "canary: r1-c01" in site.sim("plan").stdout
    site.apply("--target", "r1-c0[1-2]")
    boots = site.events("power-off", "power-on")[-4:]
    assert [event["device"] for event in boots] == ["r1-c01", "r1-c01", "r1-c02", "r1-c02"]
    assert "canary" not in site.sim("plan").stdout


def test_settings_that_fail_stop_at_the_failure_limit(site):
    declare(site, trays=3, driver={"package": "nvidia-open", "version": "590.44.01"})
    site.rollout = {"failureLimit": 2}
    site.apply(faults=["package-fails:r1-c0[1-2]"], code=1)
    assert "failure limit" in site.statuses()["r1-c03"]["reason"]
    assert site.events("power-off") == []


def test_a_bundle_for_another_model_blocks_the_tray(site):
    declare(site)
    site.firmware({"connectx": {"ConnectX-8*": "40.46.1006"}})
    blocked = site.apply(code=2)
    assert "the connectx bundle is for ConnectX-8*" in blocked.stdout + blocked.stderr
    assert host_writes(site) == []


def test_8_a_secret_file_reaches_only_its_host(site):
    site.racks(1, 1, power="On", host="127.99.1.1:2222", settings="node")
    site.env["SECRET"] = SECRET
    site.compute["sshAccess"] = {"key": {"file": ".rackform/served/login-key"}}
    site.others.append(document("NodeSettings", "node", everything()))
    with site.served():
        site.live("apply", "--yes")
        site.env["SECRET"] = SECRET + "-new"
        runs = [site.live("plan", "--out", "site/.rackform/plan.json")]
        runs.append(site.run("apply", "site/.rackform/plan.json", "--yes", "--time-scale", 200))
    assert "{env: SECRET}" in runs[0].stdout
    assert [event["unit"] for event in site.events("unit-restart")] == ["munge.service"]
    kept = [path for path in (site.folder / ".rackform").rglob("*") if path.is_file()]
    seen = b"".join(path.read_bytes() for path in kept if path.name != f"{TRAY}.json")
    seen += "".join(run.stdout + run.stderr for run in runs).encode()
    for value in (SECRET, SECRET + "-new"):
        assert value.encode() not in seen
        assert hashlib.sha256(value.encode()).hexdigest()[:12].encode() not in seen


def test_a_stateless_node_gets_its_settings_with_each_boot(site):
    artifact = {"file": "absent", "sha256": "1" * 64}
    image = {"architecture": "arm64", "stateless": True}
    image |= dict.fromkeys(("ipxe", "kernel", "initrd"), artifact)
    spec = everything()
    spec["files"]["/etc/munge/munge.key"] = {"content": "no secret", "owner": "munge"}
    site.others += [
        document("NodeImage", "diskless", image),
        document("NodeSettings", "node", spec),
        document("Network", "net", {"bootServer": {"address": "10.21.0.2"}}),
    ]
    site.racks(1, 1, power="On", host="10.21.1.1", image="diskless", settings="node")
    site.compute["sshAccess"] = {"key": {"env": "KEY"}}
    site.overrides[TRAY] = {"hostMac": "02:00:00:00:01:01"}
    site.apply()
    assert site.tally()["power-on"] == 1
    site.assert_converged()

    spec["moduleOptions"]["nvidia"]["NVreg_CreateImexChannel0"] = 0
    spec["kernelArguments"].remove("nokaslr")
    site.apply()
    assert site.tally()["power-on"] == 2
    assert host_writes(site) == []
    site.assert_converged()


def test_burn_in_is_due_again_after_a_change_of_settings(site):
    spec = declare(site, trays=2, sysctls={"vm.swappiness": 0})
    site.model["gpu"] = "gb200"
    site.others.append(document("BurnIn", "own", {"suite": "quick", "minimumTrays": 1}))
    site.apply()
    assert site.statuses()[TRAY]["phase"] == "accepted"
    tested = len(site.events("job-start"))
    spec["sysctls"]["vm.swappiness"] = 10
    site.apply()
    assert len(site.events("job-start")) == 2 * tested > 0


def test_5_no_kill_repeats_a_burn_an_installation_or_the_aux_cycle(site):
    declare(site, **everything())
    site.firmware({"bluefield": NICS["bluefield"]})
    state, before = site.folder / ".rackform", site.folder.parent / "before"
    shutil.copytree(state, before, ignore=shutil.ignore_patterns("*.sock"))
    preload = {
        "LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    point, left_off = 1, False
    while True:
        site.reset()
        shutil.copytree(before, state)
        if site.apply(code=None, env=preload | {"RACKFORM_KILL_AT": str(point)}).returncode == 0:
            break
        print("killed at", point)
        left = site.tally(TRAY)
        before_cycle = left["burn"] > 0 and left["aux-cycle"] == 0
        left_off |= before_cycle and left["power-off"] == 1
        # An odd stride falls by turns before a commit and after one.
        point += 3 if before_cycle else 15 if SANITIZED else 7
        site.apply()
        site.assert_converged()
        assert sum(" install " in write for write in host_writes(site)) == 1
        assert site.tally(TRAY) == {"power-on": 2, "power-off": 1, "aux-cycle": 1, "burn": 2}
    assert point > 40, "the run was never killed"
    assert left_off, "no kill fell between the shutdown and the aux cycle"

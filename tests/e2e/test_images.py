"""Images on simulated trays, which really fetch from the boot server and report to it."""

import itertools
import json
import os
import re
import signal
from collections import Counter

import pytest
from harness import BUILD, GB200_BUNDLES, SANITIZED, document
from node_images import artifact, declare_image, fetch, mac_of

CONSENT = ("--allow-erase", "r1")


def counts(site, *kinds):
    return Counter((event["device"], event["event"]) for event in site.events(*kinds))


def forget_state(site):
    for file in (site.folder / ".rackform/sim").glob("state.db*"):
        file.unlink()


def test_6_a_disk_is_erased_only_with_consent_that_names_it(site):
    declare_image(site.racks(1, 2, power="On"))
    refused = site.apply(code=2)
    assert "--allow-erase" in refused.stdout + refused.stderr
    assert site.events("erase", "network-boot") == []

    site.apply("--allow-erase", "r1-c02", code=2)
    assert counts(site, "erase") == {("r1-c02", "erase"): 1}
    site.apply(*CONSENT)
    assert counts(site, "erase") == {("r1-c01", "erase"): 1, ("r1-c02", "erase"): 1}
    site.assert_converged()


def test_an_installed_node_is_reinstalled_only_for_another_iso(site):
    image = declare_image(site.racks(1, 1, power="On"))
    site.apply(*CONSENT)

    site.compute["bootOrder"] = ["http", "disk"]
    image["kernelArguments"] = ["quiet"]
    site.apply(*CONSENT)
    site.compute["power"] = "Off"
    site.apply(*CONSENT)
    site.assert_converged()
    site.compute["power"] = "On"
    site.apply(*CONSENT)
    assert len(site.events("erase")) == 1

    del site.compute["bootOrder"]
    image["install"]["iso"] = artifact(site, "server.iso", b"the next release")
    site.apply(*CONSENT)
    assert [event["hadSystem"] for event in site.events("erase")] == [False, True]
    forget_state(site)
    site.assert_converged()


def test_no_flash_or_aux_cycle_falls_into_an_install(site):
    declare_image(site.racks(1, 1, power="On").firmware(GB200_BUNDLES))
    site.apply(*CONSENT)
    order = [event["event"] for event in site.events("flash", "aux-cycle", "erase", "install")]
    assert order[order.index("erase") + 1] == "install"
    assert "flash" in order
    assert order.count("erase") == 1
    site.assert_converged()


def test_nodes_that_never_come_up_show_their_last_stage_and_the_others_go_on(site):
    declare_image(site.racks(1, 3, power="On"), timeout="30m")
    site.rollout = {"canary": 0}
    site.apply(*CONSENT, faults=["never-boots:r1-c01", "install-fails:r1-c02"], code=1)
    statuses = site.statuses()
    assert re.search("last boot stage.* is PCIResourceConfigStarted", statuses["r1-c01"]["reason"])
    assert "the installer failed: simulated: I/O error" in statuses["r1-c02"]["reason"]
    assert statuses["r1-c03"]["phase"] == "converged"

    site.apply(*CONSENT)
    assert len(site.events("erase", device="r1-c03")) == 1
    site.assert_converged()


def test_a_stateless_node_gets_its_system_and_settings_at_every_boot(site):
    declare_image(
        site.racks(1, 1, power="On", settings="tuned"),
        stateless=True,
        rootfs=artifact(site, "root.squashfs"),
        kernelArguments=["root=live:{rootfs}"],
    )
    settings = {"kernelArguments": ["iommu.passthrough=1"], "sysctls": {"vm.swappiness": 0}}
    site.others.append(document("NodeSettings", "tuned", settings))
    site.apply()
    site.assert_converged()
    assert len(site.events("network-boot")) == 1

    site.compute["bios"] = {"EInj": False}
    site.apply()
    site.assert_converged()
    assert len(site.events("network-boot")) == 2
    site.run("power", "cycle", "site", "r1-c01", "--sim", "--yes")
    site.assert_converged()
    assert len(site.events("network-boot")) == 3
    assert site.events("erase") == []


def test_a_stateless_node_comes_back_from_a_second_aux_cycle(site):
    declare_image(site.racks(1, 1, power="On").firmware(GB200_BUNDLES), stateless=True)
    site.apply(faults=["second-cycle:r1-c01"])
    order = [event["event"] for event in site.events("aux-cycle", "network-boot")]
    assert order[-4:] == ["aux-cycle", "network-boot"] * 2
    site.assert_converged()


def test_6_no_tray_is_erased_in_place_of_the_one_whose_mac_it_has(site):
    declare_image(site.racks(1, 2, power="On"))
    site.rollout = {"canary": 0}
    site.apply(*CONSENT, faults=["wrong-host-mac:r1-c01", "wrong-host-mac:r1-c02"], code=1)
    assert site.events("erase", "network-boot") == []
    for name, other in itertools.permutations(["r1-c01", "r1-c02"]):
        assert re.search(f"{other}'s.* the MACs look swapped", site.statuses()[name]["reason"])

    site.apply(*CONSENT)
    site.assert_converged()


@pytest.mark.parametrize("file", ["ipxe", "kernel", "initrd", "server.iso"])
def test_a_rehearsal_refuses_an_artifact_with_another_digest_and_not_a_missing_one(site, file):
    declare_image(site.racks(1, 1, power="On"))
    (site.folder / file).write_bytes(b"another file")
    for result in (site.sim("plan", *CONSENT, code=1), site.apply(*CONSENT, code=1)):
        assert re.search(f"{file} has the SHA-256 .* not the declared", result.stderr)
    assert site.events("write") == []
    (site.folder / file).unlink()
    site.sim("plan", *CONSENT)


def test_an_apply_leaves_the_port_to_serve_which_answers_its_nodes(site):
    declare_image(site.racks(1, 1, power="On"))
    server = site.start("serve", "site", "--sim", "--json")
    try:
        url = json.loads(server.stdout.readline())["event"].split()[-1]
        site.apply(*CONSENT)
        status, script = fetch(f"{url}/v1/nodes/{mac_of(1)}")
        assert (status, script.splitlines()[-1]) == (200, "exit 1")
    finally:
        server.send_signal(signal.SIGTERM)
        out, err = server.communicate()
    assert server.returncode == 0, err
    assert "reported in" in [json.loads(line)["event"] for line in out.splitlines()]
    site.assert_converged()


SHARDS = 2


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("stateless", [False, True], ids=["install", "stateless"])
def test_5_no_kill_causes_a_second_install_or_boot(site, stateless, shard):
    declare_image(site.racks(1, 1, power="On"), stateless)
    site.apply(*CONSENT)
    undisturbed = counts(site, "erase", "boot")
    preload = {
        "LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    # Each commit is two points, and the state before one is the state after the last.
    for point in itertools.count(2 + 2 * shard, 2 * SHARDS * (7 if SANITIZED else 1)):
        site.reset()
        first = site.apply(*CONSENT, code=None, env=preload | {"RACKFORM_KILL_AT": str(point)})
        if first.returncode == 0:
            break
        print("killed at", point)
        assert first.returncode == -signal.SIGKILL, first.stderr
        site.apply(*CONSENT)
        site.assert_converged()
        assert counts(site, "erase", "boot") == undisturbed
    assert point > 40, "the run was never killed"

"""Promise 5: kill the process before and after every journal write of a bring-up."""

import itertools
import os
import signal

import pytest
from harness import BUILD, SANITIZED
from whole_site import Shape

SHARDS = 3
# Sanitized runs are several times slower, and check memory rather than the promise.
STRIDE = SHARDS * (7 if SANITIZED else 1)


def kill_everywhere(site, shard, prepare, *flags, stride=STRIDE, tally=None):
    """`prepare` returns what to apply, from a state that is reset for each point.

    `tally` returns what must come out the same as without a kill.
    """
    tally = tally or site.tally
    site.run("apply", prepare(), "--sim", "--yes", *flags)
    undisturbed = tally()
    preload = {
        "LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    for point in itertools.count(1 + shard, stride):
        site.reset()
        words = ("apply", prepare(), "--sim", "--yes", *flags)
        first = site.run(*words, code=None, env=preload | {"RACKFORM_KILL_AT": str(point)})
        if first.returncode == 0:
            break
        print("killed at", point)
        assert first.returncode == -signal.SIGKILL, first.stderr
        second = site.run(*words, code=None)
        assert second.returncode == 0 or "already been applied" in second.stderr, second.stdout
        site.assert_converged()
        assert tally() == undisturbed
    assert point > 60, "the run was never killed"


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("builder", ["nvidia-gb200", "supermicro-gb300"])
def test_5_the_next_apply_goes_on_from_any_kill(site, builder, shard):
    site.everything(builder)
    kill_everywhere(site, shard, lambda: "site")


@pytest.mark.parametrize("shard", range(SHARDS))
def test_5_a_saved_plan_goes_on_from_any_kill(site, shard):
    site.everything()
    site.bmc["previousPassword"] = {"env": "NEW"}  # Leaves a single failed login to spare.

    def save():
        site.sim("plan", "--out", "saved")
        return "saved"

    kill_everywhere(site, shard, save)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_5_a_host_of_undeclared_power_is_left_on_after_any_kill(site, shard):
    site.everything()
    compute = site.compute | {"power": None}

    def switch_on():
        site.compute = {"bmc": compute["bmc"], "power": "On"}
        site.apply()
        site.compute = compute
        return "site"

    kill_everywhere(site, shard, switch_on)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_5_a_switch_tray_and_a_shelf_go_on_from_any_kill(site, shard):
    def only_those(specs):
        for kind in ("CoolingUnit", "NodeImage", "NodeSettings"):
            del specs[kind]
        del specs["Network"]["dhcp"], specs["Site"]["bmc"]["ntp"]
        specs["Rack"] = {key: specs["Rack"][key] for key in ("model", "switches", "powerShelves")}

    site.deliver("nvidia-gb200", Shape(1, 1, 1), edit=only_those, kinds=("switch", "power shelf"))
    kill_everywhere(site, shard, lambda: "site")


@pytest.mark.parametrize("shard", range(SHARDS))
def test_5_a_whole_rack_goes_on_from_a_sample_of_kills(site, shard):
    site.deliver("nvidia-gb200", Shape(1, 1, 1))
    stride = int(os.environ.get("RACKFORM_KILL_STRIDE", 201 if SANITIZED else 33))
    kill_everywhere(
        site, shard * stride // SHARDS, lambda: "site", "--allow-erase", "r001", stride=stride
    )

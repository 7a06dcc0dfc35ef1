"""The NVLink controller and partitions of simulated racks, judged by the switches' own state."""

import bisect
import json
import os
import shutil
import signal

import pytest
from harness import BUILD, Site, document, skip_if_sanitized
from whole_site import Shape

TOPOLOGY = "gb200_nvl72r1_c2g4_topology"


class NvlinkSite(Site):
    def with_racks(self, count=1, trays=3, switches=2):
        self.racks(count, trays, power="On", host=f"10.9.{{rack}}.[1-{trays}]")
        self.model["gpu"] = "gb200"
        self.switches = {
            "bmc": f"10.7.{{rack}}.[1-{switches}]",
            "host": f"10.8.{{rack}}.[1-{switches}]",
            "hostAccess": {"password": {"env": "PW"}},
            "power": "On",
        }
        self.switch_count = switches
        self.partitions = {}
        self.nvlink = {"partitions": self.partitions}
        return self

    def write(self):
        if self.written:
            return
        model = {"compute": self.model, "switches": {"count": self.switch_count}}
        rack = {"model": "small", "compute": self.compute, "switches": self.switches}
        kept = self.others, self.rack
        self.others = [
            *self.others,
            document("RackModel", "small", model | {"nvlinkTopology": TOPOLOGY}),
            document("Rack", self.rack, rack),
            document("Fabric", "links", {"type": "nvlink", "nvlink": self.nvlink}),
        ]
        self.rack = None
        super().write()
        self.others, self.rack = kept

    def declare(self, **members):
        self.partitions.clear()
        self.partitions.update({name: {"members": trays} for name, trays in members.items()})

    def state_file(self, switch):
        return self.folder / ".rackform/sim/devices/switches" / switch / "state.json"

    def cluster(self, switch="r1-s01"):
        return json.loads(self.state_file(switch).read_text())["cluster"]

    def sizes(self, switch="r1-s01"):
        """The GPUs of each partition that was made; the default one lists those that it lacks."""
        partitions = self.cluster(switch)["partitions"].values()
        return {one["name"]: len(one["gpus"]) for one in partitions}

    def actions(self):
        return [e["path"] for e in self.events("write") if "/sdn/partition" in e["path"]]

    def reasons(self, good="converged"):
        return {n: one["reason"] for n, one in self.statuses().items() if one["phase"] != good}


@pytest.fixture
def rack(tmp_path):
    return NvlinkSite(tmp_path).with_racks()


def test_one_apply_partitions_new_racks_before_their_burn_in(rack):
    rack.with_racks(2, 4, 1).declare(a="r*-c0[1-2]", b="r1-c0[3-4]")
    rack.others.append(document("BurnIn", "own", {"suite": "quick", "minimumTrays": 4}))
    assert "nvlink.partition ? -> a" in rack.run("plan", "site", "--offline").stdout
    rack.run("render", "site", "--out", rack.folder.parent / "out")
    (rendered,) = (rack.folder.parent / "out").glob("**/r2-s01/partitions.yaml")
    assert 'members: ["r2-c01", "r2-c02"]' in rendered.read_text()
    assert "r[1-2]: accepted, with 4 good trays" in rack.apply().stdout
    assert rack.sizes() == {"a": 8, "b": 8}
    assert rack.sizes("r2-s01") == {"a": 8, "unassigned": 8}
    assert rack.cluster()["topology"] == TOPOLOGY
    assert "LOG_LEVEL" in rack.cluster()["fmConfig"]
    order = [e for e in rack.events("write", "job-start") if e["device"].startswith("r1")]
    first_job = [e["event"] for e in order].index("job-start")
    assert not [e for e in order[first_job:] if "/sdn/" in e.get("path", "")]
    writes = len(rack.events("write"))
    rack.assert_converged()
    assert len(rack.events("write")) == writes


def test_a_whole_rack_with_firmware_takes_one_apply_and_no_extra_restart(tmp_path):
    skip_if_sanitized("a whole rack's bring-up")
    site = NvlinkSite(tmp_path)

    def add_fabric(specs):
        nvlink = {"topology": TOPOLOGY, "partitions": {"a": {"members": "r001-c01"}}}
        specs["Fabric"] = {"type": "nvlink", "nvlink": nvlink}

    site.deliver("nvidia-gb200", Shape(2, 2, 1), edit=add_fabric)
    assert "so it is restarted" not in site.apply("--allow-erase", "r001", "--json").stdout
    assert site.sizes("r001-s01") == {"a": 4, "unassigned": 4}
    assert site.cluster("r001-s02")["enabledAt"] is None
    site.assert_converged()


def test_a_move_disturbs_its_own_tray_and_deleting_yaml_destroys_nothing(rack):
    rack.declare(a="r1-c0[1-2]", b="r1-c03")
    rack.apply()
    rack.declare(a="r1-c01", b="r1-c0[2-3]")
    changes = rack.json("plan")["changes"]
    assert [(c["device"], c["from"], c["to"]) for c in changes] == [("r1-c02", "a", "b")]

    before = len(rack.actions()), rack.tally()
    assert "in use by" in rack.apply(faults=["gpu-busy:r1-c02"], code=2).stdout
    assert len(rack.actions()) == before[0]
    rack.apply(faults=["gpu-busy:r1-c01"])
    assert rack.sizes() == {"a": 4, "b": 8}
    assert (len(rack.actions()), rack.tally()) == (before[0] + 8, before[1])

    rack.declare()
    assert "stays in the NVLink partition 'b'" in rack.sim("plan", "--detailed-exitcode").stdout
    rack.declare(c="r1")
    rack.apply()
    assert rack.sizes() == {"c": 12}
    rack.assert_converged()


def test_a_dead_tray_holds_nothing_up_but_a_held_one_does(rack):
    rack.apply()
    assert rack.sizes() == {"Default Partition": 0}
    rack.declare(a="r1")
    rack.sim("hold", "r1-c03", "--reason", "mine")
    assert "r1-c03 is held" in rack.apply(code=2).stdout
    assert rack.actions() == []
    rack.sim("release", "r1-c03")
    rack.apply(faults=["dead:r1-c03", "dead:r1-s02"], code=1)
    assert rack.sizes() == {"a": 8}
    rack.apply()
    assert rack.sizes() == {"a": 12}
    rack.assert_converged()


def test_a_tray_in_the_wrong_clique_is_named_restarted_once_and_not_burned_in(rack):
    rack.others.append(document("BurnIn", "own", {"suite": "quick", "minimumTrays": 2}))
    rack.apply(faults=["wrong-clique:r1-c02"], code=2)
    assert "its GPUs are in clique 31001" in rack.statuses()["r1-c02"]["reason"]
    assert rack.statuses()["r1-c01"]["phase"] == "accepted"
    assert rack.events("job-start", device="r1-c02") == []
    before = rack.tally()
    assert rack.tally("r1-c02").total() > rack.tally("r1-c01").total()
    assert "nv show sdn partition" in rack.apply(faults=["wrong-clique:r1-c02"], code=2).stdout
    assert rack.tally() == before


def test_a_controller_must_be_configured_and_alone(rack):
    rack.declare(a="r1")
    rack.compute["gpuPowerCap"] = 1000
    rack.apply(faults=["nmx-unconfigured:r1-s01"], code=1)
    reasons = rack.reasons()
    assert "GFM: UNCONFIGURED" in reasons["r1-s01"]
    assert "its controller, on r1-s01, is unconfigured" in reasons["r1-c01"]
    assert rack.actions() == []
    rack.apply()
    rack.nvlink["leaders"] = "r1-s02"
    assert "r1-s01 already runs" in rack.apply(code=2).stdout
    assert "r1-s01 ran this rack's" in rack.apply(faults=["dead:r1-s01"], code=1).stdout
    assert rack.cluster("r1-s02")["enabledAt"] is None
    del rack.nvlink["leaders"]

    rack.nvlink["topology"] = "gb200_nvl36r1_c2g4_topology"
    assert "r1-c[01-03]" in rack.sim("plan").stdout.split("Disturbs")[1]
    # Their GPUs stopped looking long ago, so the trays restart, and get their power cap back.
    assert "so it is restarted" in rack.apply("--json").stdout
    assert rack.cluster()["topology"] == rack.nvlink["topology"]
    rack.assert_converged()


def stop_controller(rack, topology=TOPOLOGY):
    """Someone stops it, and leaves it with this topology."""
    state = json.loads(rack.state_file("r1-s01").read_text())
    cluster = state["cluster"]
    cluster["stopped"], cluster["topology"] = True, topology
    cluster["fmConfig"] = cluster["fmConfig"].replace(TOPOLOGY, topology)
    rack.state_file("r1-s01").write_text(json.dumps(state))


def test_a_stopped_controller_is_not_taken_for_a_new_one(rack):
    rack.apply()
    other = "gb200_nvl36r1_c2g4_topology"
    stop_controller(rack, other)
    assert f"its topology is '{other}'" in rack.apply("--target", "r1-s01", code=2).stdout
    assert rack.cluster()["topology"] == other
    assert "r1-c[01-03]" in rack.sim("plan").stdout.split("Disturbs")[1]


def test_a_stopped_controller_does_not_give_away_the_trays_outside_the_target(rack):
    rack.apply()
    stop_controller(rack)
    rack.declare(a="r1")
    said = rack.apply("--target", "r1-s01", "--target", "r1-c01", code=2).stdout
    assert "r1-c02 is not in this plan" in said
    assert rack.actions() == []


def test_5_a_kill_does_not_earn_a_tray_a_second_restart(rack):
    skip_if_sanitized("many kills")
    rack.with_racks(1, 3, 1).apply()
    before = len(rack.events("power-on", "reboot", device="r1-c02"))
    state, start = rack.folder / ".rackform", rack.folder.parent / "start"
    shutil.copytree(state, start, ignore=shutil.ignore_patterns("*.sock"))
    wrong = {"faults": ["wrong-clique:r1-c02"]}
    env = {"LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so")}
    point = 0
    while len(rack.events("power-on", "reboot", device="r1-c02")) == before:
        shutil.rmtree(state)
        shutil.copytree(start, state)
        point += 4
        rack.apply(**wrong, code=-signal.SIGKILL, env=env | {"RACKFORM_KILL_AT": str(point)})
    assert "clique 31001" in rack.apply(**wrong, code=2).stdout
    assert len(rack.events("power-on", "reboot", device="r1-c02")) == before + 1


@pytest.mark.parametrize("before", [{}, {"a": "r1-c01", "b": "r1-c02"}])
def test_7_a_resumed_plan_looks_again_for_a_job_that_has_begun(rack, before):
    skip_if_sanitized("many kills")
    rack.with_racks(1, 2, 1).declare(**before)
    rack.apply()
    rack.declare(a="r1")
    rack.sim("plan", "--out", "saved")
    made = rack.actions()
    state, start = rack.folder / ".rackform", rack.folder.parent / "start"
    shutil.copytree(state, start, ignore=shutil.ignore_patterns("*.sock"))
    resume = ("apply", "saved", "--sim", "--yes")

    def kill_at(point):
        shutil.rmtree(state)
        shutil.copytree(start, state)
        env = {"LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so")}
        rack.run(*resume, code=None, env=env | {"RACKFORM_KILL_AT": str(point)})
        return rack.actions() != made

    # The last kill before the first write was journalled.
    kill_at(bisect.bisect(range(32), False, lo=1, key=kill_at) - 2)
    assert "in use by" in rack.run(*resume, "--sim-fault", "gpu-busy:r1-c02", code=2).stdout
    assert rack.actions() == made


def test_5_no_kill_leaves_a_gpu_outside_every_partition(rack):
    """RACKFORM_KILL_STRIDE=1 takes every journal write."""
    skip_if_sanitized("many kills")
    rack.with_racks(1, 2, 1).declare(a="r1-c01")
    stride = int(os.environ.get("RACKFORM_KILL_STRIDE", 41))
    preload = {"LD_PRELOAD": str(BUILD / "tests" / "libkill_at_commit.so")}
    state, start = rack.folder / ".rackform", rack.folder.parent / "start"
    kills = 0
    for members, sizes in [("r1-c01", {"a": 4, "unassigned": 4}), ("r1", {"a": 8})]:
        rack.declare(a=members)
        rack.sim("plan")
        shutil.rmtree(start, ignore_errors=True)
        shutil.copytree(state, start, ignore=shutil.ignore_patterns("*.sock"))
        for point in range(stride // 2 + 1, 10_000, stride):
            shutil.rmtree(state)
            shutil.copytree(start, state)
            first = rack.apply(code=None, env=preload | {"RACKFORM_KILL_AT": str(point)})
            if first.returncode == 0:
                break
            print("killed at", point)
            assert first.returncode == -signal.SIGKILL, first.stdout
            kills += 1
            rack.apply()
            assert rack.sizes() == sizes
            assert len(rack.actions()) == (11 if members != "r1" else 20)
            rack.assert_converged()
    assert kills > 5

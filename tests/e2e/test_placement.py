"""`place` and `topology`, and burn-in's use of the same model."""

import json

import pytest
from harness import document, skip_if_sanitized

DEEPSEEK = ("--gpus", 8192, "--tp", 1, "--pp", 4, "--ep", 32)


def cabled(site, racks, trays, **fabric):
    """The fabric has no manager, so no check of its cables comes before burn-in."""
    site.racks(racks, trays, power="On", host=f"10.9.{{rack}}.[1-{trays}]")
    site.model["gpu"] = "gb200"
    spec = {"type": "infiniband", "switch": "qm9700", "capacity": racks, **fabric}
    site.others.append(document("Fabric", "compute", spec))
    return site


def place(site, *words, **options):
    return site.run("place", "site", *words, **options)


def test_deepseek_takes_128_racks_and_is_refused_on_114(site):
    cabled(site, 128, 18)
    placed = json.loads(place(site, *DEEPSEEK, "--json").stdout)
    racks = [node["rack"] for node in placed["nodes"] for _ in range(placed["ranksPerNode"])]
    assert (len(racks), len(set(racks)), placed["dp"]) == (8192, 128, 2048)
    assert all(len(set(racks[first : first + 32])) == 1 for first in range(0, 8192, 32))

    refused = place(site, *DEEPSEEK, "--target", "r[1-114]", code=1)
    assert "lacks 14 racks" in refused.stderr
    assert refused.stdout == ""


def test_quarantined_held_and_inactive_trays_are_left_out_of_every_format(site):
    cabled(site, 2, 4).overrides["r1-c03"] = {"lifecycle": "rma"}
    site.run("quarantine", "site", "r1-c01")
    site.run("hold", "site", "r2-c02")
    job = ("--tp", 8, "--dp", 2)
    text = place(site, *job).stdout
    for line in ("quarantined: r1-c01", "held: r2-c02", "rma: r1-c03", "r1-c[02,04]"):
        assert line in text

    hosts = ["r1-c02", "r1-c04", "r2-c01", "r2-c03"]
    lines = place(site, *job, "--format", "hostfile").stdout.splitlines()
    assert lines == [f"{host} slots=4" for host in hosts]
    lines = place(site, *job, "--format", "slurm").stdout.splitlines()
    assert lines == [host for host in hosts for _ in range(4)]

    refused = place(site, "--tp", 8, "--dp", 3, code=1).stderr
    assert "lacks 1 rack" in refused
    assert "quarantined: r1-c01" in refused
    assert "does not divide 20 GPUs" in place(site, "--gpus", 20, "--tp", 8, code=1).stderr


def test_a_site_with_no_fabric_is_placed_and_says_so(site):
    site.racks(2, 4)
    assert "no scale-out Fabric" in place(site, "--gpus", 32).stdout
    assert json.loads(place(site, "--gpus", 32, "--json").stdout)["leafGroups"] is None


def test_partitions_bound_a_job_and_split_the_exports(site):
    partitions = {"blue": {"pkey": "0x101", "members": ["r1-c[01-02]", "r2"]}}
    manager = {"opensm": {}, "defaultMembership": "limited", "partitions": partitions}
    cabled(site, 2, 4, infiniband=manager)
    placed = json.loads(place(site, "--gpus", 24, "--json").stdout)
    assert placed["partition"] == "blue"
    assert [one["name"] for one in placed["leftOut"]] == ["r1-c03", "r1-c04"]
    assert "lacks 1 rack" in place(site, "--gpus", 32, code=1).stderr

    tree = site.run("topology", "site", "--format", "slurm-tree").stdout
    assert "SwitchName=blue-group-01 Nodes=r1-c[01-02],r2-c[01-04]\n" in tree
    blocks = site.run("topology", "site", "--format", "slurm-block", "--target", "r2").stdout
    assert blocks.endswith("\nBlockName=r2 Nodes=r2-c[01-04]\nBlockSizes=4\n")
    nodes = site.run("topology", "site", "--format", "kubernetes").stdout
    assert nodes.count("kind: Node") == 8
    assert nodes.count('fabric.topograph.run/tier-0: "blue-group-01"') == 6
    assert "--format" in site.run("topology", "site", code=1).stderr


@pytest.fixture
def rails(site):
    """Four racks of four trays, each rack under leaves of its own."""
    cabled(site, 4, 4, switch="eight-ports", tiers=3)
    model = {"medium": "infiniband", "cages": 8, "cageGbps": 400, "portGbps": [400]}
    site.others.append(document("SwitchModel", "eight-ports", model))
    site.stages = [{"name": "ibstat", "check": "ibstat"}]
    burn_in = {"suite": "none", "minimumTrays": 3, "stages": site.stages}
    site.others.append(document("BurnIn", "own", burn_in))
    return site


WRITES = {"name": "writes", "check": "ib-write-bw"}
COLLECTIVE = {"name": "reduce", "check": "nccl", "scope": "fabric", "collective": "all-reduce"}


@pytest.mark.parametrize(
    ("stage", "fault", "racks", "telling"),
    [
        (WRITES, "dead-leaf:leaf-02-03", "3", "the fault is in leaf-02-03: mlx5_1"),
        (WRITES, "slow-link:leaf-03-02", "2", "the fault is in leaf-03-02: mlx5_4"),
        (WRITES, "slow-link:leaf-04-*", "1234", "the fault is in rail 4: mlx5_5"),
        (COLLECTIVE, "slow-link:leaf-01-04", "4", "share leaf group 4"),
    ],
)
def test_burn_in_names_a_bad_leaf_or_rail_once(rails, stage, fault, racks, telling):
    if racks != "2":
        skip_if_sanitized("the slow leaf runs there")
    rails.stages.append(stage)
    result = rails.apply(faults=[fault], code=2)
    assert result.stdout.count(telling) == 1, result.stdout
    assert "to do: check the" in result.stdout
    troubled = {name: one["phase"] for name, one in rails.statuses().items() if "-c" in name}
    troubled = {name: phase for name, phase in troubled.items() if phase != "accepted"}
    assert troubled == {f"r{rack}-c0{tray}": "blocked" for rack in racks for tray in range(1, 5)}
    assert "Burn-in did not accept" in place(rails, "--gpus", 64, "--sim").stdout


def test_a_tray_with_a_slow_cable_is_quarantined_and_its_leaf_is_not_blamed(rails):
    rails.stages.append(WRITES)
    rails.apply(faults=["slow-link:r2-c03/mlx5_4"], code=2)
    troubled = [one for one in rails.statuses().values() if one["phase"] != "accepted"]
    assert [(one["name"], one["phase"]) for one in troubled] == [("r2-c03", "quarantined")]
    assert "mlx5_4 goes to port 3 of leaf-03-02" in troubled[0]["reason"]


def test_a_dead_spectrum_x_leaf_is_named_with_no_ports_declared(site):
    cabled(site, 2, 2, type="spectrum-x", switch="sn5600")
    burn_in = {"suite": "none", "stages": [{"name": "ibstat", "check": "ibstat"}]}
    site.others.append(document("BurnIn", "own", burn_in))
    result = site.apply(faults=["dead-leaf:leaf-02-01"], code=2)
    assert result.stdout.count("the fault is in leaf-02-01: roce_p0_r1") == 1, result.stdout
    assert {one["phase"] for one in site.statuses().values()} == {"blocked"}


def test_a_repaired_tray_gets_partners_from_its_own_partition(site):
    partitions = {
        "blue": {"pkey": "0x101", "members": "r[1-2]-c[01-04]"},
        "red": {"pkey": "0x102", "members": "r[1-2]-c[05-06]"},
    }
    manager = {"opensm": {}, "defaultMembership": "limited", "partitions": partitions}
    cabled(site, 2, 6, infiniband=manager)
    stage = {"name": "across", "check": "nccl", "collective": "all-reduce", "scope": "fabric"}
    site.others.append(document("BurnInSuite", "one", {"stages": [stage]}))
    site.others.append(document("BurnIn", "acceptance", {"suite": "one"}))
    site.apply()
    site.sim("quarantine", "r1-c06")
    site.sim("quarantine", "r1-c06", "--lift")
    site.apply()
    assert site.statuses()["r1-c06"]["phase"] == "accepted"

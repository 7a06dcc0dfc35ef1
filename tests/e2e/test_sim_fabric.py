"""Faults of the simulated cables, as a rehearsal meets them."""

import pytest
from harness import document


@pytest.fixture
def cabled(site):
    site.racks(2, 2, power="On", host="10.9.{rack}.[1-2]")
    site.model["gpu"] = "gb200"
    rails = {"type": "infiniband", "switch": "qm9700", "capacity": 8}
    site.others.append(document("Fabric", "rails", rails))
    return site


def test_a_fault_that_strikes_no_cable_is_refused(cabled):
    cabled.server("head", "10.8.0.1")
    for fault, reason in {
        "dead-leaf:laef-01-01": "did you mean 'leaf-01-01'?",
        "dead-leaf:leaf-01-08": "matches no device or switch that is in use",
        "dead-leaf:spine-01": "spine-01 is not a leaf",
        "slow-link:r1-c01/mlx5_2": "it has them in mlx5_[0-1,4-5]",
        "dead-link:head": "'head' has no cable in any Fabric",
    }.items():
        assert reason in cabled.sim("plan", faults=[fault], code=1).stderr
    cabled.others.clear()
    assert "no Fabric" in cabled.sim("plan", faults=["dead-link:r1"], code=1).stderr

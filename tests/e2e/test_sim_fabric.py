"""The simulated cables and the devices that manage them, as a rehearsal meets them."""

import base64
import json
import signal
import ssl
import urllib.request

import pytest
from harness import PASSWORD, document, free_port


@pytest.fixture
def cabled(site):
    """Two racks, far enough apart to have leaves of their own."""
    site.racks(2, 2, power="On", host="10.9.{rack}.[1-2]")
    site.model["gpu"] = "gb200"
    rails = {
        "type": "infiniband",
        "switch": "qm9700",
        "racks": ["r1", "x[1-16]", "r2", "y[1-16]"],
        "tiers": 2,
    }
    site.others.append(document("Fabric", "rails", rails))
    site.rails = rails
    return site


def test_a_fault_that_strikes_no_cable_is_refused(cabled):
    cabled.server("head", "10.8.0.1")
    for fault, reason in {
        "dead-leaf:laef-01-01": "did you mean 'leaf-01-01'?",
        "dead-leaf:leaf-01-03": "matches no device or switch that is in use",
        "dead-leaf:spine-01": "spine-01 is not a leaf",
        "slow-link:r1-c01/mlx5_2": "it has them in mlx5_[0-1,4-5]",
        "dead-link:head": "'head' has no cable in any Fabric",
    }.items():
        assert reason in cabled.sim("plan", faults=[fault], code=1).stderr
    cabled.others.clear()
    assert "no Fabric" in cabled.sim("plan", faults=["dead-link:r1"], code=1).stderr


@pytest.mark.parametrize(
    ("design", "fault", "stage"),
    [
        ({}, "dead-link:leaf-02-*", "fabric-all-reduce"),
        ({"type": "spectrum-x", "switch": "sn5600"}, "slow-link:r2-c01/eth_p0_r2", "ibstat"),
    ],
)
def test_burn_in_fails_on_a_bad_link(cabled, design, fault, stage):
    cabled.rails |= design
    cabled.apply()
    words = ("burn-in", "run", "site", "--sim", "--suite", "quick")
    assert "r[1-2]: accepted" in cabled.run(*words).stdout
    report = cabled.run(*words, "--sim-fault", fault, code=2).stdout
    assert f": {stage}: " in report.partition("Not accepted")[2]
    assert cabled.events("violation") == []


def test_a_rehearsal_leaves_the_opensm_of_this_machine_alone(cabled, tmp_path):
    own = tmp_path / "partitions.conf"
    own.write_text("Default=0x7fff : ALL=full ;\n")
    files = {"partitionsFile": str(own), "optionsFile": str(tmp_path / "opensm.conf")}
    cabled.rails["infiniband"] = {
        "opensm": {**files, "reload": ["touch", str(tmp_path / "reloaded")]},
        "defaultMembership": "limited",
        "partitions": {"blue": {"pkey": "0x101", "members": "r1"}},
    }
    assert "rails-sm: unreachable" in cabled.apply(faults=["dead:rails-sm"], code=1).stdout
    cabled.apply()
    cabled.assert_converged()
    assert own.read_text() == "Default=0x7fff : ALL=full ;\n"
    assert not (tmp_path / "reloaded").exists()


def test_a_served_ufm_is_at_its_own_address_with_the_listed_password(cabled):
    address = f"{cabled.net}.9.1:{free_port()}"
    access = {"username": "operator", "password": {"env": "PW"}}
    cabled.rails["infiniband"] = {"ufm": {"address": address, "access": access}}
    server = cabled.start("sim", "site", "--json")
    try:
        served = json.loads(server.stdout.readline())
        (ufm,) = (one for one in served["devices"] if one["name"] == "rails-sm")
        assert (ufm["url"], ufm["username"]) == (f"https://{address}", "operator")
        assert ufm["password"] != PASSWORD
        login = base64.b64encode(f"operator:{ufm['password']}".encode()).decode()
        trust = ssl.create_default_context(cafile=served["certificate"])
        client = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        client.addheaders = [("Authorization", f"Basic {login}")]
        links = json.load(client.open(f"{ufm['url']}/ufmRest/resources/links", timeout=60))
    finally:
        server.send_signal(signal.SIGTERM)
        server.communicate()
    # The trays are off, so only the uplinks of the eight leaves are up.
    assert len(links) == 8 * 32

"""The simulated rack as a whole: what is served, where, and what its faults look like."""

import json
import select
import signal
import socket
import ssl
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from harness import document, free_port


def whole_rack(site, builder="nvidia-gb200", shelves="delta", net="127.31"):
    port = free_port()
    model = {
        "compute": {"count": 2, "slots": [1, 2], "gpusPerTray": 4, "builder": builder},
        "switches": {"count": 1},
        "powerShelves": {"count": 2, "builder": shelves},
    }
    rack = {
        "model": "tiny",
        "cooling": ["cdu"],
        "compute": {"bmc": f"{net}.1.[1-2]:{port}", "builder": builder, "power": "On"},
        "switches": {"bmc": f"{net}.2.1:{port}", "power": "On"},
        "powerShelves": {"bmc": f"{net}.3.[1-2]:{port}", "power": "On"},
    }
    site.others += [
        document("RackModel", "tiny", model),
        document("Rack", "r1", rack),
        document("CoolingUnit", "cdu", {"bmc": f"{net}.4.1:{port}", "power": "On"}),
    ]
    return rack


@contextmanager
def announced(site, *faults):
    flags = [word for fault in faults for word in ("--sim-fault", fault)]
    server = site.start("sim", "site", "--json", *flags)
    try:
        line = server.stdout.readline()
        assert line, server.stderr.read()
        yield {device["name"]: device for device in json.loads(line)["devices"]}
    finally:
        server.send_signal(signal.SIGTERM)
        server.communicate()


def certificate(url):
    address = urlsplit(url)
    return ssl.get_server_certificate((address.hostname, address.port), timeout=20)


def test_a_rack_whose_shelves_are_off_answers_only_at_its_shelves_and_cooling(site):
    whole_rack(site)
    with announced(site, "shelves-off:r1") as devices:
        assert certificate(devices["r1-p01"]["url"]) == certificate(devices["cdu"]["url"])
        for name in ("r1-c01", "r1-s01"):
            with pytest.raises(OSError):
                certificate(devices[name]["url"])


def test_a_fault_that_no_named_device_can_show_is_refused(site):
    whole_rack(site)
    assert "has no pump" in site.sim("plan", faults=["low-flow:r1"], code=1).stderr


def test_a_replaced_tray_has_another_certificate_and_host_key(site):
    whole_rack(site)
    with announced(site, "replaced-tray:r1-c02") as devices:
        assert certificate(devices["r1-c01"]["url"]) != certificate(devices["r1-c02"]["url"])
    lines = (site.folder / ".rackform/served/known_hosts").read_text().splitlines()
    assert len({line.split()[-1] for line in lines}) == 2


@pytest.mark.parametrize(
    ("builder", "shelves"), [("lenovo-gb300", "liteon"), ("dell-gb200", "delta")]
)
def test_each_builders_recipe_converges(site, builder, shelves):
    rack = whole_rack(site, builder, shelves)
    roles = {
        "bmc": {"BMC": "3.01.0"},
        "hmc": {"HGX_FW_BMC_0": "GB200Nvl-25.08-B"},
        f"{shelves}-pmc": {"pmc_*" if shelves == "liteon" else "FW_PMC_primary": "r9.9.9"},
        f"{shelves}-psu": {"FW_PSU_*": "01060106"},
    }
    site.firmware(roles)
    rack["compute"]["firmware"] = rack["powerShelves"]["firmware"] = "baseline"
    site.apply()
    site.assert_converged()
    for name in ("r1-c01", "r1-p02"):
        assert site.tally(name)["flash"] == 2


def test_a_rehearsal_reaches_no_address_that_the_site_declares(site):
    """Every declared port is a decoy's, which would hold any connection in its backlog."""
    with socket.create_server(("127.31.9.1", 0)) as switch, socket.socket() as ssh:
        ssh.bind(("127.31.9.1", 0))
        ssh.listen()
        api_port, ssh_port = switch.getsockname()[1], ssh.getsockname()[1]
        rack = whole_rack(site)
        rack["switches"]["host"] = f"127.31.9.1:{api_port}"
        rack["switches"]["hostAccess"] = {"password": {"env": "PW"}, "sshPort": ssh_port}
        rack["overrides"] = {"r1-c01": {"bmcMac": "02:00:00:00:00:01", "serial": "SN-0001"}}
        config = site.folder / "dnsmasq.conf"
        network = {
            "subnets": {"all": {"cidr": "127.31.0.0/16", "holds": ["bmc", "host"]}},
            "dhcp": {"interfaces": ["lo"], "configFile": str(config), "reload": ["true"]},
        }
        site.others.append(document("Network", "management", network))

        assert "r1-c01" in site.sim("plan", code=None).stdout
        assert site.events("login", device="r1-c01") == []  # It has no address yet.
        assert site.events("login", device="r1-c02") != []
        site.apply()
        site.assert_converged()
        assert site.tally("r1-c01")["power-on"] == 1
        assert not config.exists()
        assert select.select([switch, ssh], [], [], 0)[0] == []


@pytest.mark.parametrize("shelves", ["delta", "liteon"])
def test_the_record_shows_the_order_of_power_in_a_rack_delivered_dark(site, shelves):
    whole_rack(site, shelves=shelves)
    site.apply(faults=["shelves-off:r1"])
    site.assert_converged(faults=["shelves-off:r1"])
    first = [site.events("power-on", device=name)[0]["time"] for name in ("cdu", "r1-p01")]
    last = [site.events("boot", device=name)[-1]["time"] for name in ("r1-s01", "r1-c01")]
    assert first + last == sorted(first + last)
    assert site.events("booted-before-switch") == []


def test_a_replaced_tray_is_installed_afresh_once_it_is_accepted(site):
    files = {name: {"file": name, "sha256": "1" * 64} for name in ("ipxe", "kernel", "initrd")}
    install = {"iso": {"file": "iso", "sha256": "2" * 64}, "disk": {"size": "smallest"}}
    image = {"architecture": "arm64", "install": install, **files}
    network = {"bootServer": {"address": "127.31.8.1"}}
    site.others += [document("NodeImage", "os", image), document("Network", "net", network)]
    site.racks(power="On", image="os", host="127.31.7.1", sshAccess={"key": {"env": "PW"}})
    site.overrides = {"r1-c01": {"hostMac": "02:00:00:00:00:02"}}
    site.apply("--allow-erase", "r1-c01")
    boots = len(site.events("boot"))

    replaced = ["replaced-tray:r1-c01"]
    writes = site.events("write")
    site.apply("--allow-erase", "r1-c01", faults=replaced, code=1)
    assert site.events("write") == writes
    site.sim("accept", "r1-c01")
    site.apply("--allow-erase", "r1-c01", faults=replaced)
    site.assert_converged(faults=replaced)
    assert [boot["count"] for boot in site.events("boot")] == [*range(1, boots + 1)] * 2

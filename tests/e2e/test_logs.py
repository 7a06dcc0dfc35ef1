"""The vendor's archive, from real captures and from the simulator, read back with the real tar."""

import json
import subprocess

import pytest
from capture_server import key_of, serve
from harness import PASSWORD, PASSWORDS

CAPTURES = [
    "gb200-compute-nvidia", "gb300-compute-supermicro", "nvswitch-tray-nvidia", "bluefield3-dpu",
    "ami-dgx-h100", "dell-r750-idrac9", "hpe-dl385-ilo5", "dmtf-rackmount1", "powershelf-delta",
    "powershelf-liteon",
]  # fmt: skip
EVENTS = "/redfish/v1/Systems/System_0/LogServices/EventLog/Entries"


def collect(site, name, *words):
    """The archive's files, by their paths under the device's folder."""
    told = site.run("logs", "site", name, "--out", "out.tar.gz", "--json", *words).stdout
    folder = site.folder.parent
    tar = subprocess.run(["tar", "-xzf", "out.tar.gz"], cwd=folder, capture_output=True, check=True)
    assert tar.stderr == b""
    paths = [path for path in (folder / name).rglob("*") if path.is_file()]
    files = {str(path.relative_to(folder / name)): path.read_text() for path in paths}
    assert sorted(files) == sorted(json.loads(told)["files"])
    for path, text in files.items():
        if path.endswith(".json"):
            json.loads(text)
    return files


@pytest.mark.parametrize("capture", CAPTURES)
def test_every_log_of_a_capture_is_collected_and_nothing_is_written(site, capture):
    with serve(capture) as tree:
        site.server("s1", tree.url)
        files = collect(site, "s1")
    assert tree.writes == []
    methods = [method for method, _ in tree.requests]
    assert methods.count("POST") == methods.count("DELETE")
    assert json.loads(files["identity.json"])["serial"]
    assert not any("account" in path.lower() or "session" in path.lower() for path in files)
    logs = [uri for uri in tree.bodies if "/logservices/" in uri and uri.endswith("/entries")]
    read = {key_of(path) for _, path in tree.requests}
    assert set(logs) <= read
    assert sum(path.endswith("/page-01.json") for path in files) >= len(logs)


def test_8_the_archive_holds_no_secret(site):
    odd = 'With-"quotes"\\-9'
    site.env["ODD"] = odd
    site.bmc["accounts"] = {"monitor": {"password": {"env": "ODD"}, "role": "ReadOnly"}}
    site.bmc["previousPassword"] = {"env": "NEW"}
    said = [
        f"login of root with {PASSWORD} failed, as did {PASSWORDS['NEW']}",
        json.dumps({"UserName": "monitor", "Pw": odd}),
        "request with X-Auth-Token: Zq8someoneElses from 10.0.0.9",
    ]
    with serve("gb200-compute-nvidia") as tree:
        tree.edit(EVENTS, {"Members": [{"Message": text} for text in said]})
        site.server("s1", tree.url)
        everything = "\n".join(collect(site, "s1").values())
    assert "login of root with *** failed" in everything
    for secret in (PASSWORD, PASSWORDS["NEW"], "quotes", "Zq8"):
        assert secret not in everything


def test_a_long_log_gives_its_first_page_and_its_last(site):
    def page(method, path, body):
        if key_of(path) != key_of(EVENTS):
            return None
        skip = int(path.partition("$skip=")[2] or 0)
        entries = {"Members": [{"Id": n} for n in range(skip, min(skip + 100, 91_000))]}
        entries["Members@odata.count"] = 91_000
        if skip + 100 < 91_000:
            entries["Members@odata.nextLink"] = f"{EVENTS}?$skip={skip + 100}"
        return 200, {}, json.dumps(entries).encode()

    with serve("gb200-compute-nvidia") as tree:
        tree.intercept = page
        site.server("s1", tree.url)
        files = collect(site, "s1")
    pages = sorted(path for path in files if "System_0/LogServices/EventLog/Entries/" in path)
    assert len(pages) == 10
    assert json.loads(files[pages[-1]])["Members"][-1] == {"Id": 90_999}
    assert "entries 101 to 90100" in files["not-read.txt"]


def test_a_half_dead_bmc_gives_what_it_can(site):
    with serve("gb200-compute-nvidia") as tree:
        odd = "/redfish/v1/../../" + "x" * 200 + "/../y"
        tree.edit("/redfish/v1/Managers/BMC_0", {"Sensors": {"@odata.id": odd}})
        tree.intercept = lambda method, path, body: (
            (500, {}, b"") if "HGX_" in path else (200, {}, b"{}") if "xxx" in path else None
        )
        site.server("s1", tree.url)
        files = collect(site, "s1")
    assert "redfish/Systems/System_0/LogServices/EventLog/Entries/page-01.json" in files
    assert any("xxx" in path for path in files)
    assert "answered 500" in files["not-read.txt"]


def test_a_tray_gives_its_hosts_logs_and_a_dead_one_its_history(site):
    site.racks(power="On", host="127.90.5.1").apply()
    site.run("burn-in", "run", "site", "--sim", "--suite", "quick", code=2)  # It has no peer.
    writes = site.events("write")
    files = collect(site, "r1-c01", "--sim")
    assert "NVIDIA" in files["host/nvidia-smi.txt"]
    assert files["host/dmesg.txt"]
    assert json.loads(files["sensors.json"])["sensors"]
    assert "r1-c01" in files["rackform/burn-in.json"]
    assert (site.events("write"), site.events("violation")) == (writes, [])

    subprocess.run(["rm", "-r", site.folder.parent / "r1-c01"], check=True)
    files = collect(site, "r1-c01", "--sim", "--sim-fault", "dead:r1-c01")
    identity = json.loads(files["identity.json"])
    assert (identity["reachable"], identity["simulated"]) == (False, True)
    assert identity["serial"]
    assert "power on" in files["rackform/history.json"]
    assert "the BMC" in files["not-read.txt"]


def test_out_overwrites_only_an_archive(site):
    site.racks()
    assert "alone" in site.sim("logs", "r1-c01", "--out", "site/site.yaml", code=1).stderr
    assert "cannot write" in site.sim("logs", "r1-c01", "--out", "no/such.tgz", code=1).stderr
    assert "is a rack" in site.sim("logs", "r1", code=1).stderr

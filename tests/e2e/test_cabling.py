"""`cabling check` on dumps and on the simulated fabric, and what wrong cabling holds back."""

import csv
import io
import json
import subprocess
from collections import Counter

import pytest
from harness import ROOT, document

DATA = ROOT.parent / "shared/data/fabric"
EIGHT_RACKS = DATA / "ibnetdiscover/gb200-8rack-ndr.txt"
needs_dumps = pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data/fabric")

PASSWORD = {"password": {"env": "PW"}}
MANAGED = {
    "ufm": {"infiniband": {"ufm": {"address": "10.8.0.1", "access": PASSWORD}}},
    "opensm": {"infiniband": {"opensm": {"host": "10.8.0.1"}}},
    "cumulus": {
        "type": "spectrum-x",
        "switch": "sn5600",
        "ethernet": {
            "switches": {"leaf-[01-04]-01": "10.8.0.[1-4]", "spine-[01-02]": "10.8.1.[1-2]"},
            "access": PASSWORD,
        },
    },
    None: {},
}


def fabric_site(site, manager=None, trays=3, cages=5):
    """Two racks on four rails. On InfiniBand each has its own leaves, leaf-RAIL-RACK."""
    site.racks(2, trays, power="On", host=f"10.9.{{rack}}.[1-{trays}]")
    site.model["gpu"] = "gb200"
    model = {"medium": "infiniband", "cages": cages, "cageGbps": 800, "portGbps": [400]}
    spec = {"type": "infiniband", "switch": "small", "capacity": 2} | MANAGED[manager]
    site.others += [document("SwitchModel", "small", model), document("Fabric", "compute", spec)]
    return site


def with_burn_in(site):
    stages = [
        {"name": "ports", "check": "ibstat"},
        {"name": "rack", "check": "nccl", "collective": "all-reduce", "scope": "rack"},
        {"name": "across", "check": "nccl", "collective": "all-reduce", "scope": "fabric"},
    ]
    site.others.append(
        document("BurnIn", "own", {"suite": "none", "stages": stages, "minimumTrays": 1})
    )
    return site


def check(site, *words, faults=(), code=0):
    flags = [word for fault in faults for word in ("--sim-fault", fault)]
    return json.loads(site.run("cabling", "check", *words, *flags, "--json", code=code).stdout)


def kinds(result):
    return [problem["kind"] for problem in result["problems"]]


def punch_list(site, *words):
    text = site.run("status", "site", "--format", "csv", *words).stdout
    return list(csv.DictReader(io.StringIO(text)))


def write_dump(site, edit=lambda cables: None):
    """The cut sheet as `ibnetdiscover -p` would show it, after `edit`."""
    site.run("cabling", "plan", "site", "--out", "plan.csv")
    with (site.folder.parent / "plan.csv").open(newline="") as sheet:
        cables = {
            (row["from device"], row["from port"]): (row["to device"], row["to port"])
            for row in csv.DictReader(sheet)
        }
    edit(cables)
    guids = {}

    def listed(device, port):
        host = port.startswith("mlx5")
        words = f"{device} {port}" if host else f"MF0;{device}:MQM9701/U1"
        guid = guids.setdefault(words, len(guids) + 1)
        return f"{'CA' if host else 'SW'} {guid} {1 if host else port} 0x{guid:016x}", words

    lines = []
    for lower, upper in cables.items():
        ends = listed(*lower), listed(*upper)
        for (own, ours), (peer, theirs) in (ends, ends[::-1]):
            lines.append(f"{own} 4x NDR - {peer} ( '{ours}' - '{theirs}' )\n")
    (site.folder.parent / "dump.txt").write_text("".join(lines))
    return "".join(lines)


def swap_two_trays(cables):
    one, other = ("r2-c01", "mlx5_1"), ("r2-c02", "mlx5_1")
    cables[one], cables[other] = cables[other], cables[one]


@needs_dumps
def test_the_real_dump_shows_its_absent_leaf_and_odd_ports_with_no_design(site):
    result = check(site, "--observed", EIGHT_RACKS, code=2)
    assert (result["switches"], result["adapters"]) == (40, 542)
    assert kinds(result).count("absent-switch") == 1
    assert len(result["problems"]) > 1
    assert result["pattern"]


@needs_dumps
def test_the_real_dump_shows_the_same_swaps_against_a_plan_of_its_hosts(site):
    rows = ["host,host port,switch,switch port"]
    for rack, place in enumerate(["a05", "a06", "a07", "a08", "b05", "b06", "b07", "b08"], 1):
        for rail, adapter in enumerate([0, 1, 4, 5], 1):
            leaf = f"{place[0]}09-p1-ibleaf-{rail:02}-{rack:02}"
            for tray in range(1, 19):
                rows.append(f"{place}-p1-dgx-{rack:02}-c{tray:02},mlx5_{adapter},{leaf},{tray}")
    (site.folder.parent / "plan.csv").write_text("\n".join(rows))
    result = check(site, "--observed", EIGHT_RACKS, "--plan", "plan.csv", code=2)
    # The missing ones are trays with no link, and the unexpected ones lead to two service hosts.
    found = {"absent-switch": 1, "swapped": 4, "wrong-rail": 1, "missing": 5, "unexpected": 4}
    assert Counter(kinds(result)) == found
    assert "swap the cables in ports 7 and 8 of b09-p1-ibleaf-02-06" in json.dumps(result)
    assert result["cables"]["unverified"] == 69


@needs_dumps
def test_a_dump_that_is_cut_off_is_an_error_and_lists_no_cables(site):
    text = EIGHT_RACKS.read_text()
    (site.folder.parent / "cut.txt").write_text(text[: len(text) // 2])
    result = site.run("cabling", "check", "--observed", "cut.txt", code=1)
    assert result.stdout == ""
    assert "cut.txt" in result.stderr


def test_a_dump_is_checked_against_the_site_or_its_cut_sheet(site):
    fabric_site(site)
    write_dump(site)
    result = check(site, "site", "--observed", "dump.txt")
    assert (result["switches"], result["adapters"], result["problems"]) == (11, 24, [])
    assert result["cables"] == {"expected": 48, "sound": 48, "unverified": 0, "unknown": 0}

    dump = write_dump(site, swap_two_trays)
    for design in (["site"], ["--plan", "plan.csv"]):
        (problem,) = check(site, "--observed", "dump.txt", *design, code=2)["problems"]
        assert problem["detail"].startswith("swap the cables in ports 1 and 2 of leaf-02-02")
        assert problem["hosts"] == ["r2-c01", "r2-c02"]
    piped = site.start("cabling", "check", "site", "--observed", "-", stdin=subprocess.PIPE)
    assert "46 of 48 cables as designed; 1 problem." in piped.communicate(dump)[0]
    assert piped.returncode == 2


def test_a_target_narrows_the_check_and_keeps_the_findings_of_the_rest(site):
    fabric_site(site)
    write_dump(site, swap_two_trays)
    observed = ("site", "--observed", "dump.txt")
    for target, code in [("r2-c02", 2), ("leaf-02-*", 2), ("r1", 0), ("tier=spine", 0)]:
        check(site, *observed, "--target", target, code=code)
    check(site, *observed, "--exclude", "r2")
    (row,) = punch_list(site)
    assert (row["name"], row["port"]) == ("r2-c01", "mlx5_1")
    assert row["what to do"].startswith("Swap the cables in ports 1 and 2 of leaf-02-02")
    assert punch_list(site, "--target", "r1") == []

    write_dump(site)
    check(site, *observed, "--target", "r2")
    assert punch_list(site) == []


def report_page(site, *words):
    site.run("report", "site", "--out", "report.html", *words, code=None)
    return (site.folder.parent / "report.html").read_text()


def test_a_check_of_one_rack_does_not_vouch_for_the_others(site):
    write_dump(fabric_site(site))
    check(site, "site", "--observed", "dump.txt", "--target", "r1")
    assert "some cables only" in report_page(site)
    check(site, "site", "--observed", "dump.txt")
    check(site, "site", "--observed", "dump.txt", "--target", "r1")
    assert "✓ No problem" in report_page(site)


def test_a_swap_between_racks_is_in_the_report_of_each(site):
    def swap_racks(cables):
        one, other = ("r1-c01", "mlx5_1"), ("r2-c01", "mlx5_1")
        cables[one], cables[other] = cables[other], cables[one]

    write_dump(fabric_site(site), swap_racks)
    check(site, "site", "--observed", "dump.txt", code=2)
    for rack in ("r1", "r2"):
        assert "✕ 1 problem" in report_page(site, "--target", rack)


def test_a_dump_that_shows_none_of_the_cables_is_an_error(site):
    dump = write_dump(fabric_site(site))
    other = dump.replace("MF0;", "MF0;storage-").replace("mlx5_", "mlx5_1")
    (site.folder.parent / "other.txt").write_text(other)
    for design in (["site"], ["--plan", "plan.csv"]):
        result = site.run("cabling", "check", "--observed", "other.txt", *design, code=1)
        assert "another network" in result.stderr
    assert punch_list(site) == []
    (site.folder.parent / "leaf.json").write_text('{"swp1": {}}')
    site.run("cabling", "check", "--observed", "leaf.json", code=1)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([], "give --observed DUMP, or a SITE"),
        (["site", "--plan", "plan.csv", "--observed", "-"], "give a SITE or --plan"),
        (["--observed", "absent.txt"], "absent.txt"),
        (["site", "--fabric", "storage"], "there are: compute"),
        (["site", "--target", "leaf-1-01"], "did you mean 'leaf-01-01'"),
        (["site"], "compute cannot be checked live: the site names no subnet manager"),
    ],
)
def test_a_check_that_cannot_be_made_is_an_error(site, words, error):
    assert error in fabric_site(site).run("cabling", "check", *words, code=1).stderr


@pytest.mark.parametrize("manager", ["ufm", "opensm", "cumulus"])
def test_a_live_check_finds_each_fault_and_writes_nothing(site, manager):
    with_burn_in(fabric_site(site, manager)).apply()  # Which waits for the hosts to boot.
    writes = len(site.events("write"))
    assert writes > 0
    healthy = check(site, "site", "--sim")
    assert healthy["cables"]["sound"] == healthy["cables"]["expected"] == 48
    assert healthy["notes"] == []

    faults = ["swapped-cable:r1-c01", "dead-link:r1-c02", "slow-link:r2-c03"]
    result = check(site, "site", "--sim", faults=faults, code=2)
    assert {problem["kind"]: problem["hosts"] for problem in result["problems"]} == {
        "wrong-rail": ["r1-c01"],
        "missing": ["r1-c02"],
        "slow": ["r2-c03"],
    }
    # A dead Ethernet switch also fails to answer.
    code = 1 if manager == "cumulus" else 2
    result = check(site, "site", "--sim", faults=["dead-leaf:leaf-03-01"], code=code)
    assert kinds(result) == ["absent-switch"]
    assert len(site.events("write")) == writes
    assert site.events("violation") == []


def test_a_switch_that_does_not_answer_is_unknown_and_neither_absent_nor_fine(site):
    fabric_site(site, "cumulus").apply()
    result = check(site, "site", "--sim", faults=["dead:leaf-02-01"], code=1)
    assert result["problems"] == []
    assert [one["device"] for one in result["unreachable"]] == ["leaf-02-01"]
    assert result["cables"]["unknown"] == 6
    check(site, "site", "--sim", "--target", "leaf-01-01", faults=["dead:leaf-02-01"])


def unaccepted(site):
    statuses = site.statuses().items()
    return {name: one for name, one in statuses if "-c" in name and one["phase"] != "accepted"}


def test_wrong_cabling_holds_back_only_its_trays_until_it_is_mended(site):
    with_burn_in(fabric_site(site, "ufm"))
    faults = ["swapped-cable:leaf-02-02/1", "dead-link:r1-c03/mlx5_4"]
    site.apply(faults=faults, code=2)
    site.sim("plan", faults=faults)  # What the apply found outlasts it.
    held = unaccepted(site)
    assert sorted(held) == ["r1-c03", "r2-c01", "r2-c02"]
    assert {one["phase"] for one in held.values()} == {"blocked"}
    assert "swap the cables in ports 1 and 2 of leaf-02-02" in held["r2-c02"]["reason"]
    rows = punch_list(site, "--sim")
    assert [(row["name"], row["port"]) for row in rows] == [
        ("r1-c03", "mlx5_4"),
        ("r2-c01", "mlx5_1"),
    ]
    site.run("report", "site", "--sim", "--out", "report.json", code=None)
    trials = json.loads((site.folder.parent / "report.json").read_text())["trials"]
    assert {one["stage"] for one in trials if "r2-c01" in one["nodes"]} == {"rack"}

    site.apply()
    assert unaccepted(site) == {}
    assert punch_list(site, "--sim") == []
    assert site.events("violation") == []


def test_an_accepted_tray_that_is_now_miscabled_sits_out_of_the_others_tests(site):
    with_burn_in(fabric_site(site, "ufm")).apply()
    site.overrides["r1-c02"] = {"bios": {"EmbeddedUefiShell": "Disabled"}}
    before = len(site.events("job-start"))
    site.apply(faults=["swapped-cable:r2-c01"])
    loaded = {one["device"] for one in site.events("job-start")[before:]}
    assert "r2-c02" in loaded
    assert "r2-c01" not in loaded
    assert unaccepted(site) == {}
    assert [row["name"] for row in punch_list(site, "--sim")] == ["r2-c01"]


def test_a_dead_leaf_holds_back_its_rack_and_quarantines_no_tray(site):
    with_burn_in(fabric_site(site, "ufm")).apply(faults=["dead-leaf:leaf-04-02"], code=2)
    held = {name: one["phase"] for name, one in unaccepted(site).items()}
    assert held == {f"r2-c0{tray}": "blocked" for tray in (1, 2, 3)}
    assert [row["name"] for row in punch_list(site, "--sim")] == ["leaf-04-02"]


def test_one_dead_uplink_of_seven_is_left_to_the_tests(site):
    with_burn_in(fabric_site(site, "ufm", trays=7, cages=7))
    site.others[-1]["spec"]["stages"][-1]["minimum"] = 80  # The simulator halves the 200 GB/s.
    assert "no tray is held back" in site.apply(faults=["dead-link:leaf-04-02"]).stderr
    assert unaccepted(site) == {}
    assert [row["name"] for row in punch_list(site, "--sim")] == ["leaf-04-02"]


def test_cables_that_a_silent_manager_hides_hold_back_every_tray(site):
    with_burn_in(fabric_site(site, "ufm")).apply(faults=["dead:compute-sm"], code=None)
    held = unaccepted(site)
    assert len(held) == 6
    assert all("compute-sm could not be read" in one["reason"] for one in held.values())


def test_a_fabric_with_no_device_to_ask_is_said_to_be_unchecked(site):
    assert "its cables are not checked" in with_burn_in(fabric_site(site)).apply().stdout
    site.run("report", "site", "--sim", "--out", "report.json")
    assert "have not been checked" in (site.folder.parent / "report.json").read_text()

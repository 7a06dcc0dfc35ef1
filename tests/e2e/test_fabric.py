"""A fabric's design: the cut sheet, a site's own plan, the rendered configs and the report."""

import csv
import io
import json
import shutil

import pytest
from harness import ROOT, document, skip_if_sanitized


@pytest.fixture
def fabric(site):
    site.racks(count=2, trays=3)
    spec = {"type": "infiniband", "switch": "qm9700", "capacity": 2}
    site.others.append(document("Fabric", "compute", spec))
    return spec


def design(site, *words):
    return json.loads(site.run("cabling", "plan", "site", "--json", *words).stdout)["fabrics"][0]


def cables(described):
    return {
        (*cable["from"].values(), *cable["to"].values())
        for cable in described["cables"]
        if cable["presence"] != "room"
    }


def test_the_cut_sheet_has_every_cable_and_reads_back_as_a_plan(site, fabric):
    generated = design(site)
    assert ("r2-c03", "mlx5_4", "leaf-03-01", "6") in cables(generated)
    site.run("cabling", "plan", "site", "--out", "site/cables.csv")
    sheet = (site.folder / "cables.csv").read_text()
    assert len(list(csv.DictReader(io.StringIO(sheet)))) == len(cables(generated)) == 48
    assert site.run("cabling", "plan", "site", "--out", "-").stdout == sheet

    fabric.clear()
    fabric.update(type="infiniband", cabling=["cables.csv"])
    assert cables(design(site)) == cables(generated)
    assert design(site)["rails"] == 4

    words = "cabling", "plan", "site", "--target", "r1", "--out", "site/cables.csv"
    assert "may be the site's own plan" in site.run(*words, code=1).stderr
    assert (site.folder / "cables.csv").read_text() == sheet


def test_a_cut_sheet_as_a_plan_misses_nothing_of_a_planned_rack(site, fabric):
    def problems(sheet):
        (site.folder.parent / "plan.csv").write_text(sheet)
        words = ("--observed", "lldp.json", "--plan", "plan.csv", "--json")
        return json.loads(site.run("cabling", "check", *words, code=None).stdout)["problems"]

    fabric.update(type="spectrum-x", switch="sn5600", rails=1)
    site.overrides["r2"] = {"lifecycle": "planned"}
    seen = {}
    for cable in design(site)["cables"]:
        if cable["presence"] == "expected":
            for own, peer in (("from", "to"), ("to", "from")):
                neighbour = {cable[peer]["device"]: {"port": {"name": cable[peer]["port"]}}}
                ports = seen.setdefault(cable[own]["device"], {})
                ports[cable[own]["port"]] = {"lldp": {"neighbor": neighbour}}
    switches = {name: ports for name, ports in seen.items() if not name.startswith("r1")}
    (site.folder.parent / "lldp.json").write_text(json.dumps(switches))
    sheet = site.run("cabling", "plan", "site", "--out", "-").stdout
    assert problems(sheet) == []
    assert "r2-c" in problems(sheet.replace("expected", "planned"))[0]["detail"]


def test_names_that_look_mistyped_draw_a_warning(site, fabric):
    fabric["racks"] = ["r1", "r02"]
    assert "leaves out r2" in site.run("validate", "site").stderr
    del fabric["racks"]
    sheet = site.run("cabling", "plan", "site", "--out", "-").stdout
    (site.folder / "own.csv").write_text(sheet.replace("r1-c", "R1-C").replace("r2-c02", "r2-c2"))
    fabric.clear()
    fabric.update(type="infiniband", cabling=["own.csv"])
    assert site.run("validate", "site").stderr.endswith("leaves out r2-c02\n")
    assert "r1-c01" in site.run("place", "site", "--gpus", 12, "--format", "slurm").stdout


def test_a_new_design_for_running_switches_is_called_so(site, fabric):
    switches = {"leaf-[01-04]-01": "127.8.1.[1-4]", "spine-[01-02]": "127.8.2.[1-2]"}
    section = {
        "switches": switches,
        "access": {"password": {"env": "PW"}},
        "configure": ["switches"],
    }
    fabric.update(type="spectrum-x", switch="sn5600", ethernet=section)
    site.apply()
    section["mtu"] = 9000
    assert "a new design" not in site.sim("plan").stdout
    fabric["portGbps"] = 200
    assert "a new design" in site.sim("plan").stdout


def test_a_new_rack_moves_nothing_and_has_a_sheet_of_its_own(site, fabric):
    fabric.update(type="spectrum-x", switch="sn5600", capacity=64, planes=2)
    before = cables(design(site))
    site.racks(count=3, trays=3)
    added = cables(design(site)) - before
    assert len(added) == 3 * 8
    assert before <= cables(design(site))
    assert added <= cables(design(site, "--target", "r3"))
    assert (
        "r1-c01" not in site.run("cabling", "plan", "site", "--target", "r3", "--out", "-").stdout
    )


def test_a_rack_has_its_sheet_before_its_import(site, fabric):
    rack = {"model": "gb300-nvl72", "lifecycle": "planned", "compute": {"power": "On"}}
    subnet = {"cidr": "10.9.0.0/24", "gateway": "10.9.0.1", "holds": ["bmc"]}
    site.others.append(document("Network", "net", {"subnets": {"bmc": subnet}}))
    site.others.append(document("Rack", "r3", rack))
    fabric.update(racks=["r3"])
    sheet = site.run("cabling", "plan", "site", "--target", "r3-c18", "--out", "-").stdout
    assert "r3-c18" in sheet and "r3-c17" not in sheet
    assert cables(design(site, "--target", "r3")) == cables(design(site))


@pytest.mark.parametrize("field", [{"loopbacks": "127.255.0.0/16"}, {"loopbacks": "239.1.0.0/16"}])
def test_addresses_that_cannot_be_routed_are_refused(site, fabric, field):
    fabric.update(type="spectrum-x", switch="sn5600", **field)
    assert ") overlap " in site.run("validate", "site", code=1).stderr


def test_the_cut_sheet_replaces_no_other_file(site, fabric):
    (site.folder / "mine.csv").write_text("a,b\n")
    refused = site.run("cabling", "plan", "site", "--out", "site/mine.csv", code=1)
    assert "is not a cut sheet" in refused.stderr
    assert (site.folder / "mine.csv").read_text() == "a,b\n"


def test_render_replaces_only_its_own_files(site, fabric):
    out = site.folder.parent / "out"
    site.run("render", "site", "--out", "out")
    assert "r1-c01" in (out / "cabling/compute.csv").read_text()
    assert "BlockName=r1" in (out / "topology/slurm-block.conf").read_text()

    (out / "notes.txt").write_text("mine")
    site.others[-1]["metadata"]["name"] = "rails"
    site.run("render", "site", "--out", "out")
    assert [file.name for file in (out / "cabling").iterdir()] == ["rails.csv"]
    assert (out / "notes.txt").read_text() == "mine"

    (out / "cabling/compute.csv").write_text("mine")
    site.others[-1]["metadata"]["name"] = "compute"
    assert "not from an earlier" in site.run("render", "site", "--out", "out", code=1).stderr
    assert (out / "cabling/compute.csv").read_text() == "mine"

    assert "inside the site" in site.run("render", "site", "--out", "site/out", code=1).stderr
    assert "holds other files" in site.run("render", "site", "--out", ".", code=1).stderr


def test_the_report_marks_the_faulty_links(site, fabric):
    def page():
        site.sim("report", "--out", "report.html")
        return (site.folder.parent / "report.html").read_text()

    assert "have not been checked" in page()
    site.compute.update(power="On", host="127.9.{rack}.[1-3]")
    fabric["infiniband"] = {
        "ufm": {"address": "127.0.0.1", "token": {"env": "PW"}},
        "partitions": {"all": {"pkey": "0x101", "members": "role=compute"}},
    }
    site.apply()
    site.run("cabling", "check", "site", "--sim")
    assert "No problem" in page()
    assert "class=faulty" not in page()

    site.run("cabling", "check", "site", "--sim", "--sim-fault", "dead-link:r2-c01", code=2)
    (problem,) = site.json("report")["fabrics"][0]["problems"]
    assert problem["hosts"] == ["r2-c01"]
    assert page().count("class=faulty") == 1
    assert problem["detail"] in page()


def test_the_example_comes_up_and_is_accepted(site):
    skip_if_sanitized("two whole racks")
    shutil.copytree(ROOT / "examples/fabric", site.folder, dirs_exist_ok=True)
    site.written = True
    site.apply()
    site.assert_converged()
    assert site.json("report")["totals"]["traysAccepted"] == 36
    site.run("cabling", "check", "site", "--sim")

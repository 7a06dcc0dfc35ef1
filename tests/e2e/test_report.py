"""The acceptance report, as a browser shows it and as JSON."""

import json
import sys
from collections import Counter

import pytest
from browser import dom_of, screenshot_of
from harness import Site, document

SLOW = "r1-c03"
ELEMENTS = """
    html head meta link title style body main header footer nav section article div span p a b i
    strong small sup br code pre h1 h2 h3 ul li dl dt dd table thead tbody tr th td details summary
    figure figcaption svg defs pattern rect circle path polyline text
"""
HOSTILE = (
    "</dd></pre></td></title></svg><script>document.title='run'</script>"
    "<img src=x onerror=alert(1)> \"'><iframe></iframe> &lt; {} {0} %s <!--"
)


def training(name, scope):
    return {"name": name, "check": "training", "scope": scope, "duration": "2m"}


def small_site(site):
    """Two racks of six trays, five of which must pass."""
    site.racks(2, 6, power="On", host="10.9.{rack}.[1-6]")
    site.model |= {"gpu": "gb200", "slots": [1, 2, 3, 18, 19, 20]}
    stages = [
        {"name": "health", "check": "nvidia-smi"},
        {"name": "all-reduce", "check": "nccl", "scope": "tray"},
        training("rack-training", "rack"),
        training("tray-training", "tray"),
        training("site-training", "site"),
    ]
    spec = {"suite": "none", "stages": stages, "minimumTrays": 5}
    site.others.append(document("BurnIn", "own", spec))
    return site


def page_of(site, *words):
    file = site.folder.parent / "report.html"
    site.sim("report", "--out", file, *words)
    return file


def assert_inert(dom):
    """Nothing that could run, or fetch anything."""
    ids = {one.attributes.get("id") for one in dom.descendants()}
    for one in dom.descendants():
        assert one.tag in ELEMENTS.split()
        assert not [key for key in one.attributes if key.startswith(("on", "src"))]
        link = one.attributes.get("href", "data:,")
        assert link == "data:," or (link[0] == "#" and link[1:] in ids)
    [policy] = [one for one in dom.all("meta") if "http-equiv" in one.attributes]
    assert policy.attributes["content"].startswith("default-src 'none';")
    assert "script-src" not in policy.attributes["content"]


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    """One tray is slow, and another's BIOS differs."""
    site = small_site(Site(tmp_path_factory.mktemp("report")))
    site.overrides["r2-c05"] = {"bios": {"EmbeddedUefiShell": "Disabled"}}
    site.apply(faults=[f"slow-gpu:{SLOW}"], code=2)
    return site


def test_the_page_gives_the_verdict_and_its_evidence(tested):
    dom = dom_of(page_of(tested))
    assert_inert(dom)
    assert dom.all("title")[0].text == "SIMULATED: Acceptance report: test"
    verdict = dom.by_id("verdict")
    assert verdict.all("strong")[0].text == "Accepted, less 1 tray (simulated)"
    assert [one.text for one in verdict.all("dd")] == ["2 of 2", "11 of 12", "44 of 48", "1"]

    first = dom.by_id("racks").all("div", "rack")[0]
    assert "5 good, 5 needed" in first.text
    trays = sorted(first.all("a"), key=lambda one: float(one.all("rect")[0].attributes["y"]))
    assert [one.all("title")[0].text for one in trays[2:4]] == [
        "r1-c04, slot 18: Accepted",
        f"{SLOW}, slot 3: Quarantined",
    ]
    assert dom.by_id(trays[3].attributes["href"][1:]).text.startswith(SLOW)

    [card] = dom.by_id("quarantines").all("article")
    assert card.all("h3")[0].text.startswith(f"{SLOW}slot 3, serial number ")
    assert card.rows()[0][:4] == ["rack-training", "1", "r1-c[01-06]", "✕ Failed"]
    assert ["r1-c[01-02,04-06]", "✓ Passed"] in [row[2:4] for row in card.rows()]
    assert card.all("pre")[0].text

    bandwidth = dom.by_id("stage-1").all("svg", "plot")[0]
    assert len(bandwidth.all("polyline", "typical")[0].attributes["points"].split()) == 10
    assert len(bandwidth.all("path", "limit")) == len(bandwidth.all("path", "published")) == 1
    steps = dom.by_id("stage-2").all("svg", "plot")[0]
    assert len(steps.all("polyline", "failed")) == len(steps.all("path", "limit")) == 1
    assert all("SIMULATED" in plot.text for plot in dom.all("svg", "plot"))

    assert "k = 3, against the dense bf16 peak" in dom.by_id("training").text
    assert "no result is published" in dom.by_id("training").text
    assert dom.by_id("training").rows()[-1][7].endswith("%from 4 GPUs")
    assert "°C" in dom.by_id("peaks").rows()[0][2]
    [odd] = dom.by_id("settings").all("tr", "odd")
    assert odd.text.endswith("r2-c05")
    assert "Real hardware" in dom.by_id("not-tested").text


def test_the_first_screen_shows_the_warning_the_verdict_and_the_map(tested):
    rows = screenshot_of(page_of(tested))

    def heights_of(colour, least):
        return [y for y, row in enumerate(rows) if Counter(row)[colour] >= least]

    warning = heights_of((0xFF, 0xD4, 0x3B), 200)
    verdict = heights_of((0xDF, 0xF1, 0xE6), 200)
    good_trays = heights_of((0xCB, 0xE8, 0xD6), 30)
    bad_tray = heights_of((0xA3, 0x20, 0x1B), 30)
    assert warning[0] < 10
    assert warning[-1] < verdict[0] < verdict[-1] < good_trays[0] < bad_tray[0] < good_trays[-1]
    assert bad_tray[-1] - bad_tray[0] < 10


def test_the_json_counts_only_first_passes_and_survivors(tested, tmp_path):
    tested.sim("report", "--out", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report | {"writtenAt": 0} == tested.json("report") | {"writtenAt": 0}
    assert (report["formatVersion"], report["simulated"]) == (1, True)
    assert (report["verdict"], report["totals"]["traysAccepted"]) == ("accepted", 11)
    assert [(rack["good"], rack["minimum"]) for rack in report["racks"]] == [(5, 5), (6, 5)]

    trials = {trial["id"]: trial for trial in report["trials"]}
    slow = report["racks"][0]["trays"][2]
    assert (slow["name"], slow["standing"]) == (SLOW, "quarantined")
    assert trials[slow["quarantine"]["trials"][0]]["judgement"]["tool"] == "rackform-training"
    assert report["notReproduced"] == []

    stages = {stage["name"]: stage for stage in report["stages"]}
    shapes = stages["rack-training"]["shapes"]
    counted = [trials[one] for shape in shapes for one in shape["passed"]]
    assert [(len(one["nodes"]), one["round"] > 0) for one in counted] == [(6, False), (5, True)]
    assert not any(SLOW in one["nodes"] for one in counted)
    assert [SLOW in trials[one]["nodes"] for shape in shapes for one in shape["failed"]] == [True]

    def speeds(shape):
        return sorted(trials[one]["metrics"]["tokensPerSecondPerGpu"] for one in shape["passed"])

    [tray], [whole] = stages["tray-training"]["shapes"], stages["site-training"]["shapes"]
    assert tray["median"]["metrics"]["tokensPerSecondPerGpu"] == speeds(tray)[5]
    efficiency = 100 * speeds(whole)[0] / speeds(tray)[5]
    assert whole["scalingEfficiencyPercent"] == pytest.approx(efficiency)


def test_a_selection_lists_fewer_trays_and_contacts_none(tested):
    before = tested.events("login", "job-start")
    report = tested.json("report", "--target", "r2-c01")
    [rack] = report["racks"]
    assert ([tray["name"] for tray in rack["trays"]], rack["good"]) == (["r2-c01"], 6)
    assert tested.events("login", "job-start") == before != []


def test_with_no_evidence_nothing_is_accepted(site):
    small_site(site).run("report", "site", "--out", "report.html")
    dom = dom_of(site.folder.parent / "report.html")
    assert_inert(dom)
    assert dom.by_id("simulated") is None
    assert dom.by_id("verdict").all("strong")[0].text == "Not accepted"
    assert len(dom.by_id("racks").all("div", "racks")[0].all("rect", "untested")) == 12
    assert "✓" not in dom.all("main")[0].text


def test_a_hostile_reason_stays_text(site):
    small_site(site).sim("quarantine", "r2-c01", "--reason", HOSTILE + " \udcff\x1b\u202e")
    page = page_of(site)
    assert not {"\x1b", "\u202e"} & set(page.read_text(encoding="utf-8"))
    dom = dom_of(page)
    assert_inert(dom)
    assert dom.all("dd", "reason")[0].text == HOSTILE + " ???"
    assert dom.all("footer")
    assert site.json("report")["racks"][1]["trays"][0]["quarantine"]["reason"].startswith(HOSTILE)


def local_report(site, program, code, **stage):
    """Runs a Python program as this machine's one stage."""
    folder = site.folder.parent
    (folder / "stage.py").write_text(program)
    stage |= {"name": "own", "check": "command", "command": [sys.executable, f"{folder}/stage.py"]}
    small_site(site).others[-1]["spec"] = {"suite": "none", "stages": [stage]}
    words = ("burn-in", "run", "site", "--local", "--out", "r.html", "--json")
    done = site.run(*words, code=code, env={"HOME": str(folder)})
    return json.loads(done.stdout), folder / "r.html"


def test_a_failure_that_does_not_return_is_shown_and_makes_no_figure(site, tmp_path):
    program = f"""
from pathlib import Path
with Path("{tmp_path}/runs").open("a") as runs:
    tps = 500 if runs.tell() else 50
    runs.write("x")
print(f"step: 1  loss: 2.0  tps: {{tps}}  mfu: 1.0%")
"""
    report, page = local_report(site, program, 0, reads="torchtitan", minimum=100)
    assert report["notReproduced"] == [report["trials"][0]["id"]]
    dom = dom_of(page)
    assert dom.by_id("verdict").all("strong")[0].text == "Accepted"
    assert dom.by_id("stages").rows()[0][2].startswith("500 tokens/s/GPU")
    [row] = dom.by_id("not-reproduced").rows()
    assert "50 tokens/s/GPU is under the floor of 100" in row[-1]


def test_a_hostile_log_of_this_machine_stays_text(site):
    noise = HOSTILE.encode() + b"\n\xc0\xaf\xed\xa0\x80\x00\xe2\x80 end\n"
    program = f"import sys\nsys.stdout.buffer.write({noise!r})\nsys.exit(1)\n"
    report, page = local_report(site, program, 2)
    assert HOSTILE in report["trials"][0]["logTail"]
    assert "\x00" not in page.read_text(encoding="utf-8")
    dom = dom_of(page)
    assert_inert(dom)
    assert HOSTILE in dom.all("pre")[0].text
    assert dom.by_id("verdict").all("strong")[0].text == "Not accepted"
    assert dom.by_id("racks") is None


def test_a_large_site_gives_a_small_page(site):
    site.racks(128, 18, host="10.9.{rack}.[1-18]").run("report", "site", "--out", "report.html")
    page = (site.folder.parent / "report.html").read_text()
    assert page.count("<tr id=tray-") == 2304
    assert len(page) < 2_000_000


@pytest.mark.parametrize("name", ["report.html", "report.json"])
def test_only_a_report_is_overwritten(site, name):
    file = small_site(site).folder.parent / name
    file.write_text("notes")
    assert "is not a report" in site.run("report", "site", "--out", name, code=1).stderr
    assert file.read_text() == "notes"
    file.unlink()
    for _ in range(2):
        assert "0 of 12 trays accepted" in site.run("report", "site", "--out", name).stdout


def test_it_says_what_it_needs(site):
    assert "--out report.html" in small_site(site).run("report", "site", code=1).stderr
    assert "not there" in site.run("report", "site", "--out", "no/report.html", code=1).stderr
    assert ".html" in site.run("report", "site", "--out", "site/report.yaml", code=1).stderr

"""`import`, through the binary. The deliveries are made up."""

import json
import shutil
import stat
import subprocess

import pytest
from harness import BINARY, need_tool

COMPUTE_SLOTS = [*range(1, 9), *range(18, 28)]
HEADINGS = "Rack,Type,Slot,Serial,BMC MAC,Host MAC,Factory password,NVOS password\n"


def rack_rows(rack):
    places = [
        *(("compute", slot) for slot in COMPUTE_SLOTS),
        *(("switch", slot) for slot in range(9, 18)),
        *(("power shelf", number) for number in range(1, 9)),
        *(("DPU", slot) for slot in COMPUTE_SLOTS),
    ]
    return [
        f"r{rack:03},{kind},{slot},SN{rack}x{at},02:00:00:01:{rack:02x}:{at:02x},"
        f"02:00:00:02:{rack:02x}:{at:02x},hunter-{rack}-{at},hunter-nvos-{rack}-{at}\n"
        for at, (kind, slot) in enumerate(places)
    ]


class Dock:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, expect=0):
        done = subprocess.run([BINARY, *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == expect, done.stderr
        assert "hunter" not in done.stdout + done.stderr
        return done

    def deliver(self, rows, *flags, expect=0):
        (self.folder / "in.csv").write_text(HEADINGS + "".join(rows))
        return self.run("import", "site", "in.csv", "--model", "gb300-nvl72", *flags, expect=expect)

    def files(self):
        found = (self.folder / "site").rglob("*")
        return {path: path.is_file() and path.read_bytes() for path in found}


@pytest.fixture
def dock(tmp_path):
    """Starts as a new user does: with what the first refusal says to write."""
    dock = Dock(tmp_path)
    refusal = dock.deliver(rack_rows(1), expect=1).stderr
    assert "site/site.yaml" in refusal
    (tmp_path / "site").mkdir()
    (tmp_path / "site/site.yaml").write_text(refusal.split("\n\n", 1)[1])
    return dock


def test_racks_arrive_over_days(dock):
    before = dock.files()
    assert "Would write" in dock.deliver(rack_rows(1), "--dry-run").stdout
    assert dock.files() == before

    first = dock.deliver(rack_rows(2) + rack_rows(1)[2:]).stdout
    assert "Not delivered, so planned: r001-c[01-02]" in first
    assert "2 racks, 106 devices" in dock.run("validate", "site").stdout
    assert "Nothing to write" in dock.deliver(rack_rows(2)).stdout

    spare = "r002,compute,27,SPARE,02:00:00:03:00:01,02:00:00:03:00:02,hunter-spare,\n"
    second = json.loads(dock.deliver([*rack_rows(1), spare], "--json").stdout)
    assert {device["name"]: device["change"] for device in second["devices"]} == {
        "r001-c01": "added",
        "r001-c02": "added",
        "r002-c18": "replaced",
    }
    assert any("r002-d18" in warning for warning in second["warnings"])
    assert "SPARE" in dock.run("explain", "site", "r002-c18").stdout


def test_racks_that_have_not_come_are_named_and_draw_no_warning(dock):
    (dock.folder / "site/racks.yaml").write_text(
        'apiVersion: rackform/v1\nkind: Rack\nmetadata: {name: "r[001-003]"}\n'
        "spec: {model: gb300-nvl72, compute: {}, switches: {}, powerShelves: {}, dpus: {}}\n"
    )
    assert "warning" not in dock.deliver(rack_rows(1)).stderr
    for command in ("validate", "status"):
        done = dock.run(command, "site")
        assert ("r[002-003]" in done.stdout, done.stderr) == (True, "")


def test_8_passwords_stay_in_a_protected_file_that_git_ignores(dock):
    need_tool(shutil.which("git"), "git")
    site = dock.folder / "site"
    (site / "kept.csv").write_text(HEADINGS + "".join(rack_rows(1)))
    done = dock.run("import", "site", "site/kept.csv", "--model", "gb300-nvl72")
    assert "keep its passwords out of Git" in done.stderr
    (site / "kept.csv").unlink()
    holders = [path for path, content in dock.files().items() if content and b"hunter" in content]
    assert holders == [site / ".secrets/factory-passwords.json"]
    assert stat.S_IMODE(holders[0].stat().st_mode) == 0o600
    subprocess.run(["git", "init", "-q"], cwd=site, check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=site)
    assert listed.split() == [b"deliveries/r001.yaml", b"racks/r001.yaml", b"site.yaml"]


def test_a_refused_import_changes_nothing(dock):
    dock.deliver(rack_rows(1))
    before = dock.files()
    twice = rack_rows(3)[0].replace("SN3x0", "SN1x5")
    refusal = dock.deliver([*rack_rows(2), twice, *rack_rows(3)[1:]], expect=1).stderr
    assert "in.csv:55:1" in refusal
    assert "r001-c06" in refusal
    assert dock.files() == before

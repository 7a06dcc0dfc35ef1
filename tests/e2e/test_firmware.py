"""Bundles, their headers and downloads, and the firmware command. Every package is synthetic."""

import hashlib
import http.server
import json
import struct
import threading
import zlib
from contextlib import contextmanager

import pytest
from harness import GB200_BUNDLES, document

REVISION_1_3 = bytes.fromhex("7b291c996db64208801b02026e463c78")
HMC_COMPONENTS = {"HMC::": "GB200Nvl-25.06-A", "GPU::": "97.00.B9.00.69"}
SHELF_BUNDLES = {
    "delta-pmc": {"FW_PMC_primary": "3.3.8"},
    "delta-psu": {"FW_PSU_*": "01060106"},
    "liteon-pmc": {"pmc_*": "r1.4.0"},
    "liteon-psu": {"FW_PSU_*": "0xf1 / 0xf1"},
}


def package(name="GB200-P4975_0004", components=HMC_COMPONENTS):
    """One record and one image for each component."""

    def text(value):
        return bytes([1, len(value)]) + value.encode()

    def header(size):
        fields = REVISION_1_3 + struct.pack("<BH13xH", 4, size, 8) + text(name)
        fields += bytes([len(components)])
        for at, names in enumerate(components):
            record = struct.pack("<BIBBHIB", 0, 0, 1, len(names), 0, 0, 1 << at) + names.encode()
            fields += struct.pack("<H", len(record) + 2) + record
        fields += struct.pack("<BH", 0, len(components))
        for at, version in enumerate(components.values()):
            fields += struct.pack("<HH8xII", 10, at, size + 1000 * at, 1000)
            fields += text(version) + bytes(4)
        return fields + struct.pack("<II", zlib.crc32(fields), zlib.crc32(payload))

    payload = b"image" * 200 * len(components)
    return header(len(header(0))) + payload


def declare(site, content, role="hmc", **keys):
    bundle = {"role": role, "sha256": hashlib.sha256(content).hexdigest(), **keys}
    if "url" not in keys:
        bundle["file"] = f"{role}.fwpkg"
        (site.folder / bundle["file"]).write_bytes(content)
    site.bundles[role] = bundle
    site.compute["firmware"] = "baseline"
    site.env |= {"RACKFORM_CACHE": str(site.folder.parent / "cache"), "no_proxy": "*"}
    return site


@contextmanager
def serving(content):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hmc.fwpkg", requests
        finally:
            server.shutdown()


def with_group(site, group, count, bundles, **spec):
    """A rack of one tray, in which only this group is managed."""
    site.racks().firmware(bundles)
    site.rack = None
    model = {"compute": site.model, group: {"count": count}}
    members = {"bmc": f"127.0.9.[1-{count}]", "firmware": "baseline", **spec}
    rack = {"model": "small", group: members}
    if group == "dpus":
        rack["compute"] = {"bmc": "127.0.8.1"}
    site.others += [document("RackModel", "small", model), document("Rack", "r1", rack)]
    return site


def test_a_header_gives_the_versions(site):
    declare(site.racks(power="On"), package())
    offline = json.loads(site.run("plan", "site", "--offline", "--json").stdout)["changes"]
    assert {"firmware.HGX_FW_GPU_*": "97.00.B9.00.69"}.items() <= {
        change["field"]: change["to"] for change in offline
    }.items()
    site.apply()
    site.assert_converged()
    assert site.json("discover")["devices"][0]["firmware"]["HGX_FW_GPU_3"] == "97.00.B9.00.69"


@pytest.mark.parametrize(
    ("content", "role", "cause"),
    [
        (package()[:-1], "hmc", "hmc.fwpkg is cut off"),
        (package().replace(b"97.00", b"98.00"), "hmc", "header does not match its checksum"),
        (package()[:-1] + b"!", "hmc", "its images do not match their checksum"),
        (package(), "bmc", "is a package for a compute tray's HMC, not for the role bmc"),
        (b"a tar file", "hmc", "has no PLDM header, so the hmc bundle needs 'versions'"),
        (b"an image", "bluefield", "has no PLDM header, so the bluefield bundle needs 'versions'"),
        (b"", "hmc", "is empty"),
    ],
    ids=["cut", "header", "payload", "role", "versions", "in-band", "empty"],
)
def test_a_bad_bundle_stops_an_apply_and_no_status(site, content, role, cause):
    declare(site.racks(power="On", host="127.0.7.1"), content, role)
    error = site.apply(code=1).stderr
    assert cause in error
    assert "site.yaml:" in error
    assert site.events("write", "flash") == []
    site.sim("status")


def test_a_rehearsal_refuses_a_file_with_another_digest(site):
    site.racks(power="On").firmware(GB200_BUNDLES)
    (site.folder / "hmc.fwpkg").write_bytes(b"another file")
    assert "not the declared" in site.apply(code=1).stderr
    assert site.events("write") == []


def test_validate_finds_a_cut_off_bundle_and_a_contradiction(site):
    declare(site.racks(), package()[:-1])
    assert "is cut off" in site.run("validate", "site", code=1).stderr
    declare(site, package(), versions={"HGX_FW_GPU_*": "97.00.B9.00.70"})
    warnings = site.run("validate", "site").stderr
    assert warnings.count("declared as 97.00.B9.00.70, and its header says 97.00.B9.00.69") == 1


def test_a_package_of_the_other_generation_blocks_the_tray(site):
    declare(site.racks(power="On"), package()).model["gpu"] = "gb300"
    result = site.apply(code=2)
    assert "is for gb200 trays, and its rack model has gb300" in result.stdout + result.stderr
    assert site.events("flash") == []


def test_a_url_is_fetched_once_and_only_for_real_devices(site):
    with serving(package()) as (url, requests):
        declare(site.racks(power="On"), package(), url=url)
        site.run("validate", "site")
        assert "(as its header says)" in site.run("plan", "site", "--offline").stdout
        assert "so the stand-in 99." in site.apply().stderr
        site.assert_converged()
        assert site.tally()["flash"] == 1
        assert requests == []

        # Nothing answers at the site's addresses yet, but each plan first needs the header.
        plans = [site.start("plan", "site", "--allow-unreachable") for _ in range(3)]
        assert [plan.communicate() and plan.returncode for plan in plans] == [0] * 3
        with site.served():
            site.live("apply", "--yes")
            site.live("plan", "--detailed-exitcode")
    assert requests == ["/hmc.fwpkg"]
    assert [event["sha256"] for event in site.events("flash")] == [site.bundles["hmc"]["sha256"]]


def test_a_download_that_is_cut_off_is_refused_before_any_write(site):
    with serving(package()[:-1]) as (url, _):
        declare(site.racks(power="On"), package()[:-1], url=url, versions=GB200_BUNDLES["hmc"])
        with site.served():
            assert f"{url} is cut off" in site.live("apply", "--yes", code=1).stderr
    assert site.events("write", "flash") == []


@pytest.mark.parametrize(("builder", "cycles"), [("lenovo-gb300", 1), ("dell-gb200", 2)])
def test_an_ami_tray_takes_the_cycles_of_its_recipe(site, builder, cycles):
    bundles = {"hmc": {"HGX_FW_GPU_*": "98.00.00.00.01"}, "bmc": {"BMC": "99.01.0"}}
    if builder == "dell-gb200":
        bundles["bios"] = {"HGX_FW_CPU_*": "99.00.01"}
    site.racks(builder=builder, power="On").firmware(bundles).compute["builder"] = builder
    site.apply()
    site.assert_converged()
    assert (site.tally()["flash"], site.tally()["aux-cycle"]) == (len(bundles), cycles)


@pytest.mark.parametrize("builder", [None, "liteon"])
def test_shelves_take_their_own_bundles_and_keep_the_rack_supplied(site, builder):
    with_group(site, "powerShelves", 4, SHELF_BUNDLES, builder=builder, minimum=2).apply()
    site.assert_converged()
    flashes = site.events("flash")
    assert sorted(event["device"] for event in flashes) == sorted(2 * [f"r1-p0{n}" for n in "1234"])
    # After the canary two shelves go together, and the third waits until one has been flashed.
    first, second, third = (event["time"] for event in flashes[2:5])
    assert second - first < 60_000 < 9 * 60_000 < third - first
    assert site.json("firmware")["versions"][0]["standing"] == "on-baseline"


@pytest.mark.parametrize("fault", ["dead", "shelves-off"])
def test_a_shelf_that_supplies_nothing_is_not_counted_as_spare(site, fault):
    with_group(site, "powerShelves", 3, {"delta-pmc": SHELF_BUNDLES["delta-pmc"]}, minimum=2)
    result = site.apply("--exclude", "r1-p01", faults=[f"{fault}:r1-p01"], code=2)
    assert "cannot count on r1-p01" in result.stdout + result.stderr
    assert site.events("flash") == []


def test_with_a_dead_shelf_the_others_are_flashed_in_turn(site):
    with_group(site, "powerShelves", 4, {"delta-pmc": SHELF_BUNDLES["delta-pmc"]}, minimum=2)
    site.apply("--exclude", "r1-p01", faults=["dead:r1-p01"])
    first, second, third = (event["time"] for event in site.events("flash"))
    assert min(second - first, third - second) > 9 * 60_000


def test_a_rack_with_no_spare_shelf_is_not_flashed(site):
    with_group(site, "powerShelves", 2, SHELF_BUNDLES, minimum=2)
    result = site.apply(code=2)
    assert "fewer than its minimum of 2 shelves" in result.stdout + result.stderr
    assert site.events("flash") == []


def test_a_shelf_with_a_failed_supply_gets_its_controller_s_firmware_only(site):
    with_group(site, "powerShelves", 1, SHELF_BUNDLES)
    result = site.apply(faults=["psu-failed:r1-p01"], code=2)
    assert "its supplies are not flashed until all of them work" in result.stdout + result.stderr
    assert site.tally() == {"flash": 1}


def test_a_dpu_s_bmc_is_flashed(site):
    with_group(site, "dpus", 1, {"dpu-bmc": {"BMC_Firmware": "BF-25.04-7"}}).apply()
    site.assert_converged()
    assert site.tally("r1-d01") == {"flash": 1}


def test_1_firmware_lists_the_odd_ones_first_and_writes_nothing(site):
    site.racks(trays=3, power="On").past_factory().firmware(GB200_BUNDLES)
    site.apply("--exclude", "r1-c02")
    writes = len(site.events("write"))
    text = site.sim("firmware", code=2).stdout
    odd, usual = text.split("On the baseline")
    rows = [line.split() for line in odd.splitlines()]
    assert any(row[0::3] == ["r1-c02", "97.00.B9.00.69"] and "GPU_[" in row[1] for row in rows)
    assert "r1-c[01,03]" in usual
    assert "1 device is off the baseline" in usual
    assert "UEFI" not in text
    assert "UEFI" in site.sim("firmware", "--all", code=2).stdout
    site.sim("firmware", "--target", "r1-c01")
    first = site.json("firmware", code=2)["versions"][0]
    assert (first["standing"], first["devices"]) == ("off-baseline", ["r1-c02"])

    del site.compute["firmware"]
    first = site.json("firmware")["versions"][0]
    assert (first["standing"], first["devices"]) == ("minority", ["r1-c02"])
    assert len(site.events("write")) == writes


def test_every_provider_s_bundles_are_rehearsed_and_listed_without_their_files(site):
    site.racks(power="On", host="127.0.7.1")
    for role in ("bmc", "connectx", "nvos", "switch-bmc", "dpu-bmc", "delta-psu"):
        declare(site, role.encode(), role, url=f"http://127.0.0.1:1/{role}")
    site.rack = None
    groups = {"switches": {"host": "127.0.6.1"}, "dpus": {}, "powerShelves": {}}
    model = {"compute": site.model, **{group: {"count": 1} for group in groups}}
    for at, group in enumerate(groups.values(), 1):
        group |= {"bmc": f"127.0.9.{at}", "firmware": "baseline"}
    groups["switches"]["hostAccess"] = {"password": {"env": "PW"}}
    rack = {"model": "small", "compute": site.compute, **groups}
    site.others += [document("RackModel", "small", model), document("Rack", "r1", rack)]
    site.apply()
    site.assert_converged()
    covered = [one for one in site.json("firmware")["versions"] if one["baseline"]]
    assert sorted(one["devices"][0] for one in covered) == [
        f"r1-{name}01" for name in ("c", "c", "d", "p", "s", "s")
    ]

    site.bundles["connectx"]["sha256"] = site.bundles["nvos"]["sha256"] = "ab" * 32
    off = [one for one in site.json("firmware", code=2)["versions"] if one["baseline"]][:2]
    assert [(one["standing"], one["components"][0][:4]) for one in off] == [
        ("off-baseline", "Conn"),
        ("off-baseline", "NVOS"),
    ]


def test_2_firmware_does_not_call_an_unread_device_fine(site):
    site.racks().firmware(GB200_BUNDLES)
    assert "r1-c01" in site.sim("firmware", code=1).stdout
    assert len(site.json("firmware", "--allow-unreachable")["unread"]) == 1

"""Switch trays through NVOS: its password, its image and the tray's firmware."""

import hashlib
import json
import os
import struct
import tarfile
import zlib
from collections import Counter

import pytest
from harness import PASSWORD, SANITIZED, Site, document, free_port
from test_firmware import package, serving
from test_kill import kill_everywhere

SWITCH = "r1-s01"
BUNDLES = {
    "switch-cpld": {"CPLD1": "CPLD000370_REV0700"},
    "switch-bmc": {"BMC": "88.0002.1958", "FPGA": "0.1C", "EROT-BMC": "01.04.0031.0000"},
    "switch-bios": {"BIOS": "0ACTV_00.01.024"},
    "nvos": {"NVOS": "25.02.4317"},
}
NEEDED = ["CPLD1", "BMC", "EROT", "FPGA", "BIOS", "NVOS"]


class SwitchSite(Site):
    """A rack of switch trays alone."""

    def with_switches(self, roles=(), count=1):
        self.count = count
        net = f"127.{100 + os.getpid() % 100}"
        self.access = {"username": "admin", "password": {"env": "PW"}, "sshPort": free_port()}
        self.switches = {
            "bmc": f"{net}.2.[1-{count}]:{free_port()}",
            "host": f"{net}.3.[1-{count}]:{free_port()}",
            "power": "On",
            "hostAccess": self.access,
        }
        return self.switch_firmware({role: BUNDLES[role] for role in roles})

    def switch_firmware(self, roles):
        self.firmware(roles)
        self.switches["firmware"] = "baseline" if roles else None
        return self

    def write(self):
        compute = {"count": 1, "gpusPerTray": 4, "builder": "nvidia-gb200"}
        model = {"compute": compute, "switches": {"count": self.count}}
        switches = {key: value for key, value in self.switches.items() if value}
        kept = self.others
        self.others = [
            *kept,
            document("RackModel", "small", model),
            document("Rack", "r1", {"model": "small", "switches": switches}),
        ]
        super().write()
        self.others = kept

    def installs(self, device=SWITCH):
        return [event["component"] for event in self.events("nvos-install", device=device)]

    def work(self):
        kinds = ("nvos-install", "nvos-power-cycle", "nvos-password", "aux-cycle")
        return Counter(event["event"] for event in self.events(*kinds))

    def state_file(self):
        return self.folder / ".rackform" / self.record_folder / "switches" / SWITCH / "state.json"

    def files_left(self):
        return json.loads(self.state_file().read_text())["files"]

    def meanwhile(self, **state):
        """What someone else has done to the switch between two runs."""
        self.state_file().write_text(json.dumps(json.loads(self.state_file().read_text()) | state))


@pytest.fixture
def rack(tmp_path):
    return SwitchSite(tmp_path)


def test_every_bundle_shares_one_power_cycle(rack):
    rack.with_switches(BUNDLES, count=2).apply()
    for switch in (SWITCH, "r1-s02"):
        assert rack.installs(switch) == NEEDED
        assert len(rack.events("aux-cycle", device=switch)) == 1
    assert rack.files_left() == {}
    rack.assert_converged()


def test_1_a_plan_leaves_the_factory_password_alone(rack):
    rack.with_switches(BUNDLES)
    for _ in range(6):
        assert "nvos.password" in rack.sim("plan").stdout
    assert rack.events("write", "nvos-password", "violation") == []


def test_the_oldest_image_makes_room_for_a_third(rack):
    rack.with_switches(["nvos"]).apply()
    rack.switch_firmware({"nvos": {"NVOS": "25.02.4463"}})
    assert "25.02.2445" in rack.sim("plan").stdout
    rack.apply()
    assert rack.installs() == ["NVOS", "NVOS"]
    rack.assert_converged()


def test_a_rotated_password_outlasts_a_power_cycle(rack):
    rack.with_switches().apply()
    rack.access |= {"password": {"env": "NEW"}, "previousPassword": {"env": "PW"}}
    rack.switch_firmware({"switch-bios": BUNDLES["switch-bios"]}).apply()
    assert [event["by"] for event in rack.events("nvos-password")] == ["terminal", "revision"]
    del rack.access["previousPassword"]
    rack.assert_converged()


def test_an_image_that_loses_the_password_is_given_it_again(rack):
    rack.with_switches().apply()
    partitions = {"1": "nvos-25.02.2445", "2": "nvos-25.02.4317"}
    rack.meanwhile(partitions=partitions, next="2", savedPassword="")
    rack.switch_firmware({"nvos": BUNDLES["nvos"]}).apply()
    assert rack.work() == {"nvos-password": 2, "nvos-power-cycle": 1, "aux-cycle": 1}
    rack.assert_converged()


def test_5_nothing_cuts_a_switch_under_someone_elses_install(rack):
    rack.with_switches().apply()
    rack.meanwhile(jobs={"1": {"action": "@install", "component": "BMC", "end": 2**60}})
    rack.switches["power"] = "Off"
    assert "is flashing: NVOS's job 1: Installing BMC" in rack.apply(code=None).stdout
    assert rack.events("power-off") == []


def test_a_wrong_password_never_locks_the_account(rack):
    rack.with_switches().apply()
    before = len(rack.events("nvos-login-refused"))
    rack.access["password"] = {"env": "NEW"}
    outputs = [rack.sim("plan", code=None).stdout for _ in range(5)]
    assert "it refused the declared and the factory password" in outputs[0]
    assert "so as not to lock the account" in outputs[-1]
    assert len(rack.events("nvos-login-refused")) - before == 4
    assert rack.events("violation") == []


def test_4_a_failed_install_is_quoted_and_nothing_is_power_cycled(rack):
    rack.with_switches(["switch-bios", "nvos"])
    failed = rack.apply(faults=[f"nvos-install-fails:{SWITCH}"], code=None)
    assert failed.returncode != 0
    assert "NVOS says: Failed to install BIOS: write verification failed" in failed.stdout
    assert rack.events("aux-cycle") == []

    rack.apply()
    assert len(rack.events("nvos-upload")) == 2, "the whole copy is not sent again"
    rack.assert_converged()


def test_2_a_switch_whose_system_is_down_holds_up_no_other(rack):
    rack.with_switches(count=2)
    result = rack.apply(faults=[f"nvos-down:{SWITCH}"], code=None)
    assert result.returncode != 0
    assert [event["device"] for event in rack.events("nvos-password")] == ["r1-s02"]
    assert "NVOS" in rack.statuses()[SWITCH]["reason"]


def test_3_another_certificate_gets_no_password(rack):
    rack.with_switches().apply()
    rack.access["password"] = {"env": "NEW"}
    refused = len(rack.events("nvos-login-refused"))
    assert "accept" in rack.sim("plan", faults=[f"new-certificate:{SWITCH}"], code=None).stdout
    assert len(rack.events("nvos-login-refused")) == refused


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("leak", "reads Critical"), ("swapped-tray", "serial number has changed")],
)
@pytest.mark.parametrize("due", ["install", "power cycle"])
def test_3_a_hazard_that_follows_the_plan_stops_nvos(rack, fault, cause, due):
    rack.with_switches().apply()
    if due == "power cycle":
        rack.meanwhile(partitions={"1": "nvos-25.02.2445", "2": "nvos-25.02.4317"}, next="2")
    rack.switch_firmware({"nvos": BUNDLES["nvos"]}).sim("plan", "--out", "saved")
    writes = rack.events("write")
    words = ("apply", "saved", "--yes", "--sim", "--sim-fault", f"{fault}:{SWITCH}")
    assert cause in rack.run(*words, code=2).stdout
    assert rack.events("write") == writes


@pytest.mark.parametrize("more", [[], ["tasks-unreadable"]], ids=["jobs listed", "no listing"])
def test_5_a_lost_answer_repeats_nothing(rack, more):
    rack.with_switches(["switch-bios", "nvos"])
    rack.apply(faults=[f"{fault}:{SWITCH}" for fault in ("lost-reply", *more)])
    assert rack.installs() == ["BIOS", "NVOS"]
    assert len(rack.events("aux-cycle")) == 1
    rack.assert_converged()


@pytest.mark.parametrize("saved", [False, True], ids=["site", "saved plan"])
def test_5_a_switch_goes_on_from_any_kill(rack, saved):
    rack.with_switches(["switch-bios", "nvos"])

    def prepare():
        if saved:
            rack.sim("plan", "--out", "saved")
        return "saved" if saved else "site"

    def tally():
        assert rack.files_left() == {}
        return rack.work()

    # The stride is odd, so that kills fall both before and after a commit.
    stride = int(os.environ.get("RACKFORM_KILL_STRIDE", 21 if SANITIZED else 5))
    kill_everywhere(rack, int(saved), prepare, stride=stride, tally=tally)


def cpld_package(image, version):
    """A synthetic PLDM package, revision 1.0, of one component."""
    name, names = b"P4978_0007", b"CPLD"
    descriptor = struct.pack("<HHI", 1, 4, 0x1647)
    record = struct.pack("<BIBBHB", 1, 0, 1, len(names), 0, 1) + names + descriptor
    records = struct.pack("<BH", 1, len(record) + 2) + record
    size = 36 + len(name) + len(records) + 2 + 22 + len(version) + 4
    header = bytes.fromhex("F018878CCB7D49439800A02F059ACA02")
    header += struct.pack("<BH13xHBB", 1, size, 8, 1, len(name)) + name + records
    header += struct.pack("<HHHIHHIIBB", 1, 10, 1, 0, 0, 0, size, len(image), 1, len(version))
    header += version
    return header + struct.pack("<I", zlib.crc32(header)) + image


def test_nvos_gets_the_image_in_a_cpld_package(rack):
    rack.with_switches(["switch-cpld"])
    rack.env["ADMIN"] = "admin"
    rack.access["factoryPassword"] = {"env": "ADMIN"}
    with rack.served():  # It knows the bare image, and no package.
        bundle = rack.bundles["switch-cpld"]
        image = (rack.folder / bundle["file"]).read_bytes()
        content = cpld_package(image, b"000370_REV0700")
        (rack.folder / "cpld.fwpkg").write_bytes(content)
        bundle |= {"file": "cpld.fwpkg", "sha256": hashlib.sha256(content).hexdigest()}
        rack.live("apply", "--yes")
    (upload,) = rack.events("nvos-upload")
    assert upload["path"].startswith("/host/fw-images/cpld/")
    assert upload["path"].endswith(".vme")
    assert rack.events("nvos-install")[0]["sha256"] == hashlib.sha256(image).hexdigest()


def test_a_download_that_is_cut_off_reaches_no_switch(rack):
    rack.with_switches(["switch-bmc"])
    rack.env |= {"ADMIN": "admin", "RACKFORM_CACHE": str(rack.folder / "cache"), "no_proxy": "*"}
    rack.access["factoryPassword"] = {"env": "ADMIN"}
    content = package("GB200-P4978_0004", {"BMC::": "88.0002.1958"})[:-1]
    with serving(content) as (url, _), rack.served():
        bundle = rack.bundles["switch-bmc"]
        del bundle["file"]
        bundle |= {"url": url, "sha256": hashlib.sha256(content).hexdigest()}
        assert f"{url} is cut off" in rack.live("apply", "--yes", code=1).stderr
    assert rack.events("nvos-upload") == []


def test_8_a_refused_password_is_not_shown(rack):
    rack.with_switches()
    rack.env |= {"ADMIN": "admin", "WEAK": "x-admin-7Qz"}
    rack.access["factoryPassword"] = {"env": "ADMIN"}
    with rack.served():
        rack.access["password"] = {"env": "WEAK"}
        forced = rack.live("apply", "--yes", code=None).stdout
        rack.access["password"] = {"env": "PW"}
        rack.live("apply", "--yes")
        rack.access |= {"password": {"env": "WEAK"}, "previousPassword": {"env": "PW"}}
        rotated = rack.live("apply", "--yes", code=None).stdout
    for output in (forced, rotated):
        assert "contains the user name" in output
        for secret in ("7Qz", "eC1hZG1pbi03UXo", PASSWORD):
            assert secret not in output


def test_1_logs_hold_what_nvos_shows_and_write_nothing(rack, tmp_path):
    rack.with_switches().apply()
    writes = rack.events("write")
    rack.sim("logs", SWITCH, "--out", tmp_path / "logs.tar.gz")
    with tarfile.open(tmp_path / "logs.tar.gz") as archive:
        (name,) = (one for one in archive.getnames() if one.endswith("nvos/platform-firmware.json"))
        assert json.load(archive.extractfile(name))["BMC"]["actual-firmware"] == "88.0002.1950"
    assert rack.events("write") == writes

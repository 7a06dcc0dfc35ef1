"""The client against trees captured from real BMCs, which we did not write."""

import json

import pytest
from capture_server import serve

# capture: vendor, model, serial, inventory entries, one entry and its version
TRUTH = {
    "gb200-compute-nvidia": (
        "NVIDIA", "GB200 NVL", "1333024020524", 30, "HGX_FW_GPU_1", "97.00.72.00.00"),
    "gb300-compute-supermicro": (
        "Supermicro", "GB NVL", "HA258S046822", 29, "HGX_FW_GPU_3", "97.10.3E.00.05"),
    "nvswitch-tray-nvidia": (
        "NVIDIA", "N5110_LD", "MT2519600UDR", 11, "MGX_FW_BMC_0", "88.0002.1950"),
    "bluefield3-dpu": (
        "Nvidia", "BlueField-3 SmartNIC Main Card", "MT2423600ANG", 14, "DPU_NIC", "32.43.1008"),
    "ami-dgx-h100": ("AMI", "DGXH100", "1662923610124", 66, "HGX_FW_BMC_0", "HGX-22.10-1-rc57"),
    "dell-r750-idrac9": (
        "Dell", "PowerEdge R750", "CNIVC0014M0388", 29,
        "Installed-25227-6.00.30.00__iDRAC.Embedded.1-1", "6.00.30.00"),
    "hpe-dl385-ilo5": (
        "HPE", "ProLiant DL385 Gen10 Plus v2", "MXQ302099S", 48, "1", "2.72 Sep 04 2022"),
    "dmtf-rackmount1": ("Contoso", "3500", "437XR1138R2", 3, "BMC", "1.45.455b66-rev4"),
    "powershelf-delta": ("Delta Electronics Inc.", "AHE50V660A33KWR", "REDACTED", 0, None, None),
    "powershelf-liteon": ("LITE-ON TECHNOLOGY CORP.", "PF-1333-7RB", "REDACTED", 0, None, None),
}  # fmt: skip
MACHINES = [name for name in TRUTH if "shelf" not in name]


def output(site, *words, code=0):
    return json.loads(site.run(words[0], "site", *words[1:], "--json", code=code).stdout)


def changes(site):
    return {c["field"]: (c["from"], c["to"]) for c in output(site, "plan")["changes"]}


def tray(site, tree, builder, number):
    """A rack in which only the tray of this number is there."""
    site.racks(trays=18, builder=builder)
    others = ",".join(f"r1-c{n:02}" for n in range(1, 19) if n != number)
    site.overrides = {others: {"lifecycle": "planned"}, f"r1-c{number:02}": {"bmc": tree.url}}


@pytest.mark.parametrize("sessions", [True, False], ids=["sessions", "basic"])
@pytest.mark.parametrize("capture", TRUTH)
def test_discover_reads_what_the_capture_holds(site, capture, sessions):
    vendor, model, serial, entries, component, version = TRUTH[capture]
    with serve(capture, sessions) as tree:
        site.server("s1", tree.url)
        [found] = output(site, "discover")["devices"]
    assert (found["vendor"], found["model"], found["serial"]) == (vendor, model, serial)
    assert (found["reachable"], found["error"], found["power"]) == (True, None, "On")
    assert len(found["firmware"]) == entries
    assert found["firmware"].get(component) == version
    assert tree.writes == []


@pytest.mark.parametrize("capture", MACHINES)
def test_plan_compares_power(site, capture):
    with serve(capture) as tree:
        server = site.server("s1", tree.url, power="On")
        assert changes(site) == {}
        server["power"] = "Off"
        assert changes(site) == {"power": ("On", "Off")}
    assert tree.writes == []
    methods = [method for method, _ in tree.requests]
    assert methods.count("POST") == methods.count("DELETE") == 2


def test_plan_of_the_gb200_tray_names_each_odd_component(site):
    with serve("gb200-compute-nvidia") as tree:
        tray(site, tree, "nvidia-gb200", 1)
        site.compute |= {"bios": {"TPM": "Enabled", "EGM": True}, "bootOrder": ["http", "disk"]}
        site.firmware({"hmc": {"HGX_FW_GPU_*": "97.00.6C.00.03", "HGX_FW_CPU_*": "2.03.13"}})
        assert changes(site) == {
            "firmware.HGX_FW_GPU_1": ("97.00.72.00.00", "97.00.6C.00.03"),
            "bios.EGM": ("false", "true"),
            "bootOrder": ("disk, Boot0001, Boot000E", "http, disk"),
        }


def test_the_gb200_capture_shows_a_leak_which_blocks_its_changes(site):
    with serve("gb200-compute-nvidia") as tree:
        site.server("s1", tree.url, bios={"EGM": True})
        assert [change["blocked"] for change in output(site, "plan")["changes"]] == [True]
        result = site.run("apply", "site", "--yes", code=2)
    assert "Chassis_0_LeakDetector_1_ColdPlate reads Critical" in result.stdout
    assert tree.writes == []


def test_plan_of_the_gb300_tray_follows_its_recipe_and_checks_its_slot(site):
    with serve("gb300-compute-supermicro") as tree:
        tray(site, tree, "nvidia-gb200", 18)  # The tray itself says who built it.
        site.firmware({"hmc": {"HGX_FW_BMC_0": "25.07-7"}, "bios": {"HGX_FW_CPU_*": "34"}})
        assert changes(site) == {f"firmware.HGX_FW_CPU_{n}": ("33", "34") for n in (0, 1)}
        tray(site, tree, "supermicro-gb300", 17)
        [blocked] = output(site, "plan")["leftAlone"]
    assert "sits in slot 27, and this name belongs in slot 26" in blocked["reason"]


@pytest.mark.parametrize(
    ("capture", "bios", "boot", "settings"),
    [
        ("dell-r750-idrac9", {"LogicalProc": "Disabled"}, ["disk"], "/Bios/Settings"),
        ("hpe-dl385-ilo5", {"Sriov": "Disabled"}, ["pxe:88:e9:a4:80:9d:a2"], "/bios/settings/"),
        ("ami-dgx-h100", {"AcpiSpcrConsoleRedirectionEnable": False}, ["http", "DGX*"], "/Bios/SD"),
        ("dmtf-rackmount1", {"ProcCoreDisable": 2}, None, "/Bios/Settings"),
    ],
)
def test_apply_writes_where_each_vendor_links_to(site, capture, bios, boot, settings):
    with serve(capture) as tree:
        site.server("s1", tree.url, bios=bios, bootOrder=boot)
        site.run("apply", "site", "--yes", "--time-scale", 100)
        site.run("plan", "site", "--detailed-exitcode")
    [(uri, body)] = [(uri, body) for _, uri, body in tree.writes if "Attributes" in body]
    assert uri.endswith(settings)
    assert body["Attributes"] == bios
    assert ("@Redfish.SettingsApplyTime" in body) == capture.startswith("dell")
    resets = [body["ResetType"] for *_, body in tree.writes if "ResetType" in body]
    assert resets == ["GracefulShutdown", "On"]


def test_a_new_account_on_idrac_takes_a_free_slot(site):
    site.bmc["accounts"] = {"monitor": {"password": {"env": "MONITOR"}, "role": "ReadOnly"}}
    with serve("dell-r750-idrac9") as tree:
        site.server("s1", tree.url)
        site.run("apply", "site", "--yes")
        [(method, uri, body)] = tree.writes
    assert (method, body["UserName"], body["Enabled"]) == ("PATCH", "monitor", True)
    assert uri.rsplit("/", 1)[1] not in ("1", "2", "3")


@pytest.mark.parametrize("capture", MACHINES)
def test_an_emitted_site_adopts_the_machine_as_it_is(site, capture):
    with serve(capture) as tree:
        site.server("s1", tree.url)
        site.run("discover", "site", "--emit-site", "adopted.yaml")
        plan = json.loads(site.run("plan", "adopted.yaml", "--json").stdout)
    assert plan["changes"] == []
    assert bool(plan["leftAlone"]) == (capture == "gb200-compute-nvidia")
    assert 'power: "On"' in (site.folder.parent / "adopted.yaml").read_text()


def test_a_factory_tray_that_is_already_on_is_rebooted_within_the_plans_bounds(site):
    account = "/redfish/v1/AccountService/Accounts/root"
    demand = {"MessageId": "Base.1.18.1.PasswordChangeRequired", "MessageArgs": [account]}

    def until_the_password_is_set(method, path, body):
        if tree.writes or method == "PATCH" or path == "/redfish/v1/":
            return None
        if method == "GET":
            return 403, {}, json.dumps({"error": {"@Message.ExtendedInfo": [demand]}}).encode()
        return (401, {}, b"") if method == "POST" and b"0penBmc" not in body else None

    site.bmc["factoryPassword"] = {"env": "FACTORY"}
    with serve("gb300-compute-supermicro") as tree:
        tree.intercept = until_the_password_is_set
        site.server("s1", tree.url, power="On", bios={"SR_IOVSupport": "Enabled"})
        assert [visit["disruption"] for visit in output(site, "plan")["visits"]] == ["reboot"]
        site.run("apply", "site", "--yes", "--time-scale", 100)
        assert changes(site) == {}
    assert tree.writes[0][:2] == ("PATCH", account)


def test_firmware_that_a_host_hides_while_off_is_judged_once_it_is_on(site):
    def hide_the_gpus(_, path, __):
        off = tree.get("/redfish/v1/Systems/System_0")["PowerState"] == "Off"
        return (404, {}, b"") if off and "HGX_FW_GPU" in path else None

    with serve("gb300-compute-supermicro") as tree:
        tree.edit("/redfish/v1/Systems/System_0", {"PowerState": "Off"})
        tree.intercept = hide_the_gpus
        tray(site, tree, "supermicro-gb300", 18)
        site.firmware({"hmc": {"HGX_FW_GPU_*": "97.10.3E.00.05"}}).compute["power"] = "On"
        site.run("apply", "site", "--yes", "--time-scale", 100)
        assert changes(site) == {}
    assert [body for *_, body in tree.writes] == [{"ResetType": "On"}]


@pytest.mark.parametrize("sign", ["updating", "no tasks"])
def test_5_a_tray_that_may_be_flashing_is_not_shut_down_at_once(site, sign):
    with serve("gb300-compute-supermicro") as tree:
        site.server("s1", tree.url, power="Off")
        if sign == "updating":
            tree.edit("/redfish/v1/UpdateService", {"Status": {"State": "Updating"}})
            assert "is flashing" in site.run("apply", "site", "--yes", code=2).stdout
            assert tree.writes == []
        else:
            tree.edit("/redfish/v1", {"Tasks": None})
            assert (
                "waiting out 15m" in site.run("apply", "site", "--yes", "--time-scale", 1000).stderr
            )


def test_4_a_boot_order_does_not_pass_for_lack_of_options(site):
    def no_options_after_the_boot(_, path, __):
        booted = any(body.get("ResetType") == "On" for *_, body in tree.writes)
        return (200, {}, b'{"Members": []}') if booted and "BootOptions" in path else None

    with serve("gb300-compute-supermicro") as tree:
        tree.intercept = no_options_after_the_boot
        site.server("s1", tree.url, bootOrder=["pxe"])
        result = site.run("apply", "site", "--yes", "--time-scale", 1000, code=1)
    assert "no longer shows a boot option for 'pxe'" in result.stdout


def test_a_login_whose_answer_says_nothing_counts_as_failed(site):
    with serve("dmtf-rackmount1") as tree:
        site.server("s1", tree.url)
        site.run("plan", "site")
        tree.requests.clear()
        tree.intercept = lambda method, *_: (500, {}, b"") if method == "POST" else None
        for _ in range(5):
            site.run("plan", "site", code=1)
    assert [method for method, _ in tree.requests].count("POST") == 3


def test_1_a_session_under_the_bmcs_own_host_name_is_closed(site):
    login = {
        "X-Auth-Token": "t",
        "Location": "https://bmc.invalid/redfish/v1/SessionService/Sessions/7",
    }
    with serve("dmtf-rackmount1") as tree:
        tree.intercept = lambda method, *_: (201, login, b"{}") if method == "POST" else None
        site.server("s1", tree.url)
        site.run("plan", "site")
    assert tree.requests[-1] == ("DELETE", "/redfish/v1/SessionService/Sessions/7")


def test_a_small_body_that_parses_to_a_large_one_is_refused(site):
    bomb = b'{"Members": [' + b"[]," * 1_000_000 + b"0]}"
    with serve("dmtf-rackmount1") as tree:
        tree.intercept = lambda _, path, __: (200, {}, bomb) if "Systems" in path else None
        site.server("s1", tree.url)
        assert "32 MiB" in output(site, "discover", code=1)["devices"][0]["error"]


def test_logging_in_again_does_not_renew_a_readings_limits(site):
    large = b'{"Id": "x", "Version": "1", "Pad": [' + b"[]," * 150_000 + b"0]}"

    def refuse_twice_then_answer(_, path, __):
        if "FirmwareInventory/" not in path:
            return None
        return (200, {}, large) if tree.requests.count(("GET", path)) > 2 else (401, {}, b"")

    with serve("dmtf-rackmount1") as tree:
        tree.intercept = refuse_twice_then_answer
        site.server("s1", tree.url)
        assert "32 MiB" in output(site, "discover", code=1)["devices"][0]["error"]
    assert tree.requests[-1][0] == "DELETE"


def test_a_misspelt_bios_attribute_blocks_with_the_nearest(site):
    with serve("gb300-compute-supermicro") as tree:
        site.server("s1", tree.url, bios={"SRIOVSupport": "Enabled"})
        result = site.run("apply", "site", "--yes", code=2)
    assert "did you mean SR_IOVSupport?" in result.stdout
    assert tree.writes == []


def test_a_server_that_refuses_expand_is_read_without_it(site):
    with serve("gb300-compute-supermicro") as tree:
        tree.intercept = lambda _, path, __: (400, {}, b"<html>") if "?" in path else None
        site.server("s1", tree.url)
        assert len(output(site, "discover")["devices"][0]["firmware"]) == 29
    assert sum("?" in path for _, path in tree.requests) == 1


@pytest.mark.parametrize("link", ["{other}/x", "//{host}/x", "@{host}/x", ".{host}/x"])
def test_no_form_of_link_reaches_another_host(site, link):
    with serve("dmtf-rackmount1") as tree, serve("dmtf-rackmount1") as other:
        target = link.format(other=other.url, host=other.url.removeprefix("http://"))
        tree.edit("/redfish/v1", {"Systems": {"@odata.id": target}})
        site.server("s1", tree.url)
        [found] = output(site, "discover", code=1)["devices"]
    assert "another host" in found["error"]
    assert other.requests == []


def test_a_devices_text_cannot_drive_the_terminal(site):
    with serve("dmtf-rackmount1") as tree:
        tree.edit("/redfish/v1/Systems/437XR1138R2", {"Model": "x\x1b[2J\ny"})
        site.server("s1", tree.url)
        assert "x?[2J?y" in site.run("discover", "site").stdout


def test_4_a_write_that_is_taken_and_dropped_is_tried_three_times(site):
    site.bmc["ntp"] = ["ntp1.example.com"]
    with serve("gb300-compute-supermicro") as tree:
        tree.intercept = lambda method, *_: (200, {}, b"{}") if method == "PATCH" else None
        site.server("s1", tree.url)
        result = site.run("apply", "site", "--yes", "--time-scale", 100, code=1)
    assert [method for method, _ in tree.requests].count("PATCH") == 3
    assert "did not take in 3 tries: NTP still reads none" in result.stdout

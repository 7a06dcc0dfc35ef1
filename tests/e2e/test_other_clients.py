"""Clients that we did not write log in to the simulator, read it and power a tray."""

import importlib.util
import json
import shutil
import subprocess

from harness import PASSWORD, need_tool


def test_redfishtool(site):
    need_tool(shutil.which("redfishtool"), "redfishtool")
    site.racks()

    def redfishtool(*words):
        login = ["-r", site.url().removeprefix("https://"), "-u", "root", "-p", PASSWORD]
        command = [
            "redfishtool",
            *login,
            "-S",
            "Always",
            "-A",
            "Session",
            "Systems",
            "-I",
            "System_0",
        ]
        return subprocess.check_output([*command, *words], env={"PATH": "/usr/bin:/bin"})

    with site.served():
        site.live("apply", "--yes")
        assert json.loads(redfishtool("get"))["PowerState"] == "Off"
        redfishtool("reset", "On")
        assert json.loads(redfishtool("get"))["PowerState"] == "On"
        site.compute["power"] = "Off"
        assert "power On -> Off" in site.live("plan").stdout


def test_sushy(site, monkeypatch):
    need_tool(importlib.util.find_spec("sushy"), "python3-sushy")
    import sushy

    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("no_proxy", "*")
    site.racks(builder="supermicro-gb300")
    with site.served():
        site.live("apply", "--yes")
        service = sushy.Sushy(
            site.url() + "/redfish/v1/",
            auth=sushy.auth.SessionAuth("root", PASSWORD),
            verify=str(site.folder / ".rackform/served/certificate.pem"),
        )
        system = service.get_system("/redfish/v1/Systems/System_0")
        assert system.bios.attributes["SR_IOVSupport"] == "Disabled"
        assert system.power_state == sushy.PowerState.OFF
        system.reset_system(sushy.ResetType.ON)
        system.refresh()
        assert system.power_state == sushy.PowerState.ON
    assert site.tally() == {"power-on": 1}

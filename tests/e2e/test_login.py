"""Passwords, lockout, TLS and the proxy."""

import hashlib
import select
import shutil
import socket
import ssl
import subprocess
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

from harness import need_tool


def test_a_password_rotates_through_the_previous_one(site):
    site.racks().apply()
    site.bmc = {"password": {"env": "NEW"}, "previousPassword": {"env": "PW"}}
    [change] = site.json("plan")["changes"]
    assert (change["field"], change["from"]) == ("bmc.password", "(previous)")
    site.apply()
    del site.bmc["previousPassword"]
    site.assert_converged()


def test_a_factory_tray_is_found_behind_both_other_passwords(site):
    site.bmc["previousPassword"] = {"env": "NEW"}
    site.racks(power="On")
    for _ in range(4):
        site.sim("plan")
    site.apply()
    site.assert_converged()
    assert len(site.events("login-failed")) == 2


def test_a_wrong_password_fails_at_most_three_logins_across_runs(site):
    site.racks()
    for attempt in range(6):
        site.bmc["password"] = {"env": f"GUESS_{attempt // 2}"}
        result = site.sim("plan", faults=["wrong-password:r1-c01"], code=1)
    assert len(site.events("login-failed")) == 3
    assert "so as not to lock the account" in result.stdout
    assert site.events("violation") == []


def test_logins_are_tried_again_once_the_window_has_passed(site):
    site.racks(trays=2, power="On")
    site.sim("plan", faults=["wrong-password:r1-c01"], code=1)
    site.sim("plan", code=1)
    site.firmware({"bmc": {"FW_BMC_0": "GB200Nvl-25.06-A"}}).apply("--target", "r1-c02")
    site.apply()
    site.assert_converged()


def test_a_corrected_password_works_at_once(site):
    site.racks()
    with site.served():
        site.live("apply", "--yes")
        del site.bmc["factoryPassword"]
        for _ in range(3):
            site.run("plan", "site", "--state", "other", env={"PW": "Mistyped-000"}, code=1)
        site.run("plan", "site", "--state", "other")


def test_another_accounts_password_and_role_are_put_right(site):
    account = {"password": {"env": "MONITOR"}, "role": "ReadOnly"}
    site.bmc["accounts"] = {"monitor": account}
    site.racks().apply()
    account |= {"password": {"env": "NEW"}, "role": "Operator"}
    fields = {change["field"] for change in site.json("plan")["changes"]}
    assert fields == {"bmc.accounts.monitor.password", "bmc.accounts.monitor.role"}
    site.apply()
    site.assert_converged()


def test_a_fallback_password_that_cannot_be_read_matters_only_when_it_is_needed(site):
    site.racks()
    with site.served():
        site.live("apply", "--yes")
        site.bmc["factoryPassword"] = {"file": "gone"}
        site.live("plan")
        assert "gone" in site.live("plan", env={"PW": "Mistyped-000"}, code=1).stdout


def test_a_missing_secret_is_named_and_nothing_is_sent(site):
    site.racks()
    with site.served():
        site.bmc["password"] = {"env": "RACKFORM_TEST_UNSET"}
        assert "RACKFORM_TEST_UNSET" in site.live("plan", code=1).stdout
    assert site.events("login", "login-failed") == []


def test_a_ca_or_a_declared_fingerprint_decides_whom_to_trust(site):
    need_tool(shutil.which("openssl"), "openssl")
    site.racks()
    with site.served():
        certificate = site.folder / ".rackform/served/certificate.pem"
        digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).hexdigest()
        request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=other -keyout key -out ca.pem"
        subprocess.run(request.split(), cwd=site.folder, check=True, capture_output=True)
        for wrong in ({"caFile": "ca.pem"}, {"fingerprint": "ab" * 32}):
            site.bmc["tls"] = wrong
            assert "certificate" in site.live("plan", code=1).stdout
        assert site.events("login", "login-failed") == []
        for right in ({"caFile": str(certificate)}, {"fingerprint": digest}):
            site.bmc["tls"] = right
            site.live("plan")


def test_the_declared_proxy_is_used_and_the_environments_is_not(site):
    tunnels = []

    class Tunnel(StreamRequestHandler):
        def handle(self):
            tunnels.append(self.rfile.readline().decode().split()[1])
            while self.rfile.readline().strip():
                pass
            with socket.create_connection((f"{site.net}.1.1", site.port)) as far:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                ends = {far: self.connection, self.connection: far}
                while data := (ready := select.select(list(ends), [], [])[0][0]).recv(65536):
                    ends[ready].sendall(data)

    site.racks()
    with site.served(), ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        site.run("plan", "site", env={"https_proxy": url, "ALL_PROXY": url})
        assert tunnels == []
        site.bmc["proxy"] = url
        site.run("plan", "site")
        assert "refused with a proxy" in site.live("plan", code=1).stderr
        proxy.shutdown()
    assert set(tunnels) == {site.url().removeprefix("https://")}

"""The console against a real sshd, which has its own accounts in a mount namespace of its own."""

import json
import os
import pty
import select
import shutil
import signal
import socket
import subprocess
import termios
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from harness import PASSWORD, free_port, need_tool, wait_for

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:" + os.environ["PATH"])
PRIVATELY = 'mount --bind passwd /etc/passwd && mount --bind shadow /etc/shadow && exec "$@"'
# Stands for a host that prompts, and then tells each byte that it gets.
HOST = "stty raw -echo; echo login:; for n in $(seq 9); do head -c1 | od -An -tx1; done"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Bmc:
    def __init__(self, site):
        self.site, self.folder, self.port = site, site.folder.parent, free_port()
        hashed = subprocess.check_output(
            ["openssl", "passwd", "-6", "-stdin"], input=PASSWORD, text=True
        ).strip()
        accounts = Path("/etc/passwd").read_text() + "bmc:x:65534:65534::/:/bin/sh\n"
        (self.folder / "passwd").write_text(accounts)
        (self.folder / "shadow").write_text(f"bmc:{hashed}:19000:0:99999:7:::\n")
        os.makedirs("/run/sshd", exist_ok=True)
        site.bmc["username"] = "bmc"
        site.server("s1", "127.0.0.1")
        self.words = ["console", "site", "s1", "--port", self.port]

    @contextmanager
    def serving(self, key="first", host=HOST):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key]
        subprocess.run(keygen, check=True)
        options = [f"ListenAddress=127.0.0.1:{self.port}", "PidFile=none", f"ForceCommand={host}"]
        words = [SSHD, "-D", "-E", self.folder / "log", "-f", "/dev/null", "-h", self.folder / key]
        words += [word for option in options for word in ("-o", option)]
        server = subprocess.Popen(
            ["unshare", "-m", "sh", "-c", PRIVATELY, "sh", *words], cwd=self.folder
        )
        try:
            wait_for(lambda: listens(self.port), "sshd")
            yield
        finally:
            server.terminate()
            server.wait()


@pytest.fixture
def bmc(site):
    need_tool(SSHD, "openssh-server")
    if subprocess.run(["unshare", "-m", "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs a mount namespace, and so root, for sshd's accounts")
    return Bmc(site)


def read_until(keyboard, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([keyboard], [], [], 60)[0], seen
        seen += os.read(keyboard, 4096)
    return seen


@pytest.mark.parametrize("ending", ["escape", "signal"])
def test_keys_reach_the_host_and_the_terminal_is_restored(bmc, ending):
    with bmc.serving(), ExitStack() as stack:
        keyboard, terminal = pty.openpty()
        stack.callback(os.close, keyboard)
        stack.callback(os.close, terminal)
        before = termios.tcgetattr(terminal)
        console = bmc.site.start(*bmc.words, stdin=terminal, stdout=terminal)
        stack.callback(console.kill)
        read_until(keyboard, b"login:")
        assert termios.tcgetattr(terminal) != before
        assert PASSWORD not in Path(f"/proc/{console.pid}/cmdline").read_text()
        os.write(keyboard, b"~~\x03~.\r")
        assert read_until(keyboard, b"0d").split() == [b"7e", b"03", b"7e", b"2e", b"0d"]
        if ending == "escape":
            os.write(keyboard, b"~.")
        else:
            console.terminate()
        console.communicate(timeout=60)
        assert console.returncode == (0 if ending == "escape" else -signal.SIGTERM)
        assert termios.tcgetattr(terminal) == before


def test_no_password_goes_to_a_changed_host_key(bmc):
    with bmc.serving(host="echo hello"):
        assert "hello" in bmc.site.run(*bmc.words).stdout
    pinned = json.loads(bmc.site.run("explain", "site", "s1", "--json").stdout)["pinned"]
    assert list(pinned) == ["consoleHostKey"]
    with bmc.serving("second", "echo hello"):
        assert "has changed" in bmc.site.run(*bmc.words, code=1).stderr
        assert (bmc.folder / "log").read_text().count("Accepted password") == 1
        bmc.site.run("accept", "site", "s1")
        assert "hello" in bmc.site.run(*bmc.words).stdout


def test_a_wrong_password_does_not_lock_the_account(bmc):
    with bmc.serving(host="echo hello"):
        errors = [bmc.site.run(*bmc.words, env={"PW": "Wrong-1"}, code=1).stderr for _ in range(4)]
        assert (bmc.folder / "log").read_text().count("Failed password") == 2
        assert "so as not to lock" in errors[-1]
        assert "Wrong-1" not in "".join(errors)
        assert "hello" in bmc.site.run(*bmc.words).stdout


def test_a_first_console_sends_no_password_to_another_unit(site):
    site.racks()
    with site.served():
        site.live("apply", "--yes")
    with site.served("new-certificate:r1-c01"):
        refused = site.run("console", "site", "r1-c01", "--port", free_port(), code=1)
    assert "accept r1-c01" in refused.stderr


def test_no_console_is_simulated(site):
    assert "no console is simulated" in site.racks().sim("console", "r1-c01", code=1).stderr

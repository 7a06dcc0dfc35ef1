"""NVOS's forced change of password, against the programs that make it: sshd, PAM and passwd.

They run in a mount namespace with an /etc of their own. Only the API is a stand-in.
"""

import base64
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import PASSWORD, free_port, need_tool, wait_for
from test_switches import SwitchSite

SSHD = "/usr/sbin/sshd"
FACTORY = "Factory-41"


def hashed(password, salt):
    words = ["openssl", "passwd", "-6", "-salt", salt, "-stdin"]
    return subprocess.check_output(words, input=password, text=True).strip()


def is_password(etc, password):
    stored = (etc / "shadow").read_text().split(":")[1]
    return hashed(password, "$".join(stored.split("$")[2:-1])) == stored


def make_etc(etc):
    rules = "".join(f"{kind} required pam_unix.so\n" for kind in ("auth", "account", "session"))
    files = {
        "passwd": "root:*:0:0::/:/bin/sh\nsshd:*:64001:64001::/:/bin/false\n"
        "admin:x:64002:64002::/:/bin/sh\n",
        "group": "root:x:0:\nadmin:x:64002:\n",
        "shadow": f"admin:{hashed(FACTORY, 'salt')}:0:0:99999:7:::\n",  # Day 0: it has expired.
        "login.defs": "",
        "pam.d/other": rules + "password required pam_unix.so sha512\n",
    }
    (etc / "pam.d").mkdir(parents=True)
    for name, text in files.items():
        (etc / name).write_text(text)
    for path in (etc, *etc.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


@contextmanager
def sshd(folder, etc, method):
    port = free_port()
    key = folder / "host-key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    options = [f"ListenAddress=127.0.0.1:{port}", "UsePAM=yes", f"AuthenticationMethods={method}"]
    server = subprocess.Popen(
        [
            *("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c"),
            'mount --bind "$0" /etc && mount -t tmpfs none /var/log && mount -t tmpfs none /run'
            ' && mkdir /run/sshd && exec "$@"',
            *(etc, SSHD, "-D", "-e", "-f", "/dev/null", "-h", key),
            *(f"-o{option}" for option in options),
        ]
    )

    def listens():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(listens, "sshd")
        yield port
    finally:
        server.kill()
        server.wait()


@contextmanager
def api(etc):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
            body = {"current": "1", "partition1": "nvos-1.0"} if "image" in self.path else {}
            self.send_response(200 if is_password(etc, login.partition(":")[2]) else 401)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_GET = do_PATCH = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@contextmanager
def real_login(folder, method):
    need_tool(os.path.exists(SSHD), "openssh-server")
    need_tool(shutil.which("openssl"), "openssl")
    probe = ["unshare", "--mount", "--pid", "--fork", "true"]
    isolated = os.geteuid() == 0 and subprocess.run(probe, check=False).returncode == 0
    need_tool(isolated, "root with mount and process namespaces, and util-linux")
    etc = folder / "etc"
    make_etc(etc)
    rack = SwitchSite(folder).with_switches()
    del rack.switches["host"], rack.switches["hostAccess"]
    with rack.served(), sshd(folder, etc, method) as ssh_port, api(etc) as api_port:
        rack.env["ADMIN"] = FACTORY
        rack.access |= {"factoryPassword": {"env": "ADMIN"}, "sshPort": ssh_port}
        rack.switches |= {"host": f"http://127.0.0.1:{api_port}", "hostAccess": rack.access}
        yield rack, etc


def test_the_forced_change_is_made_by_apply_and_not_by_plan(tmp_path):
    with real_login(tmp_path, "password") as (rack, etc):
        assert "nvos.password" in rack.live("plan").stdout
        assert is_password(etc, FACTORY)
        rack.live("apply", "--yes")
        assert is_password(etc, PASSWORD)
        rack.live("plan", "--detailed-exitcode")


def test_1_a_login_that_asks_for_a_new_password_gets_none(tmp_path):
    with real_login(tmp_path, "keyboard-interactive") as (rack, etc):
        rack.live("apply", "--yes", code=None)
        assert "asked for more than a password" in rack.live("plan", code=None).stdout
        assert is_password(etc, FACTORY)

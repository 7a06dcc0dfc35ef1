"""Serves a captured Redfish tree on loopback, byte for byte, until something is written to it."""

import json
import tarfile
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from harness import ROOT

CAPTURES = ROOT.parent / "shared" / "data" / "redfish"


def key_of(uri):
    return unquote(uri.split("?")[0]).lower().removesuffix("index.json").rstrip("/")


@cache
def load(name):
    """URI -> body. HPE's links vary in case and trailing slash, so keys have neither."""
    if (CAPTURES / name).is_dir():
        files = (CAPTURES / name).rglob("index.json")
        return {key_of(f"/{f.relative_to(CAPTURES / name)}"): f.read_bytes() for f in files}
    if not (CAPTURES / f"{name}.tar.gz").exists():
        pytest.skip("needs the Redfish captures in ../shared/data/redfish")
    with tarfile.open(CAPTURES / f"{name}.tar.gz") as archive:
        return {
            key_of(member.name[member.name.index("/redfish") :]): archive.extractfile(member).read()
            for member in archive
            if member.name.endswith("index.json")
        }


def merge(into, changes):
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(into.get(name), dict):
            merge(into[name], value)
        else:
            into[name] = value


class Tree:
    def __init__(self, name, sessions):
        self.bodies = dict(load(name))
        self.sessions = sessions
        self.requests = []
        self.writes = []
        self.preconditions = []  # The If-Match header of each PATCH.
        self.pending = []
        self.intercept = lambda method, path, body: None

    def get(self, uri):
        return json.loads(self.bodies[key_of(uri)])

    def edit(self, uri, changes):
        body = self.get(uri)
        merge(body, changes)
        self.bodies[key_of(uri)] = json.dumps(body).encode()

    def write(self, method, uri, body):
        """The least that the standard asks: settings wait for a power-on."""
        self.writes.append((method, uri, body))
        if uri.endswith("ComputerSystem.Reset"):
            on = body["ResetType"] == "On"
            system = uri.split("/Actions/")[0]
            self.edit(system, {"PowerState": "On" if on else "Off"})
            while on and self.pending:
                self.edit(*self.pending.pop())
        elif method == "PATCH":
            self.edit(uri, body)
            if key_of(uri).endswith(("/settings", "/sd")):
                self.pending.append((key_of(uri).rsplit("/", 1)[0], body))

    def answer(self, method, path, body):
        self.requests.append((method, path))
        if reply := self.intercept(method, path, body):
            return reply
        if "/sessions" in key_of(path) and method != "GET":
            login = {"X-Auth-Token": "token", "Location": path.rstrip("/") + "/1"}
            return (201, login, b"{}") if self.sessions else (405, {}, b"")
        if method != "GET":
            self.write(method, path, json.loads(body))
            return 204, {}, b""
        return (
            (200, {}, self.bodies[key_of(path)]) if key_of(path) in self.bodies else (404, {}, b"")
        )


@contextmanager
def serve(name, sessions=True):
    tree = Tree(name, sessions)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.command == "PATCH":
                tree.preconditions.append(self.headers.get("If-Match"))
            status, headers, reply = tree.answer(self.command, self.path, body)
            self.send_response(status)
            for header in {"Content-Length": len(reply), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply)

        do_POST = do_PATCH = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        tree.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield tree
        finally:
            server.shutdown()

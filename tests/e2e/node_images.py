"""Declares images in a test's site."""

import hashlib
import urllib.error
import urllib.parse
import urllib.request

from harness import document, free_port


def artifact(site, name, content=None):
    content = content or f"not a real {name}\n".encode()
    (site.folder / name).write_bytes(content)
    return {"file": name, "sha256": hashlib.sha256(content).hexdigest()}


def mac_of(tray):
    return f"52:54:00:00:01:{tray:02x}"


def declare_image(site, stateless=False, server=None, **fields):
    """Gives every tray of the site's one rack the image. Returns its spec, to be edited."""
    spec = {"architecture": "arm64"}
    spec |= {name: artifact(site, name) for name in ("ipxe", "kernel", "initrd")}
    if stateless:
        spec["stateless"] = True
    else:
        spec["install"] = {"iso": artifact(site, "server.iso"), "disk": {"size": "smallest"}}
    spec |= fields
    server = server or {"address": "127.0.0.1", "port": free_port()}
    site.others.append(document("NodeImage", "os", spec))
    site.others.append(document("Network", "net", {"bootServer": server}))
    trays = site.model["count"]
    site.compute |= {"image": "os", "host": f"{site.net}.201.[1-{trays}]:{free_port()}"}
    site.compute.setdefault("sshAccess", {"key": {"env": "NEVER_READ_UNDER_SIM"}})
    for tray in range(1, trays + 1):
        site.overrides[f"r1-c{tray:02}"] = {"hostMac": mac_of(tray)}
    return spec


def fetch(url, form=None):
    """The status and the text; 0 if nothing listens."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    data = None if form is None else urllib.parse.urlencode(form).encode()
    try:
        with opener.open(url, data, timeout=60) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""

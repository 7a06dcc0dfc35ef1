"""Gives this host's Spectrum-X rail ports their addresses, routes and QoS, as root.

`rails.py apply` sets what differs from /etc/rackform/rails.json, and reads it back.
`rails.py check` changes nothing, and prints a line for each thing that differs.
docs/ethernet.md lists the settings.
"""

from __future__ import annotations

import contextlib
import glob
import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys
from typing import Any, Callable, Dict, Iterator, Tuple

Config = Dict[str, Any]
Port = Dict[str, Any]
# What is wrong, and what puts it right.
Difference = Tuple[str, Callable[[], object]]

VERSION = 1
CONFIG = "/etc/rackform/rails.json"
APPLIED = "/run/rackform/rails.json"  # Whose addresses these ports have had since the boot.
SYS = "/sys"
PROTOCOL = "114"  # Marks our routes. iproute2 has no name for it.
PFC = "0,0,0,1,0,0,0,0"
TRAFFIC_CLASS = "106"  # DSCP 26, which is priority 3, and an ECN bit.


class Refused(Exception):
    pass


def run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise Refused(f"the host has no {command[0]}") from None
    if done.returncode != 0:
        said = (done.stderr or done.stdout).strip().splitlines()[-1:]
        raise Refused(f"{' '.join(command)} failed: {''.join(said)}")
    return done.stdout


def ip(*words: str) -> list[dict[str, Any]]:
    return list(json.loads(run("ip", "-j", *words) or "[]"))


def read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def addresses_of(link: dict[str, Any]) -> set[str]:
    found = link.get("addr_info", [])
    return {f"{one['local']}/{one['prefixlen']}" for one in found if one.get("scope") == "global"}


def own_addresses(config: Config) -> set[str]:
    ports = list(config["ports"])
    with contextlib.suppress(FileNotFoundError):
        ports += json.loads(read(APPLIED))["ports"]
    return {port["address"] for port in ports}


def ssh_connections() -> Iterator[tuple[str, str]]:
    """The local and the remote address of each, on whatever port sshd listens."""
    for line in run("ss", "-Htnp", "state", "established").splitlines():
        if '"sshd' in line:
            local, remote = (end.rpartition(":")[0].strip("[]") for end in line.split()[2:4])
            yield local.replace("::ffff:", ""), remote.replace("::ffff:", "")


def refuse_port_in_use(name: str, links: dict[str, Any], own: set[str]) -> None:
    """Whichever way SSH comes in, its interface shows one of these."""
    if name not in links:
        raise Refused(f"the host has no interface {name}; name it so, or set 'hostPorts'")
    uses = [f"has the address {one}" for one in sorted(addresses_of(links[name]) - own)]
    if "master" in links[name]:
        uses.append(f"is a member of {links[name]['master']}")
    uses += [f"carries {other}" for other, link in links.items() if link.get("link") == name]
    if uses:
        raise Refused(f"{name} {uses[0]}, so it may be the way in, and no port is touched")


def refuse_to_cut_ssh(config: Config, own: set[str]) -> None:
    routed = [ipaddress.ip_network(r["to"]) for port in config["ports"] for r in port["routes"]]
    for local, remote in ssh_connections():
        if f"{local}/31" in own:
            raise Refused(f"SSH has come in at {local}, on a rail, and no port is touched")
        peer = ipaddress.ip_address(remote.partition("%")[0])
        lengths = [network.prefixlen for network in routed if peer in network]
        if not lengths:
            continue
        (way,) = ip("route", "get", "fibmatch", remote)
        known = "0.0.0.0/0" if way["dst"] == "default" else way["dst"]
        if ipaddress.ip_network(known).prefixlen <= max(lengths):
            raise Refused(
                f"the rails' routes would take the way back to {remote}, which is logged in over "
                "SSH; choose another 'firstOctet'"
            )


def link_differences(port: Port, link: dict[str, Any], mtu: int) -> Iterator[Difference]:
    name = port["interface"]

    def change(*words: str) -> Callable[[], object]:
        return lambda: run("ip", *words, "dev", name)

    if link["mtu"] != mtu:
        yield f"its MTU is {link['mtu']}", change("link", "set", "mtu", str(mtu))
    if "UP" not in link["flags"]:
        yield "it is switched off", change("link", "set", "up")
    for old in sorted(addresses_of(link) - {port["address"]}):
        yield f"it still has {old}", change("address", "delete", old)
    if port["address"] not in addresses_of(link):
        yield f"it lacks {port['address']}", change("address", "add", port["address"])

    wanted = {(one["to"], port["gateway"], one["metric"]) for one in port["routes"]}
    routes = ip("-4", "route", "show", "dev", name, "protocol", PROTOCOL)
    seen = {(one["dst"], one.get("gateway"), one.get("metric", 0)) for one in routes}
    for verb, how, which in (
        ("delete", "still has", seen - wanted),
        ("add", "lacks", wanted - seen),
    ):
        for to, gateway, metric in sorted(which):
            words = (to, "via", gateway, "metric", str(metric), "protocol", PROTOCOL)
            yield f"it {how} a route to {to}", change("route", verb, *words)

    # An answer from another rail comes in by a port that is not the best way back.
    filtering = f"/proc/sys/net/ipv4/conf/{name}/rp_filter"
    if read(filtering).strip() != "2":
        yield "its reverse-path filter is not loose", lambda: write(filtering, "2")


def rdma_device_of(name: str) -> str:
    found = glob.glob(f"{SYS}/class/net/{glob.escape(name)}/device/infiniband/*")
    if not found:
        raise Refused(f"{name} has no RDMA device")
    return os.path.basename(found[0])


def qos_differences(name: str) -> Iterator[Difference]:
    shown = run("mlnx_qos", "-i", name)
    if not re.search(r"trust state:\s*dscp", shown):
        yield "it does not trust DSCP", lambda: run("mlnx_qos", "-i", name, "--trust", "dscp")
    enabled = re.search(r"^\s*enabled((?:[ \t]+[01]){8})", shown, re.MULTILINE)
    if not enabled or ",".join(enabled[1].split()) != PFC:
        yield "PFC is not on priority 3 alone", lambda: run("mlnx_qos", "-i", name, "--pfc", PFC)
    path = f"{SYS}/class/infiniband/{rdma_device_of(name)}/tc/1/traffic_class"
    if TRAFFIC_CLASS not in re.findall(r"\d+", read(path)):
        yield f"its traffic class is not {TRAFFIC_CLASS}", lambda: write(path, TRAFFIC_CLASS)


def look() -> dict[str, Any]:
    return {link["ifname"]: link for link in ip("address", "show")}


def differences(config: Config) -> Iterator[Difference]:
    links = look()
    for port in config["ports"]:
        name = port["interface"]
        if name not in links:
            raise Refused(f"the host has no interface {name}")
        for found in (link_differences(port, links[name], config["mtu"]), qos_differences(name)):
            yield from ((f"{name}: {wrong}", fix) for wrong, fix in found)


def apply(config: Config) -> None:
    links = look()
    own = own_addresses(config)
    for port in config["ports"]:
        refuse_port_in_use(port["interface"], links, own)
    # A missing tool or device shows before anything is changed.
    if list(differences(config)):
        refuse_to_cut_ssh(config, own)
    if not shutil.which("cma_roce_tos"):
        raise Refused("the host has no cma_roce_tos")
    # Each is looked for after the last was put right: an address takes its routes with it.
    for _, fix in differences(config):
        fix()
    os.makedirs(os.path.dirname(APPLIED), exist_ok=True)
    write(APPLIED + "~", json.dumps(config))
    os.replace(APPLIED + "~", APPLIED)
    for port in config["ports"]:
        # Even asking it makes a folder in configfs, so `check` leaves this out.
        run("cma_roce_tos", "-d", rdma_device_of(port["interface"]), "-t", TRAFFIC_CLASS)
    for wrong, _ in differences(config):
        raise Refused(f"{wrong}, though it was just set")


def main(mode: str) -> int:
    try:
        config = json.loads(read(CONFIG))
        if config["version"] != VERSION:
            raise Refused(f"{CONFIG} is of version {config['version']}, not {VERSION}")
        if mode == "apply":
            apply(config)
            return 0
        for wrong, _ in differences(config):
            print(wrong)
    except (Refused, OSError) as error:
        print(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

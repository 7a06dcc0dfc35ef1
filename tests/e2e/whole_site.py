"""A made-up site that declares everything in a rack, and the sheets that deliver its racks."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

Spec = dict[str, object]
Versions = dict[str, dict[str, str]]
"""Role -> inventory ID -> version."""

HMC_GB200 = {"HGX_FW_BMC_0": "GB200Nvl-25.06-A", "HGX_FW_GPU_*": "97.00.B9.00.69"}
HMC_GB300 = {"HGX_FW_GPU_*": "97.10.4A.00.0C"}
EVERY_RACK: Versions = {
    "bluefield": {"BlueField-3*": "32.47.1026"},
    "nvos": {"NVOS": "25.02.4317"},
    "switch-bmc": {"BMC": "88.0002.1958"},
    "dpu-bmc": {"BMC_Firmware": "BF-25.07-6"},
    "delta-pmc": {"FW_PMC_primary": "3.2.5"},
    "delta-psu": {"FW_PSU_*": "01060106"},
    "liteon-pmc": {"pmc_*": "r1.4.0"},
    "liteon-psu": {"FW_PSU_*": "0x2 / 0x2"},
}


@dataclass(frozen=True)
class Builder:
    gpu: str
    shelves: str
    aux_cycles: int  # That its recipe requires.
    versions: Versions


BUILDERS = {
    "nvidia-gb200": Builder(
        "gb200", "delta", 1, {"hmc": HMC_GB200, "bmc": {"FW_BMC_0": "GB200Nvl-25.06-A"}}
    ),
    "supermicro-gb300": Builder(
        "gb300",
        "delta",
        2,
        {"hmc": HMC_GB300, "bios": {"HGX_FW_CPU_*": "34"}, "bmc": {"FW_BMC_0": "70.01.00.14"}},
    ),
    "lenovo-gb300": Builder("gb300", "liteon", 1, {"hmc": HMC_GB300, "bmc": {"BMC": "3.01.0"}}),
    "dell-gb200": Builder(
        "gb200",
        "liteon",
        2,
        {"bmc": {"BMC": "3.01.0"}, "hmc": HMC_GB200, "bios": {"HGX_FW_CPU_*": "02.04.12"}},
    ),
}


@dataclass(frozen=True)
class Shape:
    trays: int = 18
    switches: int = 9
    shelves: int = 8

    @property
    def tray_slots(self) -> list[int]:
        return [*range(1, 9), *range(18, 28)][: self.trays]


def digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def artifact(name: str) -> Spec:
    """A rehearsal needs no file."""
    return {"file": f"absent/{name}", "sha256": digest(name)}


def specs(builder: str, shape: Shape) -> dict[str, Spec]:
    """One document of each kind, for the caller to edit."""
    made = BUILDERS[builder]
    connectx = {"gb200": {"ConnectX-7*": "28.46.3048"}, "gb300": {"ConnectX-8*": "40.47.1026"}}
    versions = made.versions | EVERY_RACK | {"connectx": connectx[made.gpu]}
    bios: Spec = {"NWSK006": "NWSK006Enabled"} if builder == "lenovo-gb300" else {"EInj": False}
    managed = {"power": "On", "firmware": "whole"}
    compute = {"count": shape.trays, "slots": shape.tray_slots, "gpusPerTray": 4, "gpu": made.gpu}
    return {
        "Site": {
            "bmc": {"password": {"env": "PW"}, "ntp": ["ntp1.example.com"]},
            "nvos": {"password": {"env": "PW"}},
            "ssh": {"key": {"env": "SSH_KEY"}},
        },
        "Network": {
            "subnets": {
                "bmc": {"cidr": "10.20.0.0/16", "gateway": "10.20.0.1", "holds": ["bmc"]},
                "hosts": {"cidr": "10.21.0.0/16", "gateway": "10.21.0.1", "holds": ["host"]},
            },
            "dhcp": {"interfaces": ["eno1"]},
            "bootServer": {"address": "10.21.0.2"},
        },
        "CoolingUnit": {"bmc": "10.19.0.1", "power": "On", "minimumFlow": 10},
        "RackModel": {
            "compute": compute | {"builder": builder},
            "switches": {"count": shape.switches, "slots": list(range(9, 9 + shape.switches))},
            "powerShelves": {"count": shape.shelves},
            "dpus": {"count": shape.trays},
        },
        "Rack": {
            "model": "whole",
            "cooling": ["whole"],
            "compute": managed
            | {"builder": builder, "image": "whole", "settings": "whole", "bios": bios}
            | {"bootOrder": ["pxe", "disk"], "gpuPowerCap": 1000, "powerOffOnLeak": True},
            "switches": managed,
            "powerShelves": managed | {"builder": made.shelves},
            "dpus": {"firmware": "whole"},
        },
        "FirmwareBaseline": {
            "bundles": [
                {"role": role, "versions": wanted} | artifact(role)
                for role, wanted in versions.items()
            ]
        },
        "NodeImage": {
            "architecture": "arm64",
            "install": {"iso": artifact("iso"), "disk": {"size": "smallest"}},
            **{name: artifact(name) for name in ("ipxe", "kernel", "initrd")},
        },
        "NodeSettings": {
            "driver": {"package": "nvidia-open", "version": "580.173.02"},
            "packages": {"nfs-common": "present"},
            "kernelArguments": ["iommu.passthrough=1"],
            "sysctls": {"vm.swappiness": 0},
            "imexPeers": "rack",
        },
        "Policy": {"rollout": {"waves": [1, "all"]}},
    }


def write_site(folder: Path, racks: str, all_specs: dict[str, Spec]) -> None:
    documents = [
        {
            "apiVersion": "rackform/v1",
            "kind": kind,
            "metadata": {"name": racks if kind == "Rack" else "whole"},
            "spec": spec,
        }
        for kind, spec in all_specs.items()
    ]
    (folder / "site.yaml").write_text("\n---\n".join(json.dumps(one) for one in documents))


def sheet(racks: Iterable[int], shape: Shape) -> str:
    rows = ["rack,type,tray,serial,BMC MAC,host MAC,password,NVOS password"]
    kinds = {
        "compute": shape.trays,
        "switch": shape.switches,
        "power shelf": shape.shelves,
        "DPU": shape.trays,
    }
    for rack in racks:
        for code, (kind, count) in enumerate(kinds.items()):
            for number in range(1, count + 1):
                unit = f"{rack:04x}{code:02x}{number:02x}"
                host = f"02b0{unit}" if kind in ("compute", "switch") else ""
                nvos = "admin" if kind == "switch" else ""
                cells = [kind, str(number), f"SN{unit.upper()}", f"02a0{unit}", host]
                rows.append(",".join([f"r{rack:03}", *cells, f"Factory-{unit}", nvos]))
    return "\n".join(rows) + "\n"

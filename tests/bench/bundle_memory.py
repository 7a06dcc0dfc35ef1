"""The peak memory of an apply that sends real bundles: to a BMC by HTTPS, and to NVOS by SFTP."""

import hashlib
import json
from pathlib import Path

from measuring import TIME_SCALE, BenchmarkError, Cost, measure, served
from whole_site import Spec, write_site

VERSIONS = {"bmc": {"FW_BMC_0": "GB200Nvl-25.06-A"}, "nvos": {"NVOS": "25.02.4317"}}
LARGEST_FOR_A_BMC = 200_000_000  # Its MaxImageSizeBytes is 200 MiB.


def sparse_file(file: Path, size: int) -> Spec:
    """Returns its keys as an artifact. Its name is in it, so that each has its own digest."""
    with file.open("w+b") as content:
        content.write(file.name.encode())
        content.truncate(size)
        content.seek(0)
        return {"file": file.name, "sha256": hashlib.file_digest(content, "sha256").hexdigest()}


def small_site(bundles: list[Spec]) -> dict[str, Spec]:
    password = {"password": {"env": "BENCH_PASSWORD"}}
    managed = {"power": "On", "firmware": "whole"}
    nvos = {"factoryPassword": {"env": "BENCH_NVOS_FACTORY_PASSWORD"}, "sshPort": 18446}
    return {
        "Site": {"bmc": password | {"factoryPassword": {"env": "BENCH_FACTORY_PASSWORD"}}},
        "RackModel": {
            "compute": {"count": 1, "gpusPerTray": 4, "builder": "nvidia-gb200"},
            "switches": {"count": 1},
        },
        "Rack": {
            "model": "whole",
            "compute": managed | {"bmc": "127.43.1.1:18444"},
            "switches": managed
            | {"bmc": "127.43.2.1:18444", "host": "127.43.3.1:18445"}
            | {"hostAccess": {"username": "admin", **password, **nvos}},
        },
        "FirmwareBaseline": {"bundles": bundles},
    }


def apply_bundles(rackform: Path, folder: Path, size: int) -> Cost:
    site = folder / "site"
    site.mkdir(parents=True)
    sizes = {"bmc": min(size, LARGEST_FOR_A_BMC), "nvos": size}
    bundles = [
        {"role": role, "versions": versions} | sparse_file(site / f"{role}.bin", sizes[role])
        for role, versions in VERSIONS.items()
    ]
    write_site(site, "r1", small_site(bundles))
    with served(rackform, site, folder / "simulator"):
        command = ["apply", str(site), "--yes", "--json", "--time-scale", TIME_SCALE]
        cost = measure([rackform, *command], folder / "output")

    with (folder / "simulator/served/record.jsonl").open() as record:
        arrived = {entry.get("sha256") for entry in map(json.loads, record)}
    if any(bundle["sha256"] not in arrived for bundle in bundles):
        raise BenchmarkError("a bundle did not reach its device whole")
    # A child's peak starts at its parent's, which would then hide a difference.
    with Path("/proc/self/status").open() as status:
        own = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    if own * 1024 / 1e6 >= cost.megabytes:
        raise BenchmarkError("the benchmark's own memory hides the apply's")
    return cost

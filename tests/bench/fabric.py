"""The memory of designing and checking a fabric, and how their time grows with its size."""

import argparse
import csv
import json
import re
import sys
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from measuring import BenchmarkError, Cost, judge, measure, say

SELENE = Path(__file__).resolve().parents[3] / "shared/data/fabric/ibnetdiscover"
SELENE /= "selene-compute-hdr.txt"
MOST_MEGABYTES = 100
TIMES = 10
MOST_TIMES_AS_LONG = 12
SWAP_EVERY = 100  # Of the hosts' cables.

SITE = """\
apiVersion: rackform/v1
kind: Site
metadata: {{name: bench}}
spec: {{bmc: {{password: {{env: BENCH_PASSWORD}}}}}}
---
apiVersion: rackform/v1
kind: Rack
metadata: {{name: "r[0001-{racks:04}]"}}
spec:
  model: gb300-nvl72
  compute: {{bmc: "c[1-18].r{{rack}}.invalid"}}
  switches: {{bmc: "s[1-9].r{{rack}}.invalid"}}
  powerShelves: {{bmc: "p[1-8].r{{rack}}.invalid"}}
---
apiVersion: rackform/v1
kind: Fabric
metadata: {{name: compute}}
spec: {{type: infiniband, switch: {switch}, capacity: {racks}, tiers: 3}}
"""


@dataclass(frozen=True)
class Task:
    words: Sequence[str | Path]
    counts: dict[str, int]  # What a check must report; empty for a design.


def design_task(folder: Path, racks: int, switch: str) -> Task:
    folder.mkdir()
    (folder / "site.yaml").write_text(SITE.format(racks=racks, switch=switch))
    return Task(["cabling", "plan", folder, "--out", folder / "cables.csv"], {})


def listed_port(row: dict[str, str], side: str) -> tuple[str, str]:
    """One end as `ibnetdiscover -p` lists it, and its description."""
    device, port = row[f"{side} device"], row[f"{side} port"]
    host = row[f"{side} tier"] == "host"
    description = f"{device} {port}" if host else f"MF0;{device}:Q3400/U1"
    guid = zlib.crc32(description.encode()) << 32 | zlib.adler32(description.encode())
    return f"{'CA' if host else 'SW'} 1 {1 if host else port} 0x{guid:016x}", description


def check_task(folder: Path) -> Task:
    """A dump of the design in the folder, with some trays' first two cables swapped."""
    adapters = swaps = 0
    with (folder / "cables.csv").open(newline="") as sheet, (folder / "dump").open("w") as dump:
        for row in csv.DictReader(sheet):
            if row["from tier"] == "host":
                if adapters % SWAP_EVERY < 2:
                    row["from port"] = f"mlx5_{1 - adapters % SWAP_EVERY}"
                    swaps += adapters % SWAP_EVERY
                adapters += 1
            ends = listed_port(row, "from"), listed_port(row, "to")
            for (own, own_words), (peer, peer_words) in (ends, ends[::-1]):
                dump.write(f"{own} 4x XDR - {peer} ( '{own_words}' - '{peer_words}' )\n")
    words: list[str | Path] = ["cabling", "check", folder, "--observed", folder / "dump", "--json"]
    return Task(words, {"adapters": adapters, "problems": swaps})


def selene_task(file: Path, copies: int) -> Task:
    """Each copy has GUIDs and names of its own."""
    guid = re.compile(r"[0-9a-f]{1,2}([0-9a-f]{14})\b")
    name = re.compile(r'"(MF0;)?(?=[A-Za-z]+\d*-[A-Za-z]*-?\d\d)(?![HS]-)')
    with file.open("w") as dump:
        for copy in range(copies):
            with SELENE.open() as lines:
                for line in lines:
                    own = guid.sub(rf"{0xA0 + copy:x}\1", line)
                    dump.write(name.sub(rf'"\1{chr(ord("a") + copy)}', own) if copy else line)
    counts = {"switches": 666 * copies, "adapters": 3675 * copies}
    return Task(["cabling", "check", "--observed", file, "--json"], counts)


class Bench:
    def __init__(self, rackform: Path, folder: Path, runs: int) -> None:
        self.rackform, self.output, self.runs = rackform, folder / "output", runs

    def once(self, task: Task) -> Cost:
        cost = measure([self.rackform, *task.words], self.output, code=2 if task.counts else 0)
        if task.counts:
            found = json.loads(self.output.read_text())
            found["problems"] = len(found["problems"])
            if any(found[key] != count for key, count in task.counts.items()):
                wrong = {key: found[key] for key in task.counts}
                raise BenchmarkError(f"a check found {wrong}, and should find {task.counts}")
        return cost

    def memory(self, what: str, task: Task) -> bool:
        cost = self.once(task)
        return judge(f"{what} ({cost.cpu:.2f} s)", cost.megabytes, MOST_MEGABYTES)

    def growth(self, what: str, small: Task, large: Task) -> bool:
        """They take turns, and the quickest run of each counts."""
        turns = [(self.once(small).cpu, self.once(large).cpu) for _ in range(self.runs)]
        short, long = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
        return judge(f"{what} ({short:.2f} s, {long:.2f} s)", long / short, MOST_TIMES_AS_LONG, 1)


def run(rackform: Path, folder: Path, racks: int, runs: int) -> bool:
    bench = Bench(rackform, folder, runs)
    if not SELENE.is_file():
        raise BenchmarkError("it needs the dumps in ../shared/data/fabric")
    # Memory comes first, since a child's peak starts at its parent's.
    print("Peak resident memory, in MB")
    selene = selene_task(folder / "selene", 1)
    met = [
        bench.memory("Checking Selene", selene),
        bench.memory(f"Designing {racks} racks", design_task(folder / "ndr", racks, "qm9700")),
    ]
    print(f"CPU for {TIMES} times the size, as a ratio")
    small, large = folder / "small", folder / "large"
    designs = design_task(small, racks, "q3400"), design_task(large, racks * TIMES, "q3400")
    met.append(bench.growth("Designing", *designs))
    met.append(bench.growth("Checking a site", check_task(small), check_task(large)))
    met.append(bench.growth("Checking Selene", selene, selene_task(folder / "selenes", TIMES)))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rackform", type=Path, required=True)
    parser.add_argument("--racks", type=int, default=128)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder:
            return 0 if run(options.rackform, Path(folder), options.racks, options.runs) else 1
    except BenchmarkError as error:
        say(f"the benchmark failed: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main())

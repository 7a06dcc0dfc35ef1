"""Runs clang-tidy on each folder as one unit, and skips those that passed with the same content.

Most of clang-tidy's time goes to third-party headers, which a unit parses once for all its files.
usage: tidy.py BUILD_DIRECTORY [FOLDER...]
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rackform" / "tidy"
CLANG_TIDY = "clang-tidy-19"
JOBS = 2

# The static analyzer takes four times as long, so it is kept for the code that decides and acts.
ANALYZED = ("engine/plan", "engine/run")


@dataclass
class Unit:
    folder: Path  # From the project's root.
    compiler: str
    flags: tuple[str, ...]
    sources: list[Path]

    def within(self, folders: tuple[str, ...]) -> bool:
        return any(self.folder.is_relative_to(folder) for folder in folders)


def read_units(build: Path) -> list[Unit]:
    """Groups the project's sources by folder and target."""
    units: dict[tuple[Path, str], Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.is_relative_to(build):
            continue
        compiler, *words = shlex.split(entry["command"])
        output = words.index("-o")
        folder = source.parent.relative_to(ROOT)
        target = words[output + 1].partition(".dir/")[0]
        unit = units.setdefault((folder, target), Unit(folder, compiler, tuple(words[:output]), []))
        unit.sources.append(source)
    return list(units.values())


def write_unity_file(unit: Unit, build: Path) -> Path:
    # The analyzer looks into included sources only when the file has "UnifiedSource" in its name.
    file = build / "-".join(["UnifiedSource", *unit.folder.parts, unit.sources[0].name])
    file.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in unit.sources))
    return file


@functools.cache
def digest_of(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def content_key(unit: Unit, unity_file: Path, command: list[str]) -> str:
    """Covers all that the verdict depends on, and nothing of where the checkout is."""
    rule = subprocess.run(
        [unit.compiler, *unit.flags, "-M", "-MG", str(unity_file)], capture_output=True, text=True
    ).stdout
    included = [file for file in shlex.split(rule.replace("\\\n", " "))[2:] if Path(file).exists()]
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True).splitlines()[0]
    inputs = [*included, *map(str, unit.sources), str(ROOT / ".clang-tidy")]
    facts = [version, *command, *(f"{file} {digest_of(file)}" for file in inputs)]
    return hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def passes(unit: Unit, build: Path) -> bool:
    unity_file = write_unity_file(unit, build)
    command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    if unit.within(ANALYZED):
        command.append("--checks=clang-analyzer-*,-clang-analyzer-optin.*")
    command += [str(unity_file), "--", *unit.flags]

    stamp = CACHE / content_key(unit, unity_file, command)
    if stamp.exists():
        print(f"{unit.folder}: unchanged", flush=True)
        return True
    started = time.monotonic()
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"{result.stdout}{unit.folder}: FAILED", flush=True)
        return False
    stamp.touch()
    print(f"{unit.folder}: clean in {time.monotonic() - started:.0f} s", flush=True)
    return True


def main(build: Path, folders: tuple[str, ...]) -> int:
    units = read_units(build)
    for folder in folders:
        if not any(unit.within((folder,)) for unit in units):
            sys.exit(f"no sources are built from {folder}")
    chosen = [unit for unit in units if not folders or unit.within(folders)]
    # The longest first, so that no core waits for a straggler.
    chosen.sort(key=lambda unit: (unit.within(ANALYZED), len(unit.sources)), reverse=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        verdicts = list(pool.map(lambda unit: passes(unit, build), chosen))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), tuple(sys.argv[2:])))

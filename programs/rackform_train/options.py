"""The job's flags and environment."""

from __future__ import annotations

import argparse
import math
import os
from dataclasses import dataclass
from typing import Callable, NoReturn

from .log import JobError
from .sizes import SHAPES, Shape

MOST_RESTARTS = 15  # Each attempt meets on the next port.


@dataclass(frozen=True)
class Place:
    """This node among the job's."""

    node_rank: int
    nodes: int
    address: str
    port: int


@dataclass(frozen=True)
class Faults:
    """What one rank of this node is to do wrong."""

    local_rank: int = 0
    first_step: int = 1
    corrupt: bool = False
    slow: float = 1.0


@dataclass(frozen=True)
class Options:
    model: str
    size: str
    steps: int | None
    seconds: float | None
    ranks_per_node: int | None
    restarts: int
    checkpoint_dir: str
    checkpoint_every: int | None
    check_every: int | None
    expert_parallel: int
    timeout: float
    start_timeout: float
    seed: int
    place: Place
    faults: Faults

    @property
    def shape(self) -> Shape:
        return SHAPES[self.model, self.size]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise JobError("setup", message)


def _whole(least: int, most: int = 10**12) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number in {least}..{most}")
        return int(text)

    return read


def _positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= 1e8:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and up to 1e8")
    return value


def _variable(name: str, default: int, least: int, most: int) -> int:
    try:
        return _whole(least, most)(os.environ.get(name) or str(default))
    except argparse.ArgumentTypeError as error:
        raise JobError("setup", f"{name}: {error}") from None


def _read_place(restarts: int) -> Place:
    nodes = _variable("NNODES", 1, 1, 32768)
    if nodes > 1 and not os.environ.get("MASTER_ADDR"):
        raise JobError("setup", "MASTER_ADDR must be set when NNODES is more than 1")
    return Place(
        node_rank=_variable("NODE_RANK", 0, 0, nodes - 1),
        nodes=nodes,
        address=os.environ.get("MASTER_ADDR", "") if nodes > 1 else "127.0.0.1",
        port=_variable("MASTER_PORT", 29500, 1, 65535 - restarts),
    )


def _read_faults() -> Faults:
    words = filter(None, os.environ.get("RACKFORM_TRAIN_INJECT", "").split(","))
    values = dict(word.strip().partition("=")[::2] for word in words)
    try:
        faults = Faults(
            local_rank=_whole(0)(values.pop("gpu", "0")),
            first_step=_whole(1)(values.pop("from", "1")),
            corrupt=values.get("corrupt") == "",
            slow=_positive(values.pop("slow", "1")),
        )
    except argparse.ArgumentTypeError as error:
        raise JobError("setup", f"RACKFORM_TRAIN_INJECT: {error}") from None
    if len(values) > faults.corrupt or faults.slow < 1:
        expected = "corrupt, slow=FACTOR (at least 1), gpu=INDEX and from=STEP"
        raise JobError("setup", f"RACKFORM_TRAIN_INJECT takes {expected}")
    return faults


def read_options(words: list[str]) -> Options:
    parser = _Parser(prog="python3 -m rackform_train", allow_abbrev=False)
    flag = parser.add_argument
    flag("--model", required=True, choices=["dense", "moe"])
    flag("--size", required=True, choices=["tiny", "small", "tray", "rack"])
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--steps", type=_whole(1))
    length.add_argument("--seconds", type=_positive, help="of training, and at least 20 steps")
    flag("--ranks-per-node", type=_whole(1, 256), help="default: one per GPU, or 1 without any")
    flag("--restarts", type=_whole(0, MOST_RESTARTS), default=1)
    flag("--checkpoint-dir", default=".", help="a folder on each node")
    flag("--checkpoint-every", type=_whole(0), help="steps; 0 for never")
    flag("--check-every", type=_whole(1), help="steps between checks for corruption")
    flag("--expert-parallel", type=_whole(1), default=72, help="most ranks that split the experts")
    flag("--timeout", type=_positive, default=180.0, help="seconds that a rank may be stuck")
    flag("--start-timeout", type=_positive, default=300.0, help="seconds for the ranks to meet")
    flag("--seed", type=_whole(0), default=0)
    flags = parser.parse_args(words)
    return Options(**vars(flags), place=_read_place(flags.restarts), faults=_read_faults())

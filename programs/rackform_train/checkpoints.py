"""Each rank's own shards, in a folder on its node."""

from __future__ import annotations

import shutil
from pathlib import Path

import torch

from .collectives import Group
from .launcher import Assignment
from .meter import Meter
from .state import State

SPARE_BYTES = 1 << 30  # A checkpoint leaves this much free, and a tenth of its own size.


class Checkpoints:
    def __init__(self, assignment: Assignment, state: State, world: Group, meter: Meter) -> None:
        self._folder = assignment.folder / f"rank-{assignment.rank}"
        self._folder.mkdir(exist_ok=True)
        self._shards = [bucket.shard for bucket in state.buckets]
        self._device = self._shards[0].device
        self._node_bytes = assignment.local_ranks * sum(4 * one.numel() for one in self._shards)
        self._world = world
        self._meter = meter
        self._held = sorted(int(entry.name) for entry in self._folder.glob("[0-9]*"))

    def _latest_of_all(self) -> int:
        """The latest step that every rank holds, or 0. It removes the others."""
        # A rank holds at most the last one that was agreed on, and one more.
        own = torch.tensor([0, 0, *self._held][-2:], device=self._device)
        everyone = own.new_empty(2 * self._world.size)
        self._world.gather(everyone, own)
        holders = everyone.tolist()
        common = [step for step in self._held if holders.count(step) == self._world.size][-1:]
        for step in set(self._held) - set(common):
            self._discard_draft()
            (self._folder / str(step)).rename(self._folder / "draft")
        self._discard_draft()
        self._held = common
        return max(common, default=0)

    def _discard_draft(self) -> None:
        shutil.rmtree(self._folder / "draft", ignore_errors=True)

    def restore(self) -> int:
        """Returns the step that the shards are now at. All ranks must call it."""
        step = self._latest_of_all()
        for index, shard in enumerate(self._shards if step else []):
            shard.copy_(torch.load(self._folder / str(step) / str(index), weights_only=True))
        return step

    def _write(self, file: Path, shard: torch.Tensor) -> str | None:
        values = shard.cpu()
        try:
            file.parent.mkdir(exist_ok=True)
            # It has to outlive a process, not the node, so it is not flushed to the disk.
            with file.open("wb") as stream:
                torch.save(values, stream)
        except (OSError, RuntimeError) as error:
            return str(error.__context__ or error)[:300]
        return None

    def _any_failed(self, failure: str | None) -> bool:
        self._meter.begin()
        failed = torch.tensor([float(failure is not None)], device=self._device)
        return bool(self._world.sum(failed).item())

    def save(self, step: int) -> tuple[bool, str | None]:
        """Returns whether all ranks saved, and why this one could not. All ranks must call it.

        The ranks go shard by shard together, so that a slow disk does not look like a hang.
        """
        failure = None
        free, needed = shutil.disk_usage(self._folder).free, 1.1 * self._node_bytes + SPARE_BYTES
        if free < needed:
            failure = f"it needs {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free"
        for index, shard in enumerate(self._shards):
            if self._any_failed(failure):
                break
            self._meter.begin("saving")
            failure = self._write(self._folder / "draft" / str(index), shard)
        else:
            if failure is None:
                (self._folder / "draft").rename(self._folder / str(step))
                self._held.append(step)
        self._meter.begin()
        return self._latest_of_all() == step, failure

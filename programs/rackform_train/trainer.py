"""One rank's training step, and its check for silent corruption."""

from __future__ import annotations

import hashlib
import math
import random
import time
from dataclasses import dataclass

import torch
from torch import Tensor

from .collectives import Groups
from .data import micro_batches
from .launcher import Assignment
from .log import JobError
from .meter import Meter
from .model import Model
from .options import Faults
from .sizes import Layout
from .state import ALIGNMENT, State

WARM_UP_STEPS = 10
GRADIENT_NORM_LIMIT = 1.0


@dataclass(frozen=True)
class Check:
    members: dict[str, str | bool]  # Of its record.
    agreed: bool


def digest(buffers: list[Tensor]) -> str:
    """Any one changed word changes it. Only a few sums leave the device."""
    words = [buffer.view(torch.int32).view(-1, ALIGNMENT // 2) for buffer in buffers]
    sums = torch.stack([rows.sum(0, dtype=torch.int32) for rows in words])
    return hashlib.sha256(repr(sums.tolist()).encode()).hexdigest()[:16]


class Trainer:
    def __init__(
        self, assignment: Assignment, layout: Layout, groups: Groups, meter: Meter, state: State
    ) -> None:
        self._assignment = assignment
        self._shape = layout.shape
        self._groups = groups
        self._meter = meter
        self._state = state
        self._model = Model(layout, state, groups.experts)
        self._device = state.ends.values.device

    def _faults(self, step: int) -> Faults:
        faults = self._assignment.options.faults
        chosen = faults.local_rank == self._assignment.local_rank and step >= faults.first_step
        return faults if chosen else Faults()

    def _backpropagate(self, step: int, texts: Tensor, alone: bool = False) -> Tensor:
        """Leaves this rank's own gradients in the buckets, and returns its mean loss."""
        self._state.clear_gradients()
        losses = []
        for text in texts.to(self._device):
            loss = self._model.loss(text, alone)
            loss.backward()
            losses.append(loss.detach())
        if self._faults(step).corrupt:
            # One bit of one mantissa, which no loss curve would show.
            words = random.choice(self._state.replicated).gradients.view(torch.int32)
            words[random.randrange(len(words))] ^= 1 << 20
        return torch.stack(losses).mean()

    def reduce_gradients(self, step: int) -> Tensor:
        """Leaves this rank's share of the sum over all micro-batches of all ranks."""
        seed, rank = self._assignment.options.seed, self._assignment.rank
        loss = self._backpropagate(step, micro_batches(self._shape, seed, step, rank))
        slow = self._faults(step).slow
        if slow > 1:
            target = slow * self._meter.compute_seconds()
            while self._meter.compute_seconds() < target:
                pass
        for bucket in self._state.buckets:
            bucket.reduce()
        return loss

    def step(self, step: int, deadline: float) -> tuple[float, bool]:
        """Returns the loss over all ranks, and whether any rank's clock has passed its deadline."""
        own_loss, buckets = self.reduce_gradients(step), self._state.buckets
        norms = [torch.linalg.vector_norm(one.reduced, dtype=torch.float32) for one in buckets]
        late = torch.full_like(own_loss, time.monotonic() >= deadline)
        totals = torch.stack([own_loss, torch.stack(norms).square().sum(), late])
        loss, square, late_ranks = self._groups.world.sum(totals).tolist()
        if not math.isfinite(loss + square):
            own = not all(bucket.gradients.isfinite().all() for bucket in buckets)
            raise JobError("nan", f"the loss or a gradient is not finite at step {step}", own=own)

        ranks = self._assignment.ranks
        scale = 1 / max(ranks * self._shape.micro_batches, math.sqrt(square) / GRADIENT_NORM_LIMIT)
        rate = self._shape.learning_rate * min(1, step / WARM_UP_STEPS)
        for bucket in buckets:
            bucket.update(step, rate, scale)
        self.publish()
        return loss / ranks, late_ranks > 0

    def publish(self) -> None:
        for bucket in self._state.buckets:
            bucket.publish()

    def _common_gradients(self, step: int) -> str:
        texts = micro_batches(self._shape, self._assignment.options.seed, step, "common")[:1]
        torch.set_deterministic_debug_mode("error")
        try:
            self._backpropagate(step, texts, alone=True)
        finally:
            torch.set_deterministic_debug_mode("default")
        return digest([bucket.gradients for bucket in self._state.replicated])

    def begin_audit(self) -> None:
        self._groups.audit.balance = torch.zeros((), dtype=torch.int64, device=self._device)

    def check(self, step: int) -> Check:
        """A reduction gives a bad gradient to every rank, so this looks at them before any.

        It also closes the audit of the collectives, if one is open. All ranks must call it.
        """
        audit, world = self._groups.audit, self._groups.world
        balance, audit.balance = audit.balance, None
        gradients = self._common_gradients(step)
        weights = digest([bucket.values for bucket in self._state.replicated])
        members: dict[str, str | bool] = {"gradients": gradients, "weights": weights}
        if world.size == 1:
            members["repeat"] = self._common_gradients(step)

        own = [
            int(gradients[:15], 16),
            int(weights[:15], 16),
            0 if balance is None else int(balance),
        ]
        everyone = torch.empty(3 * world.size, dtype=torch.int64, device=self._device)
        world.gather(everyone, torch.tensor(own, device=self._device))
        values = everyone.tolist()
        members["transfers"] = intact = sum(values[2::3]) % 2**32 == 0
        alike = len(set(values[::3])) == len(set(values[1::3])) == 1
        return Check(members, intact and alike and members.get("repeat", gradients) == gradients)

"""Weights, with the optimizer's state sharded over the ranks that hold them (ZeRO stage 1)."""

from __future__ import annotations

from math import prod

import torch
from torch import Tensor

from .collectives import Group, Groups
from .data import seeded
from .sizes import Layout, count

ALIGNMENT = 128  # Of a shard, in elements.
BETAS = (0.9, 0.95)
EPSILON = 1e-8
WEIGHT_DECAY = 0.1


class Bucket:
    """Some weights in one buffer, and their gradients in another."""

    def __init__(
        self,
        dimensions: dict[str, tuple[int, ...]],
        group: Group,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self._group = group
        share = -(-count(dimensions) // (group.size * ALIGNMENT)) * ALIGNMENT
        self._own = slice(group.index * share, (group.index + 1) * share)
        self.values = torch.zeros(share * group.size, device=device, dtype=dtype)
        self.gradients = torch.zeros_like(self.values)
        self.reduced = torch.zeros(share, device=device, dtype=dtype)
        # This rank's share of the exact weights, and of Adam's two moments.
        self.shard = torch.zeros(3, share, device=device, dtype=torch.float32)

        self.weights: dict[str, Tensor] = {}
        offset = 0
        for name, shape in dimensions.items():
            span = slice(offset, offset + prod(shape))
            weight = self.values[span].view(shape).detach().requires_grad_()
            weight.grad = self.gradients[span].view(shape)  # Autograd adds to it in place.
            self.weights[name] = weight
            offset = span.stop

    def initialise(self, *key: object, first_expert: int = 0) -> None:
        """A weight depends on its name alone, however the experts are spread."""
        for name, leaf in self.weights.items():
            weight = leaf.detach()
            if weight.dim() == 1:
                weight.fill_(1)
                continue
            matrices = weight.view(-1, *weight.shape[-2:])
            for index, matrix in enumerate(matrices, first_expert):
                spread = 1 if name == "embedding" else 0.5 * matrix.shape[1] ** -0.5
                matrix.normal_(0, spread, generator=seeded(weight.device, *key, name, index))
        self.shard[0].copy_(self.values[self._own])

    def reduce(self) -> None:
        self._group.scatter_sum(self.reduced, self.gradients)

    def update(self, step: int, rate: float, scale: float) -> None:
        """AdamW on this rank's share."""
        exact, mean, square = self.shard
        gradient = self.reduced.to(torch.float32, copy=True).mul_(scale)
        mean.lerp_(gradient, 1 - BETAS[0])
        square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        spread = torch.div(square, 1 - BETAS[1] ** step, out=gradient).sqrt_().add_(EPSILON)
        exact.mul_(1 - rate * WEIGHT_DECAY)
        exact.addcdiv_(mean, spread, value=-rate / (1 - BETAS[0] ** step))

    def publish(self) -> None:
        """Gives every rank this rank's share of the weights."""
        self._group.gather(self.values, self.reduced.copy_(self.shard[0]))


class State:
    def __init__(
        self, layout: Layout, groups: Groups, device: torch.device, dtype: torch.dtype, seed: int
    ) -> None:
        shape, layers = layout.shape, range(layout.distinct_layers)
        block = shape.block(layout.experts)
        stacked = {name: (shape.local_experts, *one) for name, one in shape.expert().items()}
        self.ends = Bucket(shape.ends(), groups.world, device, dtype)
        self.blocks = [Bucket(block, groups.world, device, dtype) for _ in layers]
        self.experts = [
            Bucket(stacked, groups.replicas, device, dtype) for _ in layers if shape.local_experts
        ]
        self.replicated = [self.ends, *self.blocks]
        self.buckets = [*self.replicated, *self.experts]

        for index, bucket in enumerate(self.replicated):
            bucket.initialise(seed, "replicated", index)
        first = groups.experts.index * shape.local_experts
        for index, bucket in enumerate(self.experts):
            bucket.initialise(seed, "experts", index, first_expert=first)

    def clear_gradients(self) -> None:
        for bucket in self.buckets:
            bucket.gradients.zero_()

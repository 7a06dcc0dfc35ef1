"""A Llama-style decoder, and its DeepSeek-style variant with latent attention and experts."""

from __future__ import annotations

from typing import Any, Dict

import torch
from torch import Tensor
from torch.nn import functional

from .collectives import Group
from .sizes import Layout
from .state import State

Weights = Dict[str, Tensor]

ROPE_BASE = 500_000.0


class Exchange(torch.autograd.Function):
    """An all-to-all, whose gradient goes back the same way."""

    @staticmethod
    def forward(context: Any, sent: Tensor, group: Group) -> Tensor:
        context.group = group
        return group.exchange(sent)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.group.exchange(gradient), None


def normalise(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight, 1e-5)


def swiglu(x: Tensor, weights: Weights) -> Tensor:
    """With stacked weights, row i of `x` goes through expert i."""
    gate, up = (x @ weights["gate_up"].mT).chunk(2, dim=-1)
    return (functional.silu(gate) * up) @ weights["down"].mT


def route(x: Tensor, router: Tensor, top_k: int) -> tuple[Tensor, Tensor]:
    """Gives each token's experts, and their shares of its result."""
    affinity = functional.linear(x, router).float().sigmoid()
    # As in DeepSeek-V3, a bias evens the load and affects only the choice. Ours is per batch.
    plain = affinity.detach()
    chosen = ((plain - plain.mean(0)) / (plain.std(0) + 1e-9)).topk(top_k, dim=-1).indices
    picked = chosen.unsqueeze(-1) == torch.arange(len(router), device=x.device)
    shares = (affinity.unsqueeze(1) * picked).sum(-1)
    return chosen, shares / (shares.sum(-1, keepdim=True) + 1e-9)


class Pick(torch.autograd.Function):
    """Row i of the result is row `sources[i]`, or zeros if that lies past the end.

    `uses` lists for each row the places that it goes to. That makes the gradient a plain sum, where
    PyTorch's own would add atomically, in an order that differs from run to run.
    """

    @staticmethod
    def rows(table: Tensor, index: Tensor) -> Tensor:
        absent = (index >= len(table)).unsqueeze(-1)
        return functional.embedding(index.clamp(max=len(table) - 1), table).masked_fill_(absent, 0)

    @staticmethod
    def forward(context: Any, table: Tensor, sources: Tensor, uses: Tensor) -> Tensor:
        context.save_for_backward(uses)
        return Pick.rows(table, sources)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (uses,) = context.saved_tensors
        return Pick.rows(gradient, uses).sum(1), None, None


def seat(chosen: Tensor, experts: int, capacity: int) -> tuple[Tensor, Tensor]:
    """Gives the seat of each choice, and the choice in each seat. Either is past the end if none.

    Each expert has `capacity` seats, which the earliest choices get. So every rank does the same
    work whatever the routing, and no size has to be read back from the GPU.
    """
    wishes, order = chosen.flatten().sort(stable=True)
    device, total = chosen.device, len(order)
    bounds = torch.searchsorted(wishes, torch.arange(experts + 1, device=device))
    turn = torch.arange(total, device=device) - bounds[wishes]
    seats = torch.where(turn < capacity, wishes * capacity + turn, experts * capacity)
    places = bounds[:-1, None] + torch.arange(capacity, device=device)
    sitters = torch.where(places < bounds[1:, None], order[places.clamp(max=total - 1)], total)
    return seats[order.argsort()], sitters.flatten()


class Model:
    def __init__(self, layout: Layout, state: State, expert_group: Group) -> None:
        self._layout = layout
        self._shape = layout.shape
        self._state = state
        self._expert_group = expert_group
        half, like = self._shape.rotary // 2, state.ends.values
        frequencies = ROPE_BASE ** (-torch.arange(half) / half)
        angles = torch.outer(torch.arange(self._shape.sequence), frequencies)[:, None, :]
        self._cos, self._sin = angles.cos().to(like), angles.sin().to(like)

    def loss(self, text: Tensor, alone: bool = False) -> Tensor:
        """`alone` uses no collective, and only weights that every rank has."""
        ends = self._state.ends.weights
        x = functional.embedding(text[:, :-1], ends["embedding"])
        for layer in range(self._shape.layers):
            index = layer % self._layout.distinct_layers
            weights = self._state.blocks[index].weights
            x = x + self._attend(normalise(x, weights["attention_norm"]), weights)
            normal = normalise(x, weights["feed_norm"])
            x = x + swiglu(normal, weights)
            if self._state.experts:
                routed = self._routed(normal.flatten(0, 1), index, alone)
                x = x + routed.view_as(x)
        logits = functional.linear(normalise(x, ends["norm"]), ends["output"])
        return functional.cross_entropy(logits.flatten(0, 1).float(), text[:, 1:].flatten())

    def _rotate(self, x: Tensor) -> Tensor:
        a, b = x.chunk(2, dim=-1)
        return torch.cat((a * self._cos - b * self._sin, b * self._cos + a * self._sin), dim=-1)

    def _attend(self, x: Tensor, weights: Weights) -> Tensor:
        project = self._latent_heads if self._shape.latent else self._grouped_heads
        q, k, v = (heads.transpose(1, 2) for heads in project(x, weights))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return functional.linear(mixed.transpose(1, 2).flatten(2), weights["attention_out"])

    def _grouped_heads(self, x: Tensor, weights: Weights) -> tuple[Tensor, Tensor, Tensor]:
        shape = self._shape
        heads = functional.linear(x, weights["qkv"]).unflatten(-1, (-1, shape.head))
        q, k, v = heads.split([shape.heads, shape.kv_heads, shape.kv_heads], dim=2)

        def spread(kv: Tensor) -> Tensor:
            return (
                kv.unsqueeze(3).expand(-1, -1, -1, shape.heads // shape.kv_heads, -1).flatten(2, 3)
            )

        return self._rotate(q), spread(self._rotate(k)), spread(v)

    def _latent_heads(self, x: Tensor, weights: Weights) -> tuple[Tensor, Tensor, Tensor]:
        shape = self._shape
        plain = shape.head - shape.rotary
        compressed = functional.linear(x, weights["compress"])
        q, kv, position = compressed.split([2 * shape.latent, shape.latent, shape.rotary], dim=-1)

        def expand(latent: Tensor, name: str) -> Tensor:
            normal = normalise(latent.contiguous(), weights[f"{name}_norm"])
            return functional.linear(normal, weights[f"{name}_up"]).unflatten(-1, (shape.heads, -1))

        q, q_position = expand(q, "q").split([plain, shape.rotary], dim=-1)
        k, v = expand(kv, "kv").split([plain, shape.head], dim=-1)
        position = self._rotate(position.unsqueeze(2)).expand(-1, -1, shape.heads, -1)
        q = torch.cat((q, self._rotate(q_position)), dim=-1)
        return q, torch.cat((k, position), dim=-1), v.contiguous()

    def _routed(self, x: Tensor, index: int, alone: bool) -> Tensor:
        shape, group, experts = self._shape, self._expert_group, self._layout.experts
        block, local = self._state.blocks[index].weights, shape.local_experts
        weights = self._state.experts[index].weights
        if alone:
            weights = {name: block[name].repeat(local, 1, 1) for name in weights}

        def exchange(rows: Tensor) -> Tensor:
            return rows if alone or group.size == 1 else Exchange.apply(rows, group)

        chosen, shares = route(x, block["router"], shape.top_k)
        capacity = -(-chosen.numel() // experts)
        seats, sitters = seat(chosen, experts, capacity)
        sent = Pick.apply(x, sitters // shape.top_k, seats.view_as(chosen))
        received = exchange(sent.view(group.size, local, capacity, -1))
        results = swiglu(received.transpose(0, 1).flatten(1, 2), weights)
        returned = exchange(results.unflatten(1, (group.size, capacity)).transpose(0, 1))
        picked = Pick.apply(returned.flatten(0, 2), seats, sitters.unsqueeze(1))
        return (picked.view(len(x), shape.top_k, -1) * shares.to(x.dtype).unsqueeze(-1)).sum(1)

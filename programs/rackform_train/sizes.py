"""The models' shapes, and how they are laid over a number of ranks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod

# What weights, gradients and optimizer state may take of a 186 GB GPU. Activations need the rest.
STATE_BUDGET_BYTES = 96e9


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    feed_forward: int  # Of one expert, where there are experts.
    vocabulary: int
    sequence: int
    batch: int  # Sequences in a micro-batch.
    micro_batches: int  # In a step.
    learning_rate: float
    check_every: int
    checkpoint_every: int
    kv_heads: int = 0  # Dense only.
    latent: int = 0  # The rank of keys and values. Queries have twice that.
    local_experts: int = 0  # On each rank, in each layer.
    top_k: int = 0

    @property
    def head(self) -> int:
        return self.width // self.heads

    @property
    def rotary(self) -> int:
        """How much of each head carries the position."""
        return self.head // 2 if self.latent else self.head

    @property
    def tokens_per_step(self) -> int:
        return self.sequence * self.batch * self.micro_batches

    def ends(self) -> dict[str, tuple[int, ...]]:
        table = (self.vocabulary, self.width)
        return {"embedding": table, "norm": (self.width,), "output": table}

    def block(self, experts: int) -> dict[str, tuple[int, ...]]:
        """The weights of one layer that every rank holds."""
        width, latent = self.width, self.latent
        weights: dict[str, tuple[int, ...]] = {
            "attention_norm": (width,),
            "attention_out": (width, width),
            "feed_norm": (width,),
            "gate_up": (2 * self.feed_forward, width),
            "down": (width, self.feed_forward),
        }
        if not latent:
            return {**weights, "qkv": (width + 2 * self.kv_heads * self.head, width)}
        return {
            **weights,
            "compress": (3 * latent + self.rotary, width),
            "q_norm": (2 * latent,),
            "q_up": (width, 2 * latent),
            "kv_norm": (latent,),
            "kv_up": (2 * width - self.heads * self.rotary, latent),
            "router": (experts, width),
        }

    def expert(self) -> dict[str, tuple[int, ...]]:
        hidden = self.feed_forward
        return {"gate_up": (2 * hidden, self.width), "down": (self.width, hidden)}

    def flops_per_token(self) -> int:
        """Forward and backward, with the causal mask credited (k = 3).

        The router is left out, since it alone grows with the number of ranks.
        """
        layer = count(self.block(0)) + self.top_k * count(self.expert())
        multiplied = self.layers * layer + self.vocabulary * self.width
        return 6 * multiplied + 3 * self.layers * 2 * self.width * self.sequence


def count(weights: dict[str, tuple[int, ...]]) -> int:
    return sum(prod(dimensions) for dimensions in weights.values())


# fmt: off
_TINY = Shape(layers=2, width=64, heads=4, feed_forward=192, vocabulary=256, sequence=64,
              batch=2, micro_batches=2, learning_rate=1e-2, check_every=5, checkpoint_every=10)
_SMALL = Shape(layers=8, width=512, heads=8, feed_forward=1792, vocabulary=8192, sequence=512,
               batch=2, micro_batches=1, learning_rate=1e-3, check_every=10, checkpoint_every=200)
_TRAY = Shape(layers=32, width=4096, heads=32, feed_forward=14336, vocabulary=32768, sequence=4096,
              batch=2, micro_batches=4, learning_rate=1e-4, check_every=20, checkpoint_every=1000)
_RACK = Shape(layers=24, width=8192, heads=64, feed_forward=28672, vocabulary=32768, sequence=4096,
              batch=1, micro_batches=8, learning_rate=5e-5, check_every=10, checkpoint_every=500)

SHAPES = {
    ("dense", "tiny"): replace(_TINY, kv_heads=2),
    ("dense", "small"): replace(_SMALL, kv_heads=2),
    ("dense", "tray"): replace(_TRAY, kv_heads=8),
    ("dense", "rack"): replace(_RACK, kv_heads=8),
    ("moe", "tiny"): replace(_TINY, feed_forward=64, latent=16, local_experts=2, top_k=2),
    ("moe", "small"): replace(_SMALL, feed_forward=512, latent=128, local_experts=4, top_k=2),
    ("moe", "tray"): replace(_TRAY, layers=16, feed_forward=2048, batch=4,
                             latent=512, local_experts=8, top_k=4),
    ("moe", "rack"): replace(_RACK, layers=12, width=7168, heads=56, feed_forward=2048, batch=2,
                             latent=512, local_experts=8, top_k=8),
}
# fmt: on


@dataclass(frozen=True)
class Layout:
    shape: Shape
    ranks: int
    expert_ranks: int  # This many neighbours hold one set of experts between them.
    distinct_layers: int  # Fewer than the shape's if layers must share weights to fit.

    @property
    def experts(self) -> int:
        return self.expert_ranks * self.shape.local_experts

    def replicated_parameters(self) -> int:
        blocks = self.distinct_layers * count(self.shape.block(self.experts))
        return count(self.shape.ends()) + blocks

    def local_expert_parameters(self) -> int:
        return self.distinct_layers * self.shape.local_experts * count(self.shape.expert())

    def parameters(self) -> int:
        return self.replicated_parameters() + self.expert_ranks * self.local_expert_parameters()

    def state_bytes(self) -> float:
        """On one GPU: BF16 weights and gradients, and its share of 14 bytes more of each."""
        held = self.replicated_parameters() + self.local_expert_parameters()
        return 4 * held + 14 * self.parameters() / self.ranks


def lay_out(shape: Shape, ranks: int, most_expert_ranks: int) -> Layout:
    most = min(ranks, most_expert_ranks) if shape.local_experts else 1
    expert_ranks = max(size for size in range(1, most + 1) if ranks % size == 0)
    layout = Layout(shape, ranks, expert_ranks, shape.layers)
    while layout.distinct_layers > 1 and layout.state_bytes() > STATE_BUDGET_BYTES:
        layout = replace(layout, distinct_layers=layout.distinct_layers - 1)
    return layout

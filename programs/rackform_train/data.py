"""Synthetic text that a model can learn, and the seeds of everything random."""

from __future__ import annotations

import hashlib

import torch
from torch import Tensor

from .sizes import Shape

NOISE = 0.1  # The share of tokens that follow no rule, which keeps the gradients from vanishing.


def seeded(device: torch.device, *key: object) -> torch.Generator:
    digest = hashlib.sha256(repr(key).encode()).digest()
    return torch.Generator(device).manual_seed(int.from_bytes(digest[:7], "little"))


def micro_batches(shape: Shape, *key: object) -> Tensor:
    """Sequences that count upwards, each by its own stride, in a quarter of the vocabulary.

    The loss falls first as the model learns which tokens occur, then as it learns to count, and
    then as its attention finds the stride.
    """
    generator = seeded(torch.device("cpu"), "text", *key)
    words = shape.vocabulary // 4
    each = (shape.micro_batches, shape.batch, 1)
    every = (shape.micro_batches, shape.batch, shape.sequence + 1)
    first = torch.randint(words, each, generator=generator)
    stride = torch.randint(1, 4, each, generator=generator)
    text = (first + stride * torch.arange(shape.sequence + 1)) % words
    noise = torch.randint(words, every, generator=generator)
    return torch.where(torch.rand(every, generator=generator) < NOISE, noise, text)

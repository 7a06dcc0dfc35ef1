"""Holds the training job's gradients to a plain single-process model. It needs PyTorch.

Usage: python training_reference.py FOLDER. It prints one JSON line for each case and rank.
"""

import json
import os
import sys
from pathlib import Path

import torch
from rackform_train import collectives, data, launcher, log, options, progress, rank, sizes
from torch.nn import functional


def norm(x, weight):
    return x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt() * weight


def rotate(x):
    """Rotary positions, as complex numbers. `x` is position x head x feature."""
    half = x.shape[-1] // 2
    angles = torch.arange(len(x))[:, None, None] / 500_000 ** (torch.arange(half) / half)
    turned = torch.complex(x[..., :half], x[..., half:]) * torch.exp(1j * angles)
    return torch.cat((turned.real, turned.imag), -1)


def attend(shape, x, w):
    if shape.latent:
        plain, rank_q = shape.head - shape.rotary, 2 * shape.latent
        low = x @ w["compress"].T
        q = (norm(low[:, :rank_q], w["q_norm"]) @ w["q_up"].T).view(len(x), shape.heads, -1)
        kv = norm(low[:, rank_q : -shape.rotary], w["kv_norm"]) @ w["kv_up"].T
        kv = kv.view(len(x), shape.heads, -1)
        position = rotate(low[:, None, -shape.rotary :]).repeat(1, shape.heads, 1)
        q = torch.cat((q[..., :plain], rotate(q[..., plain:])), -1)
        k, v = torch.cat((kv[..., :plain], position), -1), kv[..., plain:]
    else:
        heads = (x @ w["qkv"].T).view(len(x), -1, shape.head)
        own = shape.heads + torch.arange(shape.heads) * shape.kv_heads // shape.heads
        q, k = rotate(heads[:, : shape.heads]), rotate(heads[:, own])
        v = heads[:, own + shape.kv_heads]
    scores = torch.einsum("qhd,khd->hqk", q, k) / shape.head**0.5
    scores = scores + torch.full((len(x), len(x)), -torch.inf).triu(1)
    return torch.einsum("hqk,khd->qhd", scores.softmax(-1), v).flatten(1) @ w["attention_out"].T


def feed(x, gate_up, down):
    gate, up = (x @ gate_up.T).chunk(2, -1)
    return (gate * gate.sigmoid() * up) @ down.T


def mix(shape, x, router, experts):
    """One expert at a time, each taking the first tokens that chose it."""
    affinity = (x @ router.T).sigmoid()
    chosen = ((affinity - affinity.mean(0)) / affinity.std(0)).topk(shape.top_k).indices
    total = affinity.gather(1, chosen).sum(1)
    result = torch.zeros_like(x)
    for expert in range(len(router)):
        tokens = (chosen == expert).any(1).nonzero()[: -(-chosen.numel() // len(router)), 0]
        output = feed(x[tokens], experts["gate_up"][expert], experts["down"][expert])
        result = result.index_add(0, tokens, output * (affinity[:, expert] / total)[tokens, None])
    return result


def loss(shape, text, ends, blocks, experts):
    x = ends["embedding"][text[:, :-1]]
    for layer in range(shape.layers):
        w = blocks[layer % len(blocks)]
        x = x + torch.stack([attend(shape, norm(one, w["attention_norm"]), w) for one in x])
        h = norm(x, w["feed_norm"])
        x = x + feed(h, w["gate_up"], w["down"])
        if experts:
            x = x + mix(shape, h.flatten(0, 1), w["router"], experts[layer % len(blocks)]).view_as(
                x
            )
    logits = norm(x, ends["norm"]) @ ends["output"].T
    return functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())


def whole(bucket, group):
    """Copies of a bucket's weights, with those of the group's other ranks stacked on."""
    weights = {}
    for name, part in bucket.weights.items():
        weights[name] = torch.empty(group.size * len(part), *part.shape[1:])
        group.gather(weights[name], part.detach())
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def compare(assignment):
    job = rank.Rank(assignment)
    shape, state, groups = job.layout.shape, job.state, job.groups
    nobody = collectives.Group(None, 0, 1, job.meter, groups.audit)
    spreads = [nobody] * len(state.replicated) + [groups.experts] * len(state.experts)
    sharders = [groups.world] * len(state.replicated) + [groups.replicas] * len(state.experts)
    weights = [whole(bucket, group) for bucket, group in zip(state.buckets, spreads, strict=True)]
    ends, *blocks = weights[: len(state.replicated)]
    leaves = [weight for one in weights for weight in one.values()]
    for other in range(assignment.ranks):
        for text in data.micro_batches(shape, 0, 1, other):
            loss(shape, text, ends, blocks, weights[len(state.replicated) :]).backward()

    def error_of(actual, expected):
        """The worst share of any bucket, against the reference's weights or gradients."""
        errors = []
        for bucket, one, spread, sharder in zip(
            state.buckets, weights, spreads, sharders, strict=True
        ):
            flat = torch.cat(
                [expected(w).chunk(spread.size)[spread.index].flatten() for w in one.values()]
            )
            padded = functional.pad(flat, (0, len(bucket.values) - len(flat)))
            share = padded.chunk(sharder.size)[sharder.index]
            errors.append(float((actual(bucket) - share).norm() / share.norm()))
        return max(errors)

    job.meter.begin()
    job.trainer.reduce_gradients(1)
    gradients = error_of(lambda bucket: bucket.reduced, lambda weight: weight.grad)

    job.trainer.begin_audit()
    job.trainer.step(1, float("inf"))
    for leaf in leaves:
        leaf.grad /= assignment.ranks * shape.micro_batches
    torch.nn.utils.clip_grad_norm_(leaves, 1.0)
    for leaf in leaves:
        leaf.data -= shape.learning_rate / 10 * (0.1 * leaf + leaf.grad / (leaf.grad.abs() + 1e-8))
    updated = error_of(lambda bucket: bucket.shard[0], lambda weight: weight.detach())
    intact = job.trainer.check(1).members["transfers"]

    # A link that changes one word on its way to one rank.
    gather = torch.distributed.all_gather_into_tensor

    def lossy(received, sent, group):
        gather(received, sent, group=group)
        received[0] += assignment.rank == 1

    job.trainer.begin_audit()
    torch.distributed.all_gather_into_tensor = lossy
    state.ends.publish()
    torch.distributed.all_gather_into_tensor = gather
    noticed = not job.trainer.check(2).members["transfers"]

    result = {"gradients": gradients, "updated": updated, "intact": intact, "noticed": noticed}
    result |= {"layers": job.layout.distinct_layers, "experts": job.layout.experts}
    os.write(1, f"RESULT {json.dumps(result)}\n".encode())
    torch.distributed.barrier()
    return 0


def run(case, model, ranks, *flags):
    chosen = options.read_options(["--model", model, "--size", "tiny", "--steps", "1", *flags])
    folder = Path(sys.argv[1]) / case
    folder.mkdir()

    def work(index):
        shared = progress.shared_progress()
        return compare(
            launcher.Assignment(chosen, log.Log("n"), shared, folder, False, index, ranks, 0)
        )

    for _ in [launcher.fork(lambda index=index: work(index)) for index in range(ranks)]:
        assert os.wait()[1] == 0


run("odd", "dense", 3)
run("replicas", "moe", 4, "--expert-parallel", "2")
sizes.STATE_BUDGET_BYTES = 1
run("shared-layers", "moe", 3)

"""How the ranks meet, and the collectives that they use."""

from __future__ import annotations

import socket
from datetime import timedelta
from typing import Any, Callable

import torch
import torch.distributed as dist
from torch import Tensor

from .launcher import Assignment
from .log import JobError
from .meter import Meter
from .sizes import Layout

FIRST_EXCHANGE_WORDS = 1024


def _open_store(assignment: Assignment) -> Any:
    place, timeout = assignment.options.place, timedelta(seconds=assignment.start_timeout)
    if place.nodes == 1:
        store = dist.FileStore(str(assignment.folder / f"meeting-{assignment.attempt}"), -1)
        store.set_timeout(timeout)
        return store
    port, serves = place.port + assignment.attempt, assignment.rank == 0
    listening = {}
    if serves and place.address.startswith("127."):
        # Left to itself, the store listens on every interface.
        listening["master_listen_fd"] = socket.create_server((place.address, port)).detach()
    return dist.TCPStore(
        place.address, port, assignment.ranks, serves, timeout, wait_for_workers=False, **listening
    )


def meet(assignment: Assignment) -> None:
    store = _open_store(assignment)
    if assignment.rank == 0:
        store.set("ranks-per-node", str(assignment.local_ranks))
    first = int(store.get("ranks-per-node"))
    if first != assignment.local_ranks:
        raise JobError(
            "setup", f"it has {assignment.local_ranks} ranks, and the first node {first}"
        )
    # The backends would wait for longer, and not say who is missing.
    if store.add("arrived", 1) == assignment.ranks:
        store.set("all", "1")
    try:
        store.get("all")
    except RuntimeError:
        came = f"{store.add('arrived', 0)} of {assignment.ranks} ranks came"
        raise JobError("rendezvous", f"{came} within {assignment.start_timeout:g} s") from None
    backend = "nccl" if assignment.cuda else "gloo"
    ranks = {"rank": assignment.rank, "world_size": assignment.ranks}
    dist.init_process_group(backend, store=store, timeout=_patience(assignment), **ranks)


def _patience(assignment: Assignment) -> timedelta:
    """Longer than --timeout, which the launcher enforces while it can still see who is stuck."""
    return timedelta(seconds=assignment.start_timeout + 2 * assignment.options.timeout)


def bit_sum(tensor: Tensor) -> Tensor:
    """Of its 32-bit words, modulo 2**32: exact in any order, unlike a sum of floats."""
    return tensor.reshape(-1).view(torch.int32).sum(dtype=torch.int32).long()


class Audit:
    """What this rank has sent less what it has received. Over all ranks, that must be nothing."""

    def __init__(self) -> None:
        self.balance: Tensor | None = None  # None while it is off.

    def record(self, sent: Tensor, received: Tensor, copies: int = 1) -> None:
        if self.balance is not None:
            self.balance += copies * bit_sum(sent) - bit_sum(received)


class Group:
    """Some ranks. Nothing overlaps a collective, so that all of its time counts as waiting."""

    def __init__(self, handle: Any, index: int, size: int, meter: Meter, audit: Audit) -> None:
        self._handle = handle
        self._meter = meter
        self._audit = audit
        self.index = index
        self.size = size

    def _call(self, collective: Callable[..., Any], *tensors: Tensor) -> None:
        with self._meter.waiting():
            try:
                collective(*tensors, group=self._handle)
            except RuntimeError as error:
                # A GPU's own fault surfaces in whichever call comes next.
                if "CUDA error" in str(error) or "out of memory" in str(error):
                    raise
                raise JobError("peer", str(error)) from error

    def sum(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            self._call(dist.all_reduce, tensor)
        return tensor

    def gather(self, whole: Tensor, part: Tensor) -> None:
        if self.size == 1:
            whole.copy_(part)
            return
        self._call(dist.all_gather_into_tensor, whole, part)
        self._audit.record(part, whole, copies=self.size)

    def scatter_sum(self, part: Tensor, whole: Tensor) -> None:
        if self.size == 1:
            part.copy_(whole)
            return
        if self._audit.balance is not None:
            # Floats round, so the same bytes go the same way once more, as integers.
            self._call(dist.reduce_scatter_tensor, part.view(torch.int32), whole.view(torch.int32))
            self._audit.record(whole, part)
        self._call(dist.reduce_scatter_tensor, part, whole)

    def exchange(self, sent: Tensor) -> Tensor:
        """Row i goes to rank i of the group, and row i of the result comes from it."""
        sent = sent.contiguous()
        received = torch.empty_like(sent)
        self._call(dist.all_to_all_single, received, sent)
        self._audit.record(sent, received)
        return received


class Groups:
    def __init__(self, assignment: Assignment, layout: Layout, meter: Meter) -> None:
        rank, ranks, width = assignment.rank, assignment.ranks, layout.expert_ranks
        self.audit = Audit()

        def own(partition: list[range]) -> Group:
            mine = next(members for members in partition if rank in members)
            handle = None
            if 1 < len(mine) < ranks:
                # Every rank must make every group, in the same order.
                timeout = _patience(assignment)
                handles = [dist.new_group(list(members), timeout) for members in partition]
                handle = handles[partition.index(mine)]
            return Group(handle, mine.index(rank), len(mine), meter, self.audit)

        self.world = own([range(ranks)])
        # Neighbours split a set of experts, and the ranks that hold the same experts are replicas.
        self.experts = own([range(first, first + width) for first in range(0, ranks, width)])
        self.replicas = own([range(first, ranks, width) for first in range(width)])

    def connect(self, device: torch.device) -> None:
        """NCCL makes its links at first use, and an all-to-all needs one between every two ranks.

        Made here, a link that is not set up fails the start, and not a step as a fault would. Their
        buffers also get their memory before PyTorch's cache has taken it.
        """
        for group in (self.world, self.experts, self.replicas):
            group.sum(torch.zeros(1, device=device)).item()
        if self.experts.size > 1:
            rows = torch.zeros(self.experts.size, FIRST_EXCHANGE_WORDS, device=device)
            self.experts.exchange(rows).sum().item()

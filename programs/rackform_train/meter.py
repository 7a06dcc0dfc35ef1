"""Splits a step into computing and waiting, and tells the launcher which of them is going on."""

from __future__ import annotations

import threading
import time
from contextlib import contextmanager
from typing import Any, Iterator

import torch

from .progress import Progress

PUBLISH_SECONDS = 0.1


class CpuMark:
    """Like a CUDA event. It counts processor time, so what other processes take is waiting."""

    def __init__(self) -> None:
        self._time = time.thread_time()

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, later: CpuMark) -> float:
        return (later._time - self._time) * 1000


class Meter:
    """Marks lie in the device's queue of work: one at the start, and two around each collective.

    The host runs ahead of a GPU, so only the marks that the GPU has passed show where it is.
    """

    def __init__(self, device: torch.device, progress: Progress) -> None:
        self._device = device
        self._progress = progress
        self._marks: list[Any] = []
        self._phase = "starting"
        self._lock = threading.Lock()
        threading.Thread(target=self._keep_publishing, daemon=True).start()

    def _mark(self) -> Any:
        if self._device.type != "cuda":
            return CpuMark()
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def begin(self, phase: str = "computing") -> None:
        marks = [self._mark()]
        with self._lock:
            self._marks, self._phase = marks, phase
            self._progress.enter(phase)
            self._progress.moves += 1

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._marks.append(self._mark())
        yield
        self._marks.append(self._mark())

    def compute_seconds(self) -> float:
        """Since begin(). It waits for the device to catch up."""
        marks = [*self._marks, self._mark()]
        marks[-1].synchronize()
        spans = zip(marks[::2], marks[1::2])
        return float(sum(first.elapsed_time(last) for first, last in spans)) / 1000

    def _keep_publishing(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.set_device(self._device)
        published = 0
        while self._phase != "done":
            marks = self._marks
            try:
                passed = sum(1 for mark in list(marks) if mark.query())
            except RuntimeError:
                return  # The device has failed, which the training thread reports.
            with self._lock:
                self._progress.heartbeat = time.monotonic()
                if marks is self._marks and self._phase == "computing" and passed:
                    self._progress.enter("computing" if passed % 2 else "waiting")
                    self._progress.moves += passed != published
            published = passed
            time.sleep(PUBLISH_SECONDS)

"""What a rank is doing, in memory that its launcher can still read when it has hung or died."""

from __future__ import annotations

import ctypes
import multiprocessing

STATES = ("starting", "computing", "waiting", "saving", "done")


class Progress(ctypes.Structure):
    _fields_ = (
        ("step", ctypes.c_int64),  # The last that is done.
        ("moves", ctypes.c_int64),  # Changes whenever the rank gets anywhere.
        ("state_index", ctypes.c_int64),
        ("heartbeat", ctypes.c_double),  # time.monotonic()
        ("training_began", ctypes.c_double),  # Kept across restarts. 0 before the first step.
    )

    @property
    def state(self) -> str:
        return STATES[int(self.state_index)]

    def enter(self, state: str) -> None:
        self.state_index = STATES.index(state)


def shared_progress() -> Progress:
    progress: Progress = multiprocessing.RawValue(Progress)
    return progress

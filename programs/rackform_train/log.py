"""The records of the log, and which steps get one."""

from __future__ import annotations

import json
import os
import time
from typing import Any

PREFIX = "RACKFORM-TRAIN "
VERSION = 1


class JobError(Exception):
    """A failure that knows its kind in the log."""

    def __init__(self, kind: str, message: str, **members: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.members = members


class Log:
    def __init__(self, node: str) -> None:
        self._node = node
        self._began = time.monotonic()
        self._subject: dict[str, int] = {}

    def about(self, rank: int, attempt: int) -> Log:
        log = Log(self._node)
        log._began = self._began
        log._subject = {"rank": rank, "attempt": attempt}
        return log

    def write(self, record_type: str, **members: Any) -> None:
        seconds = round(time.monotonic() - self._began, 3)
        record = {"v": VERSION, "type": record_type, "node": self._node, "t": seconds}
        record.update(self._subject)
        for name, value in members.items():
            record[name] = float(f"{value:.6g}") if isinstance(value, float) else value
        # One short write, so that the ranks' lines do not mix.
        os.write(1, f"{PREFIX}{json.dumps(record, separators=(',', ':'))}\n".encode())

    def error(self, error: JobError) -> None:
        self.write("error", kind=error.kind, message=str(error)[:300], **error.members)


def is_power_of_two(count: int) -> bool:
    return count & (count - 1) == 0


class Window:
    """Sums steps into records, eight for each doubling of the run."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._clear()

    def _clear(self) -> None:
        self._steps = 0
        self._seconds = self._compute = self._loss = self.check_seconds = 0.0

    def add(self, seconds: float, compute: float, loss: float) -> None:
        self._steps += 1
        self._seconds += seconds
        self._compute += min(compute, seconds)
        self._loss += loss

    def close_if_due(self, step: int, last: bool) -> None:
        length = max(1, (1 << step.bit_length()) // 16)
        if step % length and not last:
            return
        self._log.write(
            "steps",
            **{"from": step - self._steps + 1, "to": step},
            seconds=self._seconds / self._steps,
            compute=self._compute / self._steps,
            wait=(self._seconds - self._compute) / self._steps,
            loss=self._loss / self._steps,
            checkSeconds=self.check_seconds,
        )
        self._clear()

"""Starts a node's ranks, watches them, and starts them again after a failure.

Launchers never talk to each other. A failure anywhere reaches every node, as a broken collective or
as a stall, so all count the same attempts, and each attempt's ranks meet on a port of their own.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable

from .log import JobError, Log
from .options import Options
from .progress import Progress, shared_progress

EXIT_FINAL = 2  # From a rank whose failure a restart would not mend.
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
PR_SET_PDEATHSIG = 1
POLL_SECONDS = 0.05
GRACE_SECONDS = 3.0  # For the other ranks, here and elsewhere, to show how they fared.
SILENT_SECONDS = 10.0
REAP_SECONDS = 60.0


@dataclass(frozen=True)
class Assignment:
    options: Options
    log: Log
    progress: Progress
    folder: Path  # The node's own, for this run alone.
    cuda: bool
    local_rank: int
    local_ranks: int
    attempt: int

    @property
    def rank(self) -> int:
        return self.options.place.node_rank * self.local_ranks + self.local_rank

    @property
    def ranks(self) -> int:
        return self.options.place.nodes * self.local_ranks

    @property
    def start_timeout(self) -> float:
        """Before a restart, other nodes may need a whole timeout to notice the failure."""
        return self.options.start_timeout + (self.options.timeout if self.attempt else 0)


def fork(work: Callable[[], int]) -> int:
    """Returns the id of a child that dies with this process. Only children may touch CUDA."""
    parent = os.getpid()
    pid = os.fork()
    if pid:
        return pid
    code = 255
    try:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        if os.getppid() == parent:
            code = work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


class RankProcess:
    def __init__(self, assignment: Assignment, work: Callable[[Assignment], int]) -> None:
        self._assignment = assignment
        self._progress = assignment.progress
        self._progress.enter("starting")
        self._moves = self._progress.moves
        self._moved = self._progress.heartbeat = time.monotonic()
        self._pid = fork(partial(work, assignment))
        self._reaped = False
        self.outcome: dict[str, int | str] | None = None

    @property
    def done(self) -> bool:
        return self._progress.state == "done"

    def stalled(self) -> bool:
        now = time.monotonic()
        if self._progress.moves != self._moves:
            self._moves, self._moved = self._progress.moves, now
        limit = self._assignment.options.timeout
        if self._progress.state == "starting":
            limit += self._assignment.start_timeout
        return now - self._moved > limit

    def _frozen(self) -> bool:
        try:
            status = Path(f"/proc/{self._pid}/stat").read_bytes()
        except OSError:
            return False
        return status.rpartition(b")")[2].split()[0] in (b"T", b"t")

    def _report(self, state: str, **outcome: int | str) -> None:
        self.outcome = outcome
        self._assignment.log.write("exit", step=self._progress.step, state=state, **outcome)

    def reap(self) -> bool:
        """True once the process is gone."""
        if self._reaped:
            return True
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        self._reaped = pid != 0
        if self._reaped and self.outcome is None:
            if os.WIFSIGNALED(status):
                self._report(self._progress.state, signal=os.WTERMSIG(status))
            else:
                self._report(self._progress.state, code=os.WEXITSTATUS(status))
        return self._reaped

    def give_up(self) -> None:
        """Records how the rank stands, if it is still running."""
        if self.outcome is not None:
            return
        state = self._progress.state
        if state not in ("starting", "done"):
            quiet = time.monotonic() - self._progress.heartbeat
            state = "silent" if quiet > SILENT_SECONDS else state
        ended = "stalled" if self.stalled() else "stopped"
        self._report("stopped" if self._frozen() else state, ended=ended)

    def kill(self) -> None:
        if not self._reaped:
            os.kill(self._pid, signal.SIGKILL)


class Launcher:
    def __init__(
        self,
        options: Options,
        log: Log,
        count_gpus: Callable[[], int],
        run_rank: Callable[[Assignment], int],
    ) -> None:
        self._options = options
        self._log = log
        self._run_rank = run_rank
        self._stopping = False
        status = os.waitpid(fork(count_gpus), 0)[1]
        gpus = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 255
        if gpus == 255:
            raise JobError("setup", "PyTorch failed as it counted the GPUs")
        self._cuda = gpus > 0
        if not self._cuda and options.size in ("tray", "rack"):
            raise JobError("setup", f"size {options.size} needs a GPU, and PyTorch finds none")
        local_ranks = options.ranks_per_node or gpus or 1
        if 0 < gpus < local_ranks:
            raise JobError("setup", f"--ranks-per-node is {local_ranks}, but there are {gpus} GPUs")
        if options.faults.local_rank >= local_ranks:
            raise JobError("setup", f"RACKFORM_TRAIN_INJECT: gpu must be under {local_ranks}")
        self._progresses = [shared_progress() for _ in range(local_ranks)]

    def run(self) -> tuple[str, int]:
        """Returns the result, and the number of restarts."""
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        parent = self._options.checkpoint_dir
        try:
            os.makedirs(parent, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix="checkpoints-", dir=parent)).resolve()
        except OSError as error:
            raise JobError("setup", f"--checkpoint-dir {parent}: {error.strerror}") from None
        try:
            attempt = 0
            while True:
                result = self._attempt(attempt, folder)
                if result != "again" or attempt == self._options.restarts:
                    return result.replace("again", "failed"), attempt
                attempt += 1
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _attempt(self, attempt: int, folder: Path) -> str:
        count = len(self._progresses)
        first = self._options.place.node_rank * count
        ranks = []
        for local, progress in enumerate(self._progresses):
            log = self._log.about(first + local, attempt)
            assignment = Assignment(
                self._options, log, progress, folder, self._cuda, local, count, attempt
            )
            ranks.append(RankProcess(assignment, self._run_rank))

        self._watch(ranks)
        for rank in ranks:
            rank.give_up()
        for rank in ranks:
            rank.kill()
        # A process that is stuck in the GPU's driver outlives SIGKILL, and keeps its GPU.
        deadline = time.monotonic() + REAP_SECONDS
        while not all(rank.reap() for rank in ranks):
            if time.monotonic() > deadline:
                return "failed"
            time.sleep(POLL_SECONDS)

        if all(rank.done for rank in ranks):
            return "finished"
        if self._stopping:
            return "stopped"
        return "failed" if any(rank.outcome == {"code": EXIT_FINAL} for rank in ranks) else "again"

    def _watch(self, ranks: list[RankProcess]) -> None:
        deadline = float("inf")
        # A signal to the whole process group ends the ranks too, and is no fault of theirs.
        while not self._stopping and time.monotonic() < deadline:
            running = [rank for rank in ranks if not rank.reap()]
            if not running:
                return
            stalled = [rank for rank in running if rank.stalled()]
            if stalled or any(rank.outcome and not rank.done for rank in ranks):
                deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
            time.sleep(POLL_SECONDS)

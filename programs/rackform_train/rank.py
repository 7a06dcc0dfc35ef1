"""One rank, from meeting the others to its last step."""

from __future__ import annotations

import math
import os
import platform
import time
import traceback

import torch
import torch.distributed as dist

from .checkpoints import Checkpoints
from .collectives import Groups, meet
from .launcher import EXIT_FINAL, Assignment
from .log import JobError, Window, is_power_of_two
from .meter import Meter
from .sizes import lay_out
from .state import State
from .trainer import Trainer

FEWEST_TIMED_STEPS = 20
MOST_DISAGREEMENTS = 16  # That are logged.
DEVICE_ERRORS = ("CUDA error", "CUDA driver error", "CUBLAS_STATUS", "CUDNN_STATUS")
SETUP_ERRORS = ("no kernel image", "driver version", "NOT_SUPPORTED")
# Healthy GPUs get this too, when one that they share NVLink with fails.
PEER_ERROR = "peer GPU memory"


def count_gpus() -> int:
    return int(torch.cuda.device_count()) if torch.cuda.is_available() else 0


def describe_kernels(cuda: bool) -> str:
    """Whatever decides how sums are rounded. cuBLAS and flash attention split theirs by SM."""
    if not cuda:
        return str(torch.backends.cpu.get_cpu_capability())
    gpu = torch.cuda.get_device_properties(torch.cuda.current_device())
    return f"CUDA {torch.version.cuda}, {gpu.multi_processor_count} SMs"


class Rank:
    def __init__(self, assignment: Assignment) -> None:
        options = assignment.options
        self._assignment = assignment
        self._log = assignment.log
        self._checks = self._disagreements = self._saves = 0
        self._save_failed = False

        device, dtype = torch.device("cpu"), torch.float32
        if assignment.cuda:
            device, dtype = torch.device("cuda", assignment.local_rank), torch.bfloat16
            torch.cuda.set_device(device)
        self.layout = lay_out(options.shape, assignment.ranks, options.expert_parallel)
        self.meter = Meter(device, assignment.progress)
        try:
            meet(assignment)
            self.groups = Groups(assignment, self.layout, self.meter)
            self.groups.connect(device)
        except (OSError, RuntimeError) as error:
            if kind_of(error) != "software":
                raise
            raise JobError("rendezvous", str(error)) from error
        self.state = State(self.layout, self.groups, device, dtype, options.seed)
        self.trainer = Trainer(assignment, self.layout, self.groups, self.meter, self.state)
        self._checkpoints = Checkpoints(assignment, self.state, self.groups.world, self.meter)

    def _announce(self, step: int) -> None:
        layout, cuda = self.layout, self._assignment.cuda
        shared = layout.distinct_layers < layout.shape.layers
        self._log.write(
            "start",
            pid=os.getpid(),
            ranks=layout.ranks,
            device="cuda" if cuda else "cpu",
            gpu=torch.cuda.get_device_name() if cuda else "",
            precision="bf16" if cuda else "fp32",
            software=f"torch {torch.__version__}, {platform.machine()}, {describe_kernels(cuda)}",
            parameters=layout.parameters(),
            flopsPerToken=layout.shape.flops_per_token(),
            tokensPerStep=layout.shape.tokens_per_step,
            step=step,
            **({"distinctLayers": layout.distinct_layers} if shared else {}),
        )

    def train(self) -> None:
        options, progress = self._assignment.options, self._assignment.progress
        check_every = options.check_every or options.shape.check_every
        save_every = options.checkpoint_every
        if save_every is None:
            save_every = options.shape.checkpoint_every

        step = progress.step = self._checkpoints.restore()
        self.trainer.publish()
        self.meter.compute_seconds()  # Waits for the device.
        self._announce(step)
        progress.training_began = progress.training_began or time.monotonic()
        deadline = progress.training_began + (options.seconds or math.inf)

        window, last = Window(self._log), False
        while not last:
            step += 1
            checked = step % check_every == 0 or step == options.steps
            began = time.monotonic()
            self.meter.begin()
            if checked:
                self.trainer.begin_audit()
            loss, late = self.trainer.step(step, deadline)
            compute = self.meter.compute_seconds()
            window.add(time.monotonic() - began, compute, loss)
            progress.step = step

            last = step == options.steps or (late and step >= FEWEST_TIMED_STEPS)
            if checked or last:
                window.check_seconds += self._check(step, last)
            window.close_if_due(step, last)
            if save_every and step % save_every == 0 and not last:
                self._save(step)
        self.meter.begin("done")

    def _check(self, step: int, last: bool) -> float:
        began = time.monotonic()
        check = self.trainer.check(step)
        self._checks += 1
        self._disagreements += not check.agreed
        news = not check.agreed and self._disagreements <= MOST_DISAGREEMENTS
        if news or last or is_power_of_two(self._checks):
            self._log.write("check", step=step, **check.members)
        return time.monotonic() - began

    def _save(self, step: int) -> None:
        began = time.monotonic()
        saved, failure = self._checkpoints.save(step)
        seconds = time.monotonic() - began
        self._saves += saved
        if failure and not self._save_failed:
            self._save_failed = True
            self._log.write("checkpoint", step=step, seconds=seconds, error=failure)
        elif saved and is_power_of_two(self._saves):
            self._log.write("checkpoint", step=step, seconds=seconds)


def kind_of(error: Exception) -> str:
    text = str(error)
    if isinstance(error, MemoryError) or any(
        words in text for words in ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    ):
        return "memory"
    if PEER_ERROR in text:
        return "peer"
    if any(words in text for words in SETUP_ERRORS):
        return "setup"
    return "device" if any(words in text for words in DEVICE_ERRORS) else "software"


def run_rank(assignment: Assignment) -> int:
    """Returns the exit code."""
    try:
        Rank(assignment).train()
    except Exception as error:
        if isinstance(error, JobError):
            failure = error
        else:
            failure = JobError(kind_of(error), f"{type(error).__name__}: {error}")
        starting = assignment.progress.state == "starting"
        if starting:
            # A node that was never set up says nothing about its hardware.
            renamed = {"peer": "rendezvous", "device": "setup"}
            failure.kind = renamed.get(failure.kind, failure.kind)
        assignment.log.error(failure)
        if failure.kind == "software":
            traceback.print_exc()
        # Only what every node sees alike may be final, or the others would restart and wait.
        return EXIT_FINAL if starting or failure.kind == "nan" else 1
    dist.destroy_process_group()
    return 0

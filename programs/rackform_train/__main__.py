"""Runs one node's part of the job."""

from __future__ import annotations

import os
import socket
import sys
import warnings

from .launcher import Launcher
from .log import JobError, Log
from .options import Options, read_options

EXIT_CODES = {"setup": 2, "pytorch": 127}


def prepare_environment(options: Options) -> None:
    """Sets what PyTorch reads as it loads."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # cuBLAS repeats its results only with a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    if options.place.address.startswith("127.") or options.place.address == "localhost":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    warnings.filterwarnings("ignore", message="Failed to initialize NumPy")


def load_pytorch() -> None:
    try:
        import torch.distributed
    except (ImportError, OSError) as error:
        raise JobError("pytorch", f"{sys.executable} cannot load PyTorch: {error}") from None
    if not torch.distributed.is_available() or torch.__version__ < "2.4":
        needed = "2.4 or later, with torch.distributed"
        raise JobError("pytorch", f"PyTorch is {torch.__version__}; the job needs {needed}")


def main() -> int:
    log = Log(os.environ.get("RACKFORM_NODE") or socket.gethostname())
    try:
        options = read_options(sys.argv[1:])
        place = options.place
        workload = {"model": options.model, "size": options.size}
        log.write("launch", nodeRank=place.node_rank, nodes=place.nodes, **workload)
        prepare_environment(options)
        load_pytorch()
        from .rank import count_gpus, run_rank

        result, restarts = Launcher(options, log, count_gpus, run_rank).run()
    except JobError as error:
        log.error(error)
        log.write("end", result="failed", restarts=0)
        return EXIT_CODES[error.kind]
    log.write("end", result=result, restarts=restarts)
    return 0 if result == "finished" else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs one job on one node, detached from whoever asked. docs/nodes.md has the protocol.

The job's folder is the one that holds this file. Two files in it are the job's state, and each
appears whole and once: `started.json` names the supervisor, and `result.json` says how it ended.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import signal
import sys
import time
from typing import Any, Callable, Dict

# Whatever `status` does not need is imported where it is used, since status runs so often.

Record = Dict[str, Any]

VERSION = 1
GRACE_SECONDS = 3  # From SIGTERM to SIGKILL.
KILL_SECONDS = 20  # A process that outlasts this much SIGKILL is stuck in a driver.
RUNTIME_SECONDS = 20  # For the container runtime to stop or remove a container.
STOP_SECONDS = 2 * (GRACE_SECONDS + KILL_SECONDS + RUNTIME_SECONDS) + 5
DAEMON_WAIT_SECONDS = 10
PORTS_PER_JOB = 16
PORT_BLOCKS = range(20000, 30000, PORTS_PER_JOB)  # Below NodePorts and ephemeral ports.
MARK = "RACKFORM_JOB"  # In the environment of the job's processes.
MOUNT = "/rackform"  # The job's folder, in a container.
PR_SET_CHILD_SUBREAPER = 36
WAKING = {signal.SIGCHLD, signal.SIGTERM}

# Open MPI runs this in place of ssh. It is not Python, which an image may lack.
AGENT = """node=$1; shift
printf '%s' "$*" > "../daemons/$node.part" && mv "../daemons/$node.part" "../daemons/$node"
"""


def read_text(path: str) -> str:
    """Empty if it cannot be read. Bytes that are not text survive the way back to the system."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def write_text(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(os.fsencode(text))


def load(path: str) -> Record:
    record: Record = json.loads(read_text(path) or "{}")
    return record


def publish(path: str, record: Record) -> bool:
    """Makes the file, whole and durably, unless it exists."""
    draft = f"{path}.{os.getpid()}"
    with open(draft, "w") as file:
        json.dump(record, file)
        file.flush()
        os.fsync(file.fileno())
    try:
        os.link(draft, path)
    except FileExistsError:
        return False
    finally:
        os.unlink(draft)
    return True


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


# Processes


def stat_of(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on. Empty for a process that has ended."""
    fields = read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()
    return [] if fields[:1] == ["Z"] and fields[17] == "1" else fields


def identity_of(pid: int) -> str:
    """Unlike a process ID, it is never used twice. Empty for a process that has ended."""
    fields = stat_of(pid)
    boot = read_text("/proc/sys/kernel/random/boot_id").strip()
    return f"{boot}-{pid}-{fields[19]}" if fields else ""


def all_processes() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in all_processes():
        fields = stat_of(pid)
        if fields:
            children.setdefault(int(fields[1]), []).append(pid)
    found = children.pop(os.getpid(), [])
    for pid in found:
        found.extend(children.pop(pid, []))
    return found


def marked(mark: str) -> list[int]:
    entry = f"{MARK}={mark}"
    return [p for p in all_processes() if entry in read_text(f"/proc/{p}/environ").split("\0")]


def reap() -> dict[int, int]:
    """The wait statuses of the children that have ended."""
    statuses = {}
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = ended[1]
    return statuses


def end_all(find: Callable[[], list[int]]) -> str:
    """Returns what went wrong, if anything."""

    def none_left(after: int) -> bool:
        found = find()
        for pid in found:
            with contextlib.suppress(OSError):
                os.kill(pid, after)
        # A process may fork and exit while /proc is being read, so an empty answer is checked.
        return not found and not reap() and not find()

    if (
        none_left(signal.SIGTERM)
        or wait_for(lambda: none_left(0), GRACE_SECONDS)
        or wait_for(lambda: none_left(signal.SIGKILL), KILL_SECONDS)
    ):
        return ""
    return f"these processes could not be killed: {', '.join(map(str, find()))}"


# What to run


def choose_port() -> tuple[int, Any]:
    """A free block of ports, and a socket that keeps other jobs off it while it is open."""
    import random
    import socket

    for port in random.sample(PORT_BLOCKS, len(PORT_BLOCKS)):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0rackform-ports-{port}")
            for number in range(port, port + PORTS_PER_JOB):
                with socket.socket() as probe:
                    probe.bind(("", number))
            return port, claim
        except OSError:
            claim.close()
    raise OSError(f"no {PORTS_PER_JOB} ports in a row are free from {PORT_BLOCKS.start} up")


def environment_of(job: Record, port: int) -> dict[str, str]:
    environment = {**job["environment"], "RACKFORM_NODE": job["nodes"][job["rank"]]}
    if job["style"] == "each-node":
        place = {
            "NODE_RANK": job["rank"],
            "NNODES": len(job["nodes"]),
            "MASTER_ADDR": job["masterAddress"],
            "MASTER_PORT": port,
        }
        for name, value in place.items():
            environment[name] = environment["PET_" + name] = str(value)
        return environment
    agent = "/bin/sh ../agent"
    return {
        **environment,
        "OMPI_MCA_plm_rsh_agent": agent,
        "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
        "OMPI_MCA_if_base_do_not_resolve": "1",
        "PRTE_MCA_plm_ssh_agent": agent,  # Open MPI 5's names.
        "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
    }


def mpi_hosts(job: Record) -> dict[str, str]:
    """The nodes after the first, by the names that mpirun is given. It never resolves them."""
    usable = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
    ours = {"localhost", os.uname().nodename.partition(".")[0]}
    return {
        node if usable.fullmatch(node) and node not in ours else f"rackform-node-{rank}": node
        for rank, node in enumerate(job["nodes"])
        if rank > 0
    }


def prepare_mpi(job: Record, folder: str) -> list[str]:
    """Writes what Open MPI needs. Each node's ranks take their command from that node's `rank`,
    so mpirun never parses it, and their environment and folder from the daemon that starts them."""
    write_text(f"{folder}/rank", f"exec {shlex.join(job['command'])}\n")
    if job["rank"] > 0:
        return ["/bin/sh", "-c", job["daemon"]]
    each = job["ranksPerNode"]
    hosts = ["localhost", *mpi_hosts(job)]
    os.mkdir(f"{folder}/daemons")
    write_text(f"{folder}/agent", AGENT)
    write_text(f"{folder}/hosts", "".join(f"{host} slots={each}\n" for host in hosts))
    return [
        *(job["mpirun"], "--allow-run-as-root", "--leave-session-attached"),
        *("--hostfile", "../hosts", "-np", str(each * len(hosts))),
        *("--map-by", f"ppr:{each}:node", "--bind-to", "none"),
        *("/bin/sh", "-c", 'cd "$RACKFORM_WORK" && . ../rank'),
    ]


def container_name(job: Record) -> str:
    return f"rackform-{job['id']}-{job['rank']}"


def in_container(job: Record, folder: str, command: list[str], env: dict[str, str]) -> list[str]:
    import resource

    container = job["container"]
    podman = "podman" in os.path.basename(container["runtime"])
    # Without root, some versions of Podman refuse to ask for more than the user's own limit.
    locked = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] if podman and os.geteuid() else -1
    words = [container["runtime"], "run", "--rm", "--name", container_name(job)]
    words += ["--network=host", "--ipc=host", f"--ulimit=memlock={locked}:{locked}"]
    words += ["--cap-add=IPC_LOCK"]
    if podman:
        words += ["--device=nvidia.com/gpu=all", "--security-opt=label=disable"]
    else:
        words += ["--gpus=all"]
    for devices in ("/dev/infiniband", "/dev/nvidia-caps-imex-channels"):
        if os.path.isdir(devices) and os.listdir(devices):
            words += [f"--device={devices}"]
    words += [f"--volume={folder}:{MOUNT}", f"--workdir={MOUNT}/work"]
    words += [f"--env={name}={value}" for name, value in env.items()]
    return [*words, *container["arguments"], "--", container["image"], *command]


def ask_runtime(job: Record, *words: str) -> str:
    """Returns what went wrong, if anything."""
    import subprocess

    command = [job["container"]["runtime"], *words]
    try:
        done = subprocess.run(command, capture_output=True, timeout=RUNTIME_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return ""
    return done.stderr.decode(errors="replace").strip() or f"exit code {done.returncode}"


def remove_container(job: Record) -> str:
    """Returns what went wrong, if anything."""
    name = container_name(job)
    said = ask_runtime(job, "rm", "--force", name)
    if not said or re.search("no such container|already in progress", said, re.I):
        return ""
    return f"the container {name} may be left: {said}"


def clean_up(job: Record, find: Callable[[], list[int]]) -> str:
    if not job["container"]["image"]:
        return end_all(find)
    # SIGTERM first: dcgmi's load runs in the host's daemon, and goes on if dcgmi is killed.
    ask_runtime(job, "stop", "-t", str(GRACE_SECONDS), container_name(job))
    # The runtime's client goes before the container, since it may have been about to make it.
    end_all(find)
    return "; ".join(filter(None, [remove_container(job), end_all(find)]))


# The supervisor


def last_words(folder: str) -> str:
    with open(f"{folder}/log", "rb") as log:
        log.seek(max(0, os.fstat(log.fileno()).st_size - 400))
        return " ".join(log.read().decode(errors="replace").split())


def ending_of(job: Record, folder: str, status: int) -> Record:
    if os.WIFSIGNALED(status):
        return {"state": "signalled", "code": os.WTERMSIG(status)}
    code = os.WEXITSTATUS(status)
    if code == 127:
        return {"state": "no-program", "code": code, "detail": last_words(folder)}
    if code in (125, 126) and job["container"]["image"]:
        return {"state": "not-started", "code": code, "detail": last_words(folder)}
    return {"state": "exited", "code": code}


def watch(job: Record, folder: str, child: int) -> Record:
    deadline = time.monotonic() + job["timeoutSeconds"]
    while child not in (ended := reap()):
        left = deadline - time.monotonic()
        if left <= 0:
            return {"state": "timed-out"}
        woken = signal.sigtimedwait(WAKING, left)
        if woken and woken.si_signo == signal.SIGTERM:
            # Anyone else's signal, such as that of a shutdown, is not a stop that was asked for.
            if os.path.exists(f"{folder}/stop"):
                return {"state": "stopped"}
            return {"state": "lost", "detail": "its supervisor was told to end, as in a shutdown"}
    return ending_of(job, folder, ended[child])


def run(job: Record, folder: str, port: int, has_begun: Callable[[], None]) -> Record:
    import resource
    import subprocess
    import tempfile

    mpi, contained = job["style"] == "mpi", bool(job["container"]["image"])
    if mpi and job["rank"] > 0 and not job["daemon"]:
        return {"state": "exited", "code": 0}
    most_locked = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]  # RDMA pins memory.
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (most_locked, most_locked))

    with contextlib.ExitStack() as stack:
        command = prepare_mpi(job, folder) if mpi else job["command"]
        env = environment_of(job, port)
        env["RACKFORM_WORK"] = f"{MOUNT if contained else folder}/work"
        if contained:
            command, env = in_container(job, folder, command, env), {}
        elif mpi and "TMPDIR" not in env:  # A killed daemon leaves its session folder there.
            env["TMPDIR"] = tempfile.mkdtemp(prefix="rackform-")
            stack.callback(delete, env["TMPDIR"])
        try:
            child = subprocess.Popen(
                command,
                cwd=f"{folder}/work",
                env={**os.environ, **env, MARK: identity_of(os.getpid())},
                start_new_session=True,
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, []),
            )
        except OSError as error:
            missing = isinstance(error, FileNotFoundError) and not contained
            detail = f"cannot run {command[0]}: {error.strerror}"
            return {"state": "no-program" if missing else "not-started", "detail": detail}
        try:
            has_begun()
            result = watch(job, folder, child.pid)
        finally:
            trouble = clean_up(job, descendants)
    if trouble and result["state"] != "not-started":
        result["detail"] = trouble
    return result


def supervise(folder: str, report: int) -> None:
    """Closes `report` once the job runs. What it writes there is why the job cannot."""
    import ctypes

    os.setsid()
    os.chdir("/")
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, WAKING)
    # Orphans become our children, however they have detached themselves.
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError("the kernel refused PR_SET_CHILD_SUBREAPER")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log = os.open(f"{folder}/log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)

    job = load(f"{folder}/job.json")
    port, _claim = (job["masterPort"], None) if job["rank"] > 0 else choose_port()
    started = {"pid": os.getpid(), "identity": identity_of(os.getpid()), "port": port}
    if not publish(f"{folder}/started.json", started):
        return
    try:
        # A job that fills the disk must not take the room for its result.
        write_text(f"{folder}/reserve", " " * 65536)
        result = run(job, folder, port, lambda: os.close(report))
    except Exception as error:
        result = {"state": "not-started", "detail": f"its supervisor failed: {error!r}"}
    with contextlib.suppress(OSError):
        os.unlink(f"{folder}/reserve")
    publish(f"{folder}/result.json", result)


# The commands


def delete(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def delete_work(folder: str) -> None:
    """What a container wrote as root, such as a checkpoint, only a container can delete."""
    delete(f"{folder}/work")
    job = load(f"{folder}/job.json")
    if job and job["container"]["image"] and os.path.lexists(f"{folder}/work"):
        flags = ["--rm", "--pull=never", "--network=none", "--security-opt=label=disable"]
        flags += [f"--volume={folder}:{MOUNT}", "--entrypoint=rm"]
        ask_runtime(job, "run", *flags, "--", job["container"]["image"], "-rf", f"{MOUNT}/work")


def is_alive(started: Record) -> bool:
    return bool(started) and identity_of(started["pid"]) == started["identity"]


def status(folder: str) -> Record:
    started = load(f"{folder}/started.json")
    if not started:
        return {"state": "absent"}
    alive = is_alive(started)  # Asked first: a supervisor writes its result before it ends.
    lost = {"state": "lost", "detail": "its supervisor is gone and left no result"}
    result = load(f"{folder}/result.json") or ({"state": "running"} if alive else lost)
    return {**result, "port": started["port"]}


def adopt(upload: str) -> str:
    """Returns the job's folder. Of several uploads, the first to be renamed wins."""
    named = re.fullmatch(r"(.*)\+[0-9a-f]+", upload, re.S)
    if not named:
        return upload
    try:
        os.rename(upload, named[1])
    except OSError:
        if not os.path.isdir(named[1]):
            raise
        delete(upload)
    return named[1]


def start(upload: str) -> Record:
    folder = adopt(upload)
    if not os.path.exists(f"{folder}/started.json"):
        reader, writer = os.pipe()
        if os.fork() == 0:
            try:
                supervise(folder, writer)
            except Exception as error:
                if not os.path.exists(f"{folder}/started.json"):
                    os.write(writer, str(error).encode(errors="replace"))
            finally:
                os._exit(0)
        os.close(writer)
        refusal = os.read(reader, 1000).decode(errors="replace")
        if refusal:
            return {"state": "not-started", "detail": refusal}

    job = load(f"{folder}/job.json")
    if job["style"] != "mpi" or job["rank"] > 0:
        return status(folder)
    files = {node: f"{folder}/daemons/{host}" for host, node in mpi_hosts(job).items()}
    settled = wait_for(
        lambda: all(map(os.path.exists, files.values())) or status(folder)["state"] != "running",
        DAEMON_WAIT_SECONDS,
    )
    answer: Record = {**status(folder), "waiting": not settled}
    if settled and answer["state"] == "running":
        answer["daemons"] = {node: read_text(path) for node, path in files.items()}
    return answer


def stop(folder: str) -> Record:
    started = load(f"{folder}/started.json")
    if is_alive(started):
        with contextlib.suppress(OSError):
            write_text(f"{folder}/stop", "")
        with contextlib.suppress(ProcessLookupError):
            os.kill(started["pid"], signal.SIGTERM)
        wait_for(lambda: not is_alive(started), STOP_SECONDS)
    answer = status(folder)
    if answer["state"] == "lost":  # If only the supervisor was killed, its job is still there.
        trouble = clean_up(load(f"{folder}/job.json"), lambda: marked(started["identity"]))
        answer["detail"] = trouble or answer["detail"]
    return answer


def remove(folder: str, everything: bool) -> Record:
    if status(folder)["state"] == "running":
        return status(folder)
    stop(folder)
    parent, node = os.path.split(folder)
    for name in os.listdir(parent):
        if name.startswith(node + "+"):  # An upload that was cut short.
            delete(f"{parent}/{name}")
    delete_work(folder)
    if everything:
        delete(folder)
    with contextlib.suppress(OSError):  # Other nodes may share it.
        os.rmdir(parent)
    return status(folder)


def main() -> int:
    commands: dict[str, Callable[[str], Record]] = {
        "status": status,
        "start": start,
        "stop": stop,
        "remove": lambda folder: remove(folder, everything=True),
        "tidy": lambda folder: remove(folder, everything=False),
    }
    if len(sys.argv) != 2 or sys.argv[1] not in commands:
        print(f"usage: supervise.py {' | '.join(commands)}", file=sys.stderr)
        return 1
    folder = os.path.dirname(os.path.abspath(__file__))
    # `remove` deletes this folder, so it must be a job's and not wherever a copy of this file is.
    if not os.path.exists(f"{folder}/job.json"):
        print(json.dumps({"version": VERSION, "state": "absent"}))
        return 0
    print(json.dumps({"version": VERSION, **commands[sys.argv[1]](folder)}))
    return 0


if __name__ == "__main__":
    sys.exit(main())

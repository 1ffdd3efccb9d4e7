"""Running the node in a process of its own, where no real robot can hear it or its policy."""

import fcntl
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from physeval_model.errors import InputError
from physeval_ros.options import Options

DOMAINS = range(1, 102)
"""Those whose ports are clear of Linux's ephemeral range, less the default one."""
STOP_S = 30.0
WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
"""Settings that may name peers on other machines."""


@contextmanager
def private_domain() -> Iterator[int]:
    """Confine this process, and all that it starts, to this machine and an unused ROS domain. Enter it first."""
    with _claim_domain() as domain:
        settings = {"ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
        if os.environ.get("ROS_DISTRO") == "humble":
            settings["ROS_LOCALHOST_ONLY"] = "1"
        before = {name: os.environ.pop(name) for name in (*settings, *WAYS_OUT) if name in os.environ}
        os.environ.update(settings)
        try:
            yield domain
        finally:
            for name in settings:
                del os.environ[name]
            os.environ.update(before)


@contextmanager
def _claim_domain() -> Iterator[int]:
    for domain in random.SystemRandom().sample(DOMAINS, len(DOMAINS)):
        if str(domain) == os.environ.get("ROS_DOMAIN_ID") or _in_use(domain):
            continue
        with open(Path(tempfile.gettempdir(), f"physeval-{os.getuid()}-domain-{domain}.lock"), "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain
            return
    raise InputError(f"Every ROS domain from {DOMAINS[0]} to {DOMAINS[-1]} is in use on this machine.")


def _in_use(domain: int) -> bool:
    """Whether a DDS participant holds one of the domain's discovery ports, which RTPS fixes."""
    first = 7400 + 250 * domain
    try:
        for port in (first, *range(first + 10, first + 74, 2)):
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", port))
    except OSError:
        return True
    return False


def tethered(command: Sequence[str]) -> list[str]:
    """The command, made to end with the thread that starts it. A node that outlived it would record without end."""
    return [*(["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []), *command]


def _flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name}={value}"


class SimProcess:
    """`physeval sim`, from construction to the end of a `with` block. Start it inside `private_domain()`."""

    def __init__(self, options: Options, ros_args: Sequence[str] = ()) -> None:
        if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "LOCALHOST":
            raise RuntimeError("Start a SimProcess inside private_domain().")
        flags = [_flag(name.replace("_", "-"), value) for name, value in vars(options).items()]
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            tethered([sys.executable, "-m", "physeval_model", "sim", *flags, "--", *ros_args]),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )

    @property
    def output(self) -> str:
        """All that the node has printed."""
        file = self._output.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def check(self) -> None:
        """Raise the node's own error, if it has ended."""
        if self.process.poll() is not None:
            raise InputError(f"The node ended with status {self.process.returncode}:\n{self.output.strip()}")

    def stop(self, number: int = signal.SIGINT) -> int:
        """Let the node close its bag, and return its exit status."""
        self.process.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_S)
        self.process.kill()
        return self.process.wait()

    def __enter__(self) -> "SimProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._output.close()

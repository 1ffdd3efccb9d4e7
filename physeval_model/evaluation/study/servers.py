"""A policy's server. It takes most of a GPU, so all workers share it, and it ends before the next one begins."""

import os
import socket
import time
from pathlib import Path

from physeval_model.evaluation.study.entrants import CHANGED, Entrant
from physeval_model.evaluation.study.jobs import LOOPBACK, Address
from physeval_model.evaluation.study.shell import Shell
from physeval_model.policies.policy import PolicyError

MOST_STARTS = 3
POLL_S = 0.1


class Server:
    """It is started when an episode needs it, and again after it has died."""

    def __init__(self, entrant: Entrant, log: Path, load_timeout_s: float) -> None:
        assert entrant.server
        self._entrant, self._entry, self._log, self._load_timeout_s = entrant, entrant.server, log, load_timeout_s
        self._shell: Shell | None = None
        self._starts, self._port, self._fault = 0, 0, ""

    def address(self, host: str) -> Address:
        """Once it is ready. `host` is this machine, as the workers know it."""
        if not self._fault:
            try:
                self._see_to_it()
            except PolicyError as error:
                self._fault = str(error)
                self.close()
        if self._fault:
            raise PolicyError(self._fault)
        return Address(host, self._port)

    def close(self) -> None:
        shell, self._shell = self._shell, None
        if shell:
            shell.stop()
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a", encoding="utf-8") as log:
                log.write(shell.output)

    def _see_to_it(self) -> None:
        self._check_unchanged()
        # The port closes at once, but a dead server's shell takes a moment to end.
        if (last := self._shell) and last.code is None and _is_held(self._port):
            return
        self.close()
        if last and self._starts == MOST_STARTS:
            raise PolicyError(f"The server ended {MOST_STARTS} times. {last.last_words()}")
        self._starts, self._port = self._starts + 1, self._entry.port or _free_port()
        if _is_listened_on(self._port):
            raise PolicyError(f"Port {self._port} is taken. Whatever listens there would be scored as this policy.")
        environment = {**os.environ, **self._entrant.variables, "PORT": str(self._port)}
        # JAX would otherwise reserve three quarters of a GPU that the world model needs too.
        environment.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self._shell = Shell(self._entry.command, self._entrant.folder, environment)
        self._await(self._shell)
        self._check_unchanged()

    def _await(self, shell: Shell) -> None:
        deadline, unsaid = time.monotonic() + self._load_timeout_s, self._entry.ready
        while True:
            unsaid = None if unsaid and shell.has_printed(unsaid) else unsaid
            if not unsaid and _is_listened_on(self._port):
                return
            if shell.code is not None:
                raise PolicyError(f"The server was not yet ready when it {shell.how_it_ended()}")
            if time.monotonic() > deadline:
                awaited = f"print '{unsaid}'" if unsaid else f"listen on port {self._port}"
                raise PolicyError(
                    f"The server did not {awaited} in {self._load_timeout_s:g} s (the study's load_timeout_s). "
                    f"{shell.last_words()}"
                )
            time.sleep(POLL_S)

    def _check_unchanged(self) -> None:
        if not self._entrant.is_unchanged():
            raise PolicyError(CHANGED)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def _is_held(port: int) -> bool:
    """Without connecting, which a websocket server would log as an error each time."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return True
    return False


def _is_listened_on(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0

"""A process that forks policies' processes, and ends them.

It splits from its worker before that has seen a start, OpenGL or a GPU. So a policy's process begins in milliseconds,
with the libraries and the robot loaded, and holds nothing of the twin's. It also outlives a worker that is killed, just
long enough to end that worker's policies.
"""

import contextlib
import os
import signal
import traceback
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import NoReturn


class Nursery:
    def __init__(self, serve: Callable[[Connection], None], private: Connection) -> None:
        """Each child runs `serve`. None inherits `private`, whose other end must notice when the worker dies."""
        self._control, theirs = Pipe()
        if os.fork() == 0:
            self._control.close()
            private.close()
            os.setsid()
            run_and_exit(lambda: tend(theirs, serve))
        theirs.close()

    def fork(self) -> tuple[int, Connection]:
        ours, theirs = Pipe()
        with theirs:
            self._control.send(None)
            send_handle(self._control, theirs.fileno(), 0)
            return self._control.recv(), ours

    def end(self, pid: int) -> int:
        """End a child and all that it started. Returns its exit code, which is negative for a signal."""
        self._control.send(pid)
        return self._control.recv()


def tend(control: Connection, serve: Callable[[Connection], None]) -> None:
    children: set[int] = set()
    try:
        while True:
            if (pid := control.recv()) is not None:
                children.remove(pid)
                control.send(_end(pid))
                continue
            with Connection(recv_handle(control)) as connection:
                os.set_inheritable(connection.fileno(), False)
                if (pid := os.fork()) == 0:
                    control.close()
                    os.setsid()
                    run_and_exit(lambda: serve(connection))
            children.add(pid)
            control.send(pid)
    finally:
        for pid in children:
            _end(pid)


def _end(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def run_and_exit(work: Callable[[], None]) -> NoReturn:
    code = 1
    try:
        work()
    except SystemExit as request:
        code = request.code if isinstance(request.code, int) else int(request.code is not None)
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def ending(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"died of signal {-code} ({signal.strsignal(-code)})"

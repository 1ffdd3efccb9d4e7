"""The process that workers are forked from. It loads their libraries once for all, and nothing of any study.

This module is light, so that a command can start the cradle first, and load its own libraries meanwhile.
"""

import atexit
import os
import subprocess
import sys
import threading
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from physeval_model.errors import InputError
from physeval_model.evaluation.study.nursery import Nursery, ending, run_and_exit, tend
from physeval_model.processes import ONE_THREAD, uncollected

WORKER_VARIABLES = {
    **ONE_THREAD,
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    # Python trusts compiled files by the second, and would miss a quick edit that the policy's hash has seen.
    "PYTHONDONTWRITEBYTECODE": "1",
}


class Cradle(Nursery):
    """Any thread may use it. It ends with this process, however that ends, and its workers with it."""

    def __init__(self) -> None:
        self._control, theirs = Pipe()
        self._turn = threading.Lock()
        with theirs:
            # Not multiprocessing, which would run the caller's script again.
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env={**os.environ, **WORKER_VARIABLES, "PYTHONPATH": os.pathsep.join(import_path())},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        atexit.register(self.process.wait)
        atexit.register(self.process.kill)

    def fork(self) -> tuple[int, Connection]:
        with self._turn:
            try:
                return super().fork()
            except (EOFError, ConnectionError):
                raise InputError(f"The process that starts workers {ending(self.process.wait())}.") from None

    def end(self, pid: int) -> int:
        with self._turn:
            try:
                return super().end(pid)
            except (EOFError, ConnectionError):
                return self.process.wait()


_cradles: list[Cradle] = []
_starting = threading.Lock()


def cradle() -> Cradle:
    """This process's one. It is started by the first call, which does not wait for it."""
    with _starting:
        if not _cradles or _cradles[0].process.poll() is not None:
            _cradles[:] = [Cradle()]
        return _cradles[0]


def import_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path]


if __name__ == "__main__":
    with uncollected():
        from physeval_model.evaluation.study.worker import serve

    run_and_exit(lambda: tend(Connection(int(sys.argv[1])), serve))

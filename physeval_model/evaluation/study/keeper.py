"""A process that runs one command, and ends all that the command started once it, or the study, is over.

Its stdin is a pipe from the study, which closes however that ends. Its stdout is the command's terminal.
"""

import contextlib
import ctypes
import json
import select
import signal
import subprocess
import sys

import psutil

GRACE_S = 5.0
PR_SET_CHILD_SUBREAPER = 36


def keep() -> int:
    command, folder, environment = json.loads(sys.stdin.readline())
    # So that a daemon which leaves its parent is still found, and cannot command the next episode.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A study that runs in the background ignores Ctrl-C, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(["bash", "-c", command], cwd=folder, env=environment, stdin=1, start_new_session=True)
    while process.poll() is None and not select.select([sys.stdin], [], [], 0.05)[0]:
        pass
    code = process.poll() or 0
    _signal_all(signal.SIGINT, GRACE_S)
    while _signal_all(signal.SIGKILL, 0.05):
        pass
    return code if code >= 0 else 128 - code


def _signal_all(number: int, wait_s: float) -> bool:
    """Whether there was any to signal."""
    signalled = []
    for member in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            member.send_signal(number)
            signalled.append(member)
    psutil.wait_procs(signalled, wait_s)
    return bool(signalled)


if __name__ == "__main__":
    sys.exit(keep())

"""A user's command line, run in a terminal of its own, as if they had typed it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import termios
import threading
from collections.abc import Mapping
from pathlib import Path

import psutil

from physeval_model.evaluation.study import keeper
from physeval_model.evaluation.study.nursery import ending

KEPT_BYTES = 2**20
_COLOUR_OR_RETURN = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r(?=\n)")


class Shell:
    """It runs from construction to `stop`. Programs print by the line, and can read single keys, only in a terminal."""

    def __init__(self, command: str, folder: Path, environment: Mapping[str, str]) -> None:
        self._terminal, theirs = os.openpty()
        modes = termios.tcgetattr(theirs)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, modes)
        self._keeper = subprocess.Popen(
            [sys.executable, keeper.__file__],
            stdin=subprocess.PIPE,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        assert self._keeper.stdin
        self._lifeline = self._keeper.stdin
        self._lifeline.write(json.dumps([command, str(folder), dict(environment)]).encode() + b"\n")
        self._lifeline.flush()
        self._kept, self._unread, self._lock = bytearray(), bytearray(), threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def code(self) -> int | None:
        """None while it runs."""
        return self._keeper.poll()

    @property
    def output(self) -> str:
        """The last `KEPT_BYTES` of it."""
        with self._lock:
            return _plain(self._kept)

    def has_printed(self, words: str) -> bool:
        """Since the words that were last found."""
        with self._lock:
            _, found, rest = _plain(self._unread).partition(words)
            self._unread = bytearray(rest.encode()) if found else self._unread[-len(words.encode()) - 256 :]
        return bool(found)

    def type(self, text: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self._terminal, text.encode())

    def processes(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(self._keeper.pid).children(recursive=True)
        return []

    def how_it_ended(self) -> str:
        code = self._keeper.wait()
        self._reader.join(1)
        return f"{ending(128 - code if code - 128 in signal.valid_signals() else code)}. {self.last_words()}"

    def last_words(self) -> str:
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        return f"It last printed: {' / '.join(lines[-3:])[-500:]}" if lines else "It printed nothing."

    def kill(self) -> None:
        """With no time to tidy up."""
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()

    def stop(self) -> None:
        """As Ctrl-C does, and then by force. None of its processes is left when this returns."""
        if not self._lifeline.closed:
            self._lifeline.close()
            self._keeper.wait()
            self._reader.join(1)
            os.close(self._terminal)

    def _read(self) -> None:
        # A terminal that all have closed gives an error, not an empty read.
        with contextlib.suppress(OSError):
            while block := os.read(self._terminal, 2**16):
                with self._lock:
                    for buffer in (self._kept, self._unread):
                        buffer += block
                        del buffer[:-KEPT_BYTES]


def _plain(output: bytearray) -> str:
    return _COLOUR_OR_RETURN.sub("", output.decode(errors="replace"))

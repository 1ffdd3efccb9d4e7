"""Pairing one camera's colour and depth messages by their stamps."""

from collections import deque
from typing import Any

from physeval_model.errors import InputError
from physeval_model.importing.filming import Filming
from physeval_model.importing.reading import Ledger
from physeval_model.recordings.image_messages import read_depth_mm, read_rgb

MOST_WAITING = 90
"""Images that wait for their partners, or for the joint states to catch up."""
MOST_APART_S = 0.035


class Pairing:
    def __init__(self, camera: str, has_depth: bool, period_s: float, film: Filming, ledger: Ledger) -> None:
        """`period_s` is that of the faster of its topics."""
        self._camera, self._has_depth, self._film, self._ledger = camera, has_depth, film, ledger
        self._apart_s = min(0.55 * period_s, MOST_APART_S)
        self.colours: deque[tuple[float, Any]] = deque()
        self.depths: deque[tuple[float, Any]] = deque()

    def release(self, until_s: float) -> None:
        colours, depths = self.colours, self.depths
        while colours and (colours[0][0] <= until_s or len(colours) > MOST_WAITING):
            while depths and depths[0][0] < colours[0][0] - self._apart_s:
                self._drop_depth()
            if not self._has_depth:
                self._write(*colours.popleft(), None)
            elif depths and depths[0][0] <= colours[0][0] + self._apart_s:
                self._write(*colours.popleft(), depths.popleft()[1])
            elif depths or len(colours) > MOST_WAITING:
                colours.popleft()
                self._ledger.drop(f"frames of {self._camera}", "no depth image has their stamp")
            else:
                break
        while len(depths) > MOST_WAITING:
            self._drop_depth()

    def finish(self, until_s: float) -> None:
        self.release(until_s)
        for stamp_s, _ in self.colours:
            why = "after the last joint state" if stamp_s > until_s else "no depth image has their stamp"
            self._ledger.drop(f"frames of {self._camera}", why)
        for _ in range(len(self.depths) - len(self.colours)):
            self._drop_depth()

    def _drop_depth(self) -> None:
        self.depths.popleft()
        self._ledger.drop(f"depth images of {self._camera}", "no colour image has their stamp")

    def _write(self, stamp_s: float, colour: Any, depth: Any) -> None:
        try:
            image = bytes(colour.data) if hasattr(colour, "format") else read_rgb(colour)
            depth_mm = None if depth is None else read_depth_mm(depth)
        except InputError as error:
            self._ledger.drop(f"frames of {self._camera}", str(error).rstrip("."))
        else:
            self._film.add(self._camera, stamp_s, image, depth_mm)

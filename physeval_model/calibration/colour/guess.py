"""What is unknown about one camera, and what is believed of it beforehand."""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from physeval_model.calibration.colour.clips import CLIPS
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import pose
from physeval_model.world import Size

UNKNOWNS = 12 + CLIPS
"""A shift and a turn along the optical axes, the five numbers of the optics, the delay, and each clip's own lag."""
FOCAL, ASPECT, RADIAL = 0, 1, 4
HELD = 1e-6
OPTICS_SPREAD = np.array([1.0, 0.1, 10.0, 10.0, 0.15])
DELAY_SPREAD_S, LAG_SPREAD_S = 0.1, 0.02
"""Where frames are stamped by their number, as in LeRobot, the delay differs from episode to episode."""


@dataclass(frozen=True, eq=False)
class Guess:
    size: Size
    T_link_optical: Float[np.ndarray, "4 4"]
    optics: Float[np.ndarray, " 5"]
    """log fx, log (fy / fx), cx, cy and k1."""
    usual: Float[np.ndarray, " 5"]
    spread: Float[np.ndarray, " 5"]
    """The optics are believed to be within this of the usual ones."""
    delay_s: float = 0.0
    """How long after its exposure a frame is stamped."""
    lags_s: Float[np.ndarray, " clip"] = field(default_factory=lambda: np.zeros(CLIPS))
    """Added to the delay."""

    @staticmethod
    def blank(size: Size, known: Camera | None) -> "Guess":
        c = known or Camera(*size, 0.8 * max(size), 0.8 * max(size), (size[0] - 1) / 2, (size[1] - 1) / 2)
        optics = np.array([np.log(c.fx), np.log(c.fy / c.fx), c.cx, c.cy, 0])
        return Guess(size, np.eye(4), optics, optics, np.full(5, HELD) if known else OPTICS_SPREAD)

    @property
    def pinhole(self) -> Camera:
        return Camera(*self.size, *self.focal_px.tolist(), *self.optics[2:4].tolist())

    @property
    def focal_px(self) -> Float[np.ndarray, " 2"]:
        return np.exp(np.cumsum(self.optics[:2]))

    def zooms(self) -> list[float]:
        """What to add to log fx so as to try fields of view from 40° to 100°."""
        return [-0.55, 0.0, 0.45] if self.spread[FOCAL] > HELD else [0.0]

    def placed(self, T_link_optical: np.ndarray, zoom: float) -> "Guess":
        return replace(self, T_link_optical=T_link_optical, optics=self.optics + zoom * np.eye(5)[FOCAL])

    def holding(self, held: list[int]) -> "Guess":
        """With these of the optics fixed at their usual values."""
        chosen = np.isin(np.arange(5), held)
        return replace(
            self, optics=np.where(chosen, self.usual, self.optics), spread=np.where(chosen, HELD, self.spread)
        )

    def stepped(self, step: Float[np.ndarray, " unknown"]) -> "Guess":
        T = self.T_link_optical @ pose(Rotation.from_rotvec(step[3:6]).as_matrix(), step[:3])
        delay_s, lags_s = self.delay_s + step[11], self.lags_s + step[12:]
        return replace(self, T_link_optical=T, optics=self.optics + step[6:11], delay_s=delay_s, lags_s=lags_s)

    def prior(self) -> tuple[Float[np.ndarray, " unknown"], Float[np.ndarray, " unknown"]]:
        """How far each unknown is from its usual value, and its spread. The pose's is only there to bound a step."""
        departures = np.concatenate([np.zeros(6), self.optics - self.usual, [self.delay_s], self.lags_s])
        return departures, np.concatenate(
            [np.full(6, 0.3), self.spread, [DELAY_SPREAD_S], np.full(CLIPS, LAG_SPREAD_S)]
        )

    def rays(self, pixels: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 3"]:
        """At a depth of 1."""
        bent = straight = (pixels - self.optics[2:4]) / self.focal_px
        for _ in range(6):
            straight = bent / np.maximum(1 + self.optics[RADIAL] * (straight**2).sum(axis=1, keepdims=True), 0.5)
        return np.column_stack([straight, np.ones(len(pixels))])

    def project(self, points_camera: Float[np.ndarray, "n 3"]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pixels, with their derivatives by the point and by the optics."""
        depths_m = np.maximum(points_camera[:, 2:], 1e-3)
        straight, k1 = points_camera[:, :2] / depths_m, self.optics[RADIAL]
        squared = (straight**2).sum(axis=1, keepdims=True)
        offsets = straight * (1 + k1 * squared) * self.focal_px
        bending = (1 + k1 * squared)[..., None] * np.eye(2) + 2 * k1 * straight[:, :, None] * straight[:, None]
        across = self.focal_px[:, None] * bending / depths_m[..., None]
        by_point = np.concatenate([across, -across @ straight[..., None]], axis=-1)
        by_optics = np.empty((len(offsets), 2, 5))
        by_optics[..., FOCAL], by_optics[..., ASPECT], by_optics[..., 2:4] = offsets, offsets * (0, 1), np.eye(2)
        by_optics[..., RADIAL] = straight * squared * self.focal_px
        return offsets + self.optics[2:4], by_point, by_optics

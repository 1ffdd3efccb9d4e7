"""Finding a coloured thing in one RGB-D image, and measuring it for a grasp."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import transform
from physeval_model.robot.moves import level, nearest_turn
from physeval_model.robot.robot import Robot
from physeval_model.tasks.colours import Colour, colour_mask
from physeval_model.world import Observation, View

MIN_PIXELS = 20
SURROUNDINGS_PIXELS = 9
ROUND_SHARE = 0.87
"""A circle fills 0.79 of the square around it."""


@dataclass(frozen=True, eq=False)
class Seen:
    """An upright thing, in the world's frame."""

    foot: Float[np.ndarray, " 3"]
    """The middle of its underside."""
    height_m: float
    """At its middle, so for a plate that of the floor and not of the rim."""
    sides_m: Float[np.ndarray, " 2"]
    yaw_rad: float
    """The direction of the first side."""
    is_round: bool
    points: Float[np.ndarray, "point 3"]

    @property
    def rim_m(self) -> float:
        """The height of its highest part."""
        return float(np.percentile(self.points[:, 2], 98) - self.foot[2])

    def reach_m(self, direction_rad: float) -> float:
        """How far it extends from its middle in this direction."""
        turn = direction_rad - self.yaw_rad
        shares = (0.5, 0.5) if self.is_round else np.abs([np.cos(turn), np.sin(turn)])
        return float(self.sides_m @ shares / 2)

    def end(self, heading_rad: float, inset_m: float) -> tuple[Float[np.ndarray, " 3"], float]:
        """Of a long thing that is come at in this direction: its top, just inside the near end, and its own heading."""
        yaw_rad = nearest_turn(self.yaw_rad + np.pi / 2 * int(self.sides_m.argmax()), heading_rad, np.pi)
        spot = (self.foot - max(self.sides_m.max() / 2 - inset_m, 0) * level(yaw_rad))[:2]
        return np.append(spot, _top_m(self.points, spot)), yaw_rad


def find(robot: Robot, observation: Observation, camera: str, colour: Colour, view: View | None = None) -> Seen | None:
    """The largest patch of this colour, if there is one. `view` is that camera's, if it has been drawn already."""
    mounted = robot.cameras[camera]
    rgb, depth_m = mounted.rectified(view or observation.views([camera])[camera])
    # An outline's pixels mix a thing with what is behind it.
    mask = cv2.erode(colour_mask(rgb, colour).view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    if count < 2:
        return None
    patch = labels == 1 + boxes[1:, cv2.CC_STAT_AREA].argmax()
    near = cv2.dilate(patch.view(np.uint8), np.ones((2 * SURROUNDINGS_PIXELS + 1,) * 2, np.uint8)).view(bool)
    points_optical = mounted.camera.resized((depth_m.shape[1], depth_m.shape[0])).unproject(depth_m)
    T_world_optical = mounted.pose(robot.link_poses(observation.joints))
    points, around = (transform(T_world_optical, points_optical[at & (depth_m > 0)]) for at in (patch, near & ~patch))
    if min(len(points), len(around)) < MIN_PIXELS:
        return None
    return _measure(points, float(np.percentile(around[:, 2], 30)))


def _measure(points: Float[np.ndarray, "point 3"], support_m: float) -> Seen:
    # A stray depth on the outline lands far along its ray.
    distances_m = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    points = points[distances_m <= 1.5 * np.percentile(distances_m, 95)]
    # OpenCV's tolerances are meant for pixels, hence millimetres.
    outline = cv2.convexHull((1000 * points[:, :2]).astype(np.float32))
    middle_mm, sides_mm, yaw_deg = cv2.minAreaRect(outline)
    middle = np.array(middle_mm) / 1000
    return Seen(
        np.append(middle, support_m),
        max(_top_m(points, middle) - support_m, 0.0),
        np.array(sides_mm) / 1000,
        float(np.radians(yaw_deg)),
        is_round=cv2.contourArea(outline) < ROUND_SHARE * sides_mm[0] * sides_mm[1],
        points=points,
    )


def _top_m(points: Float[np.ndarray, "point 3"], spot: Float[np.ndarray, " 2"]) -> float:
    aside_m = np.linalg.norm(points[:, :2] - spot, axis=1)
    return float(np.median(points[aside_m <= np.percentile(aside_m, 10), 2]))

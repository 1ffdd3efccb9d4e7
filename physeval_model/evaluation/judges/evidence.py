"""What the last frames show: the surface of each coloured thing in the world frame, and the table."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Bool, Float

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.shapes import Points
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import invert, transform
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import Sighting
from physeval_model.scene.table import Table, find_table
from physeval_model.tasks.colours import Colour, colour_mask
from physeval_model.world import View

MIN_PIXELS = 6
MAX_POINTS_PER_PATCH = 4000
NEIGHBOURS = np.ones((3, 3), np.uint8)
STEP_M, STEP_PIXELS = 0.006, 8
NOISY_M = 0.0004
"""Depth that bends by more than this at most pixels is a sensor's."""
GLANCE_WIDTH = 320
"""A first look at about this width says where a colour is worth looking for."""
TABLE_WIDTH = 160
SPECK_SHARE, SPECK_M = 0.1, 0.015
"""A patch this much smaller than the largest, and this far from the rest, is a stain or a reflection."""
BLEED_M = 0.05


class Unseen(Exception):
    """No camera sees anything of this colour."""


class Evidence:
    def __init__(self, robot: Robot, views: Mapping[str, View], joints: Float[np.ndarray, " joint"]) -> None:
        if not views:
            raise InputError("The judge needs the view of at least one camera.")
        if np.shape(joints) != (len(robot.joint_names),) or not np.isfinite(joints).all():
            names = ", ".join(robot.joint_names)
            raise InputError(f"The judge needs a finite position for each of {names}, not {joints}.")
        self.robot, self.joints = robot, np.asarray(joints, float)
        self.Ts_world_link = robot.link_poses(self.joints)
        self._views: list[tuple[Camera, np.ndarray, View]] = []
        for name, view in views.items():
            if (shape := view.depth_m.shape) != view.rgb.shape[:2]:
                raise InputError(f"Camera '{name}' has colour of shape {view.rgb.shape} but depth of {shape}.")
            camera = robot.select_cameras([name], (shape[1], shape[0]))[name]
            mount = robot.cameras[name]
            self._views.append((camera, mount.pose(self.Ts_world_link), mount.rectified(view)))

    def everything(self, colour: Colour) -> Points:
        """All surface of this colour."""
        return np.concatenate([points for _, points in self._patches(colour)])

    def thing(self, colour: Colour) -> Points:
        """The surface of the largest thing of this colour."""
        patches = self._patches(colour)
        # What is in front may cut a thing into several patches; those far from the largest are something else.
        largest_m2, largest = max(patches, key=lambda patch: patch[0])
        middle, reach_m = np.median(largest, axis=0), np.ptp(largest, axis=0).max() + 0.05
        near = [(area_m2, p) for area_m2, p in patches if np.linalg.norm(p - middle, axis=1).min() < reach_m]
        body = np.concatenate([points for area_m2, points in near if area_m2 >= SPECK_SHARE * largest_m2])
        low, high = body.min(axis=0) - SPECK_M, body.max(axis=0) + SPECK_M
        return np.concatenate([points for _, points in near if ((points > low) & (points < high)).all(axis=1).any()])

    def hidden(self, spots: Points) -> Bool[np.ndarray, " point"]:
        """Whether no camera has a clear line to each spot."""
        hidden = np.ones(len(spots), bool)
        for camera, T_world_camera, view in self._views:
            local = transform(invert(T_world_camera), spots)
            pixels = camera.project(local).round()
            framed = (local[:, 2] > 0) & ((pixels >= 0) & (pixels < camera.size)).all(axis=1)
            columns, rows = pixels[framed].astype(int).T
            hidden[framed] &= ~(view.depth_m[rows, columns] > local[framed, 2])
        return hidden

    @cached_property
    def table(self) -> Table:
        """Where none is seen, the plane z = 0."""
        sightings = []
        for camera, T_world_camera, view in self._views:
            step = max(1, camera.width // TABLE_WIDTH)
            rgb, depth_m = (image[::step, ::step] for image in view)
            small = Camera(depth_m.shape[1], depth_m.shape[0], *(value / step for value in camera.intrinsics))
            solid = (depth_m > 0) & (depth_m < np.inf)
            points = transform(T_world_camera, small.unproject(np.where(solid, depth_m, 0)))
            sightings.append(Sighting(small, T_world_camera, rgb, depth_m, points, ~solid, ~solid, solid))
        return find_table(sightings) or Table(np.eye(4), 0.0)

    def _patches(self, colour: Colour) -> list[tuple[float, Points]]:
        patches = [
            (area_m2, transform(T_world_camera, points))
            for camera, T_world_camera, view in self._views
            for area_m2, points in _patches(camera, view, colour)
        ]
        if not patches:
            raise Unseen(colour)
        return patches


def _patches(camera: Camera, view: View, colour: Colour) -> Iterator[tuple[float, Points]]:
    """The area in square metres, and the points in the optical frame, of each patch of this colour."""
    step = max(2, camera.width // GLANCE_WIDTH)
    glance = cv2.resize(view.rgb, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_NEAREST)
    x, y, width, height = step * np.array(cv2.boundingRect(colour_mask(glance, colour).view(np.uint8)))
    if not width:
        return
    region = np.s_[max(y - 2 * step, 0) : y + height + step, max(x - 2 * step, 0) : x + width + step]
    mask = colour_mask(view.rgb[region], colour)
    if _is_noisy(view.depth_m):
        # Along outlines a sensor's depth flies between near and far. Cut off at the steps, such pixels are specks.
        depth_m = view.depth_m[region].astype(np.float32)
        mask = _off_steps(mask & (depth_m > 0) & (depth_m < np.inf), depth_m, camera)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for label in 1 + np.flatnonzero(boxes[1:, cv2.CC_STAT_AREA] >= MIN_PIXELS):
        left, top, width, height, area = boxes[label]
        window = np.s_[top : top + height, left : left + width]
        depth_m = view.depth_m[region][window].astype(np.float32)
        seen = (labels[window] == label) & (depth_m > 0) & (depth_m < np.inf)
        # Colour bleeds across an outline, onto what is behind or in front. Such pixels lie at a step in depth.
        pixels = np.flatnonzero(_without_bleed(_off_steps(seen, depth_m, camera), depth_m))
        if len(pixels):
            rows, columns = np.divmod(pixels[:: 1 + len(pixels) // MAX_POINTS_PER_PATCH], width)
            z = depth_m[rows, columns].astype(float)
            across = (region[1].start + left + columns - camera.cx) / camera.fx
            down = (region[0].start + top + rows - camera.cy) / camera.fy
            yield area * np.median(z) ** 2 / (camera.fx * camera.fy), np.column_stack([across * z, down * z, z])


def _off_steps(seen: np.ndarray, depth_m: np.ndarray, camera: Camera) -> np.ndarray:
    """The seen pixels with no step in depth among their seen neighbours."""
    nearest = cv2.erode(np.where(seen, depth_m, np.float32(np.inf)), NEIGHBOURS)
    furthest = cv2.dilate(np.where(seen, depth_m, np.float32(0)), NEIGHBOURS)
    return seen & (furthest - nearest < STEP_M + STEP_PIXELS * furthest / camera.fx)


def _without_bleed(seen: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
    """JPEG carries a colour several pixels onto a dark finger. Cut off at the step, that is a speck far in front."""
    if not seen.any():
        return seen
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(seen.view(np.uint8))
    areas = boxes[:, cv2.CC_STAT_AREA]
    body_m = depth_m[seen & (areas >= SPECK_SHARE * areas[1:].max())[pieces]]
    return seen & (depth_m > body_m.min() - BLEED_M) & (depth_m < body_m.max() + BLEED_M)


def _is_noisy(depth_m: np.ndarray) -> bool:
    rows = np.where(np.isfinite(depth_m[::16, ::2]), depth_m[::16, ::2], 0)
    bends = np.abs(rows[:, 2:] - 2 * rows[:, 1:-1] + rows[:, :-2])[rows[:, 1:-1] > 0]
    return bool(bends.size and np.median(bends) > NOISY_M)

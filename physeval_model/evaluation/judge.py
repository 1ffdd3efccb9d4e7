"""The default judge: it reads a task's goal off the last RGB-D frames, whichever world drew them."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
import trimesh
from jaxtyping import Float
from scipy.spatial import KDTree

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import invert, transform
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.tasks.colours import Colour, colour_mask
from physeval_model.world import View

MIN_PIXELS = 6
MAX_POINTS_PER_PATCH = 4000
NEIGHBOURS = np.ones((3, 3), np.uint8)
STEP_M, STEP_PIXELS = 0.006, 8
TOUCH_M = 0.003
FINGER_SAMPLE_AREA_M2 = 2e-6
RIM_M = 0.018
"""A thing may rest this far below the highest point of what carries it."""
HOVER_M = 0.015
SCORE_RANGE_M = 0.15
"""A thing this far outside the goal scores 0."""
BEST_FAILURE = 80


@dataclass(frozen=True)
class Verdict:
    success: bool
    score: float
    """100 for a success. A failure scores from 80, at the goal, down to 0."""
    reason: str


def judge(robot: Robot, task: str | Task, views: Mapping[str, View], joints: Float[np.ndarray, " joint"]) -> Verdict:
    """Judge an episode by its last views, of any size, and the joints at which they were taken."""
    goal = read_task(task).goal
    if not views:
        raise InputError("The judge needs the view of at least one camera.")
    if np.shape(joints) != (len(robot.joint_names),) or not np.isfinite(joints).all():
        raise InputError(f"The judge needs a finite position for each of {', '.join(robot.joint_names)}, not {joints}.")
    Ts_world_link = robot.link_poses(np.asarray(joints, float))
    thing, target = (_points(robot, views, Ts_world_link, colour) for colour in (goal.thing, goal.target))
    for colour, points in ((goal.thing, thing), (goal.target, target)):
        if not len(points):
            return Verdict(False, 0.0, f"No camera sees anything {colour}.")

    distance_m = float(np.linalg.norm(_middle(thing) - _middle(target)))
    where = f"The {goal.thing} thing is {100 * distance_m:.1f} cm from the middle of the {goal.target} one"
    score = round(BEST_FAILURE * float(np.clip(1 - (distance_m - goal.tolerance_m) / SCORE_RANGE_M, 0, 1)), 1)
    if distance_m > goal.tolerance_m:
        return Verdict(False, score, f"{where}; the goal allows {100 * goal.tolerance_m:.1f} cm.")
    if _is_touched(robot, Ts_world_link, thing):
        return Verdict(False, score, f"{where}, but the robot has not let go of it.")
    bottom_m, top_m = np.percentile(thing[:, 2], (0.5, 99))
    gap_m = bottom_m - np.percentile(target[:, 2], 98)
    if gap_m < -RIM_M:
        return Verdict(False, score, f"{where}, but not on top of it.")
    # Seen from straight above, a thing shows no side, and so nothing of where it ends.
    if gap_m > HOVER_M and top_m - bottom_m > HOVER_M:
        return Verdict(False, score, f"{where}, but {100 * gap_m:.1f} cm above it.")
    return Verdict(True, 100.0, f"{where}.")


def _points(
    robot: Robot, views: Mapping[str, View], Ts_world_link: np.ndarray, colour: Colour
) -> Float[np.ndarray, "point 3"]:
    """The surface of the largest thing of this colour, from all views."""
    patches = []
    for name, view in views.items():
        if view.depth_m.shape != view.rgb.shape[:2]:
            raise InputError(f"Camera '{name}' has colour of shape {view.rgb.shape} but depth of {view.depth_m.shape}.")
        height, width = view.depth_m.shape
        camera = robot.select_cameras([name], (width, height))[name]
        T_world_optical = robot.cameras[name].pose(Ts_world_link)
        patches += [(area, transform(T_world_optical, points)) for area, points in _patches(camera, view, colour)]
    if not patches:
        return np.empty((0, 3))
    # What is in front may cut a thing into several patches; those far from the largest are something else.
    _, largest = max(patches, key=lambda patch: patch[0])
    middle, reach_m = np.median(largest, axis=0), np.ptp(largest, axis=0).max() + 0.05
    points = np.concatenate([points for _, points in patches])
    return points[np.linalg.norm(points - middle, axis=1) < reach_m]


def _patches(camera: Camera, view: View, colour: Colour) -> Iterator[tuple[float, Float[np.ndarray, "point 3"]]]:
    """The area in square metres, and the points in the optical frame, of each patch of this colour."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(colour_mask(view.rgb, colour).view(np.uint8))
    for label in 1 + np.flatnonzero(boxes[1:, cv2.CC_STAT_AREA] >= MIN_PIXELS):
        left, top, width, height, area = boxes[label]
        window = np.s_[top : top + height, left : left + width]
        depth_m = view.depth_m[window].astype(np.float32)
        seen = (labels[window] == label) & (depth_m > 0) & (depth_m < np.inf)
        # Colour bleeds across an outline, onto what is behind or in front. Such pixels lie at a step in depth.
        nearest = cv2.erode(np.where(seen, depth_m, np.float32(np.inf)), NEIGHBOURS)
        furthest = cv2.dilate(np.where(seen, depth_m, np.float32(0)), NEIGHBOURS)
        rows, columns = np.nonzero(seen & (furthest - nearest < STEP_M + STEP_PIXELS * furthest / camera.fx))
        if len(rows):
            rows, columns = (index[:: 1 + len(index) // MAX_POINTS_PER_PATCH] for index in (rows, columns))
            z = depth_m[rows, columns].astype(float)
            x, y = (left + columns - camera.cx) / camera.fx, (top + rows - camera.cy) / camera.fy
            yield area * np.median(z) ** 2 / (camera.fx * camera.fy), np.column_stack([x * z, y * z, z])


def _middle(points: Float[np.ndarray, "point 3"]) -> Float[np.ndarray, " 2"]:
    """Seen from above. Unlike a mean, the smallest circle around a thing does not move when part of it is hidden."""
    # OpenCV's tolerances are meant for pixels, hence millimetres.
    return np.array(cv2.minEnclosingCircle(cv2.convexHull((1000 * points[:, :2]).astype(np.float32)))[0]) / 1000


def _is_touched(robot: Robot, Ts_world_link: np.ndarray, points: Float[np.ndarray, "point 3"]) -> bool:
    return any(
        np.isfinite(tree.query(transform(invert(Ts_world_link[link]), points), distance_upper_bound=TOUCH_M)[0]).any()
        for link, tree in _finger_surfaces(robot).items()
    )


@functools.lru_cache(maxsize=16)
def _finger_surfaces(robot: Robot) -> dict[int, KDTree]:
    trees = {}
    for link in (link for gripper in robot.grippers for finger in gripper.fingers for link in finger):
        triangles = np.concatenate([mesh.vertices[mesh.faces] for mesh in robot.meshes[link]])
        surface = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))
        count = int(np.clip(surface.area / FINGER_SAMPLE_AREA_M2, 1, 20_000))
        trees[link] = KDTree(trimesh.sample.sample_surface(surface, count, seed=0)[0])
    return trees

"""What the shots say of a rig: how far the robot, and what other cameras see, lie from where a camera sees them."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.calibration.fit import drawn_robot
from physeval_model.calibration.shots import Shot
from physeval_model.calibration.surface import face_normals
from physeval_model.geometry.drawing import reciprocal
from physeval_model.geometry.poses import transform
from physeval_model.robot.robot import Robot
from physeval_model.scene.misfit import NEAREST_M
from physeval_model.scene.sighting import grown, robot_layer

LEAST_PIXELS = 12
ROBOT_WIDTH = 160
LEAST_LIKENESS = 0.15
"""The correlation of two textures below which they are not taken for the same."""


class Matches(NamedTuple):
    """Points of one rigid thing, in the optical frame of the shot that sees them. Moving the thing by δ changes each
    error by direction · δ."""

    points: Float[np.ndarray, "match 3"]
    directions: Float[np.ndarray, "match 3"]
    errors: Float[np.ndarray, " match"]
    weights: Float[np.ndarray, " match"]
    """1 / variance, and less for an outlier."""


class Overlap(NamedTuple):
    shape: Matches | None
    texture: Matches | None
    agreeing: float
    """The share of the points that both should see at which the two depths agree."""
    likeness: float


def band_m(depth_m: np.ndarray) -> np.ndarray:
    """Within which a good depth camera meets a well-placed surface."""
    return 0.0015 + 0.007 * depth_m


def _weights(errors_m: np.ndarray, depth_m: np.ndarray, slack: float) -> np.ndarray:
    sigmas_m = band_m(depth_m)
    return 1 / (sigmas_m * (1 + (errors_m / (slack * sigmas_m)) ** 2)) ** 2


def robot_matches(
    robot: Robot, shot: Shot, T_world_camera: np.ndarray, Ts_world_link: np.ndarray, slack: float
) -> tuple[dict[int, Matches], np.ndarray]:
    """For each link, its distance from the depth along its normals. Then the pixels that the robot may cover."""
    shot, layer = shot.resized(ROBOT_WIDTH), robot_layer(robot)
    drawn_m, faces = drawn_robot(robot, shot, T_world_camera, Ts_world_link)
    seen_m = shot.view.depth_m
    used = (drawn_m > NEAREST_M) & (seen_m > 0) & (abs(seen_m - drawn_m) < 4 * slack * band_m(drawn_m))
    depth_m, links, rays = drawn_m[used], layer.body_of_face[faces[used]], shot.points[used] / seen_m[used, None]
    rotations = T_world_camera[:3, :3].T @ Ts_world_link[:, :3, :3]
    normals = np.einsum("nij,nj->ni", rotations[links], face_normals(layer)[faces[used]])
    facing = (normals * rays).sum(axis=1)
    errors_m = (depth_m - seen_m[used]) * facing
    noise = max(3 * float(np.median(abs(errors_m) / band_m(depth_m))) if len(links) else 0, 1)
    # Depth cameras smear what they see edge on.
    weights = _weights(errors_m, depth_m, max(slack, noise)) * np.clip(-4 * facing - 0.6, 0, 1) / noise**2
    return by_link(Matches(rays * depth_m[:, None], normals, errors_m, weights), links), grown(drawn_m > NEAREST_M, 2)


def by_link(matches: Matches, links: np.ndarray) -> dict[int, Matches]:
    seen = np.flatnonzero(np.bincount(links) >= LEAST_PIXELS).tolist()
    return {link: Matches(*(array[links == link] for array in matches)) for link in seen}


def overlap(
    source: Shot, target: Shot, T_target_source: np.ndarray, masks: tuple[np.ndarray, ...], pixel_m: float, slack: float
) -> Overlap | None:
    """The source's points, as the target sees them. Both are shrunk until a pixel is `pixel_m` wide, or as wide as
    the coarser's. `masks` are the robot's pixels in each."""
    rough = source.resized(40)
    points = transform(T_target_source, rough.points)
    if (common := rough.near & _inside(target, points)).sum() < LEAST_PIXELS:
        return None
    distances_m = np.median(rough.view.depth_m[common]), np.median(points[common, 2])
    sizes_m = [distance_m / shot.camera.fx for distance_m, shot in zip(distances_m, (source, target), strict=True)]
    source, target = (
        shot.resized(_rounded(shot.camera.width * size_m / max(pixel_m, *sizes_m)))
        for shot, size_m in zip((source, target), sizes_m, strict=True)
    )
    own_robot, other_robot = (
        cv2.resize(mask.view(np.uint8), shot.camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
        for mask, shot in zip(masks, (source, target), strict=True)
    )
    points = transform(T_target_source, source.points)
    pixels = np.clip(target.camera.project(points), -9, 9999).astype(np.float32)
    seen_m = reciprocal(sampled(reciprocal(target.view.depth_m), pixels))
    clear = sampled((target.near & (other_robot == 0)).astype(np.float32), pixels) > 0.99
    clear &= source.near & (own_robot == 0) & _inside(target, points)
    beyond = (seen_m - points[..., 2]) / (band_m(np.maximum(points[..., 2], 0)) * slack)
    if (used := clear & (abs(beyond) < 4)).sum() < LEAST_PIXELS:
        return Overlap(None, None, 0.0, 0.0) if clear.sum() > 2 * LEAST_PIXELS else None

    # Noise in a table's normals would pass for knowledge of where along the table the camera is.
    normals = source.normals.copy()
    if len(source.planes):
        nearest = abs(source.points[~source.standing] @ source.planes[:, :3].T + source.planes[:, 3]).argmin(axis=1)
        normals[~source.standing] = source.planes[nearest, :3]
    normals, points, depth_m = normals[used] @ T_target_source[:3, :3].T, points[used], points[used, 2]
    errors_m = (normals * points).sum(axis=1) * (1 - seen_m[used] / depth_m)
    shape = Matches(points, normals, errors_m, _weights(errors_m, depth_m, slack) / 4)

    own, other = source.texture[..., 0], sampled(target.texture, pixels)
    errors = (other[..., 0] - own) * used
    around = cv2.blur(errors * errors, (5, 5)) / (cv2.blur(used.astype(np.float32), (5, 5)) + 1e-6)
    own, other = own[used], other[used]
    likeness = float(own @ other[:, 0] / np.sqrt((own @ own) * (other[:, 0] @ other[:, 0]) + 1e-9))
    slopes = other[:, 1:] * (target.camera.fx, target.camera.fy) / depth_m[:, None]
    directions = np.column_stack([slopes, -(slopes * points[:, :2]).sum(axis=1) / depth_m])
    texture = Matches(points, directions, errors[used], 0.2 / (0.1 + around[used]) / (1 + beyond[used] ** 2))
    return Overlap(shape, texture if likeness > LEAST_LIKENESS else None, float(used.sum() / clear.sum()), likeness)


def _rounded(width: float) -> int:
    """To few sizes, so that they are made once."""
    return max(16, round(10 * 2 ** (round(4 * np.log2(width / 10)) / 4)))


def _inside(shot: Shot, points: np.ndarray) -> np.ndarray:
    pixels = shot.camera.project(points)
    return (points[..., 2] > NEAREST_M) & ((pixels > 0) & (pixels < np.subtract(shot.camera.size, 1))).all(axis=-1)


def sampled(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return cv2.remap(image, pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

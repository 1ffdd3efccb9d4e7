"""From a thing's points to solids: a ball, a vessel and its balls, a roll, a prism, or any shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import pose
from physeval_model.scene.balls import Balls, heaped_balls, lone_ball
from physeval_model.scene.prisms import fit_prism
from physeval_model.scene.rolls import fit_roll
from physeval_model.scene.silhouettes import Silhouette
from physeval_model.scene.solids import close_solid
from physeval_model.scene.vessels import fit_vessel, rim_of

OTHER_COLOUR = 0.25
"""The least difference in the shares of red, green and blue, summed, between a vessel and what lies in it."""
SAME_HUE_COSINE = 0.95


class Shape(NamedTuple):
    mesh: Mesh
    T_table_part: Float[np.ndarray, "4 4"]
    is_ball: bool = False


def find_shapes(
    points_table: Float[np.ndarray, "point 3"],
    colours: UInt8[np.ndarray, "point 3"],
    eyes_table: Float[np.ndarray, "point 3"],
    tolerance_m: float,
    silhouettes: Sequence[Silhouette] = (),
) -> tuple[list[Shape], Int[np.ndarray, " point"]]:
    """The shapes, and the one that each point is on. `eyes_table` are the cameras that saw the points."""
    owners = np.zeros(len(points_table), np.int16)
    if ball := lone_ball(points_table, tolerance_m):
        return _ball_shapes(ball), owners
    if (rim := rim_of(points_table)) is not None:
        other = _unlike(colours, rim)
        balls = heaped_balls(points_table[other], eyes_table[other], tolerance_m)
        own = ~other if balls else np.ones_like(other)
        floor_m = balls.centres[:, 2].min() - balls.radius_m if balls else None
        if vessel := fit_vessel(points_table[own], tolerance_m, floor_m):
            mesh, middle = vessel.solid()
            if balls:
                # Colour bleeds onto the wall, and a few such points may have passed for a ball.
                inside = vessel.errors(1000 * balls.centres) > 600 * balls.radius_m
                inside &= np.isin(np.arange(len(inside)), balls.nearest(points_table[other]))
                balls = balls._replace(centres=balls.centres[inside]) if inside.any() else None
            if balls:
                owners[other] = 1 + balls.nearest(points_table[other])
            return [Shape(mesh, pose(np.eye(3), middle)), *(_ball_shapes(balls) if balls else [])], owners
    solid = fit_roll(points_table, tolerance_m)
    if solid is None and silhouettes:
        solid = fit_prism(points_table, silhouettes, tolerance_m)
    return [Shape(*(solid or close_solid(points_table)))], owners


def _unlike(colours: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """The points of another colour than the rim's. In a shadow, JPEG changes a colour's saturation but not its hue."""
    shares = (colours + 1.0) / (colours + 1.0).sum(axis=1, keepdims=True)
    hues, rim_hue = shares - 1 / 3, np.median(shares[rim], axis=0) - 1 / 3
    shaded = hues @ rim_hue > SAME_HUE_COSINE * np.linalg.norm(hues, axis=1) * np.linalg.norm(rim_hue) + 1e-3
    return (np.abs(hues - rim_hue).sum(axis=1) > OTHER_COLOUR) & ~shaded


def _ball_shapes(balls: Balls) -> list[Shape]:
    mesh = balls.mesh()
    return [Shape(mesh, pose(np.eye(3), centre), is_ball=True) for centre in balls.centres]

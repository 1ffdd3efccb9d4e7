"""Poses of a known surface in a cluttered cloud, with no first guess: voting by pairs of oriented points.

The method is that of Drost et al., "Model globally, match locally" (CVPR 2010).
"""

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from physeval_model.calibration.surface import Surface
from physeval_model.geometry.poses import invert, pose

ANGLES, TURNS = 12, 30
"""Bins in a half turn for a pair's angles, and in a whole turn about a normal."""
MOST_PAIRS = 250_000
MOST_ALIKE = 80
"""Of the model's pairs that look the same. Flat faces have thousands, which say little."""
MOST_PARTNERS = 200


def vote(
    model: Surface, scene: Surface, anchors: Int[np.ndarray, " anchor"], step_m: float, reach_m: float
) -> tuple[Float[np.ndarray, "anchor 4 4"], Float[np.ndarray, " anchor"]]:
    """For each anchor of the scene, the `T_model_scene` that most of its pairs within reach agree on, and the votes."""
    rng, Ts_model_point, Ts_scene_point = np.random.default_rng(0), _frames(model), _frames(scene)
    pairs = KDTree(model.points).query_pairs(reach_m, output_type="ndarray")
    firsts, seconds = rng.permuted(pairs[rng.integers(len(pairs), size=min(MOST_PAIRS, 2 * len(pairs)))], axis=1).T
    keys, turns = _describe(model, Ts_model_point, firsts, seconds, step_m)
    order = np.argsort(keys, kind="stable")
    keys, turns, firsts = keys[order], turns[order], firsts[order]

    Ts, votes = [], []
    for anchor, around in zip(
        anchors, KDTree(scene.points).query_ball_point(scene.points[anchors], reach_m), strict=True
    ):
        partners = rng.permutation(around)[:MOST_PARTNERS]
        own_keys, own_turns = _describe(scene, Ts_scene_point, np.full(len(partners), anchor), partners, step_m)
        begins = np.searchsorted(keys, own_keys)
        counts = np.minimum(np.searchsorted(keys, own_keys, "right") - begins, MOST_ALIKE)
        alike = np.repeat(begins - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        bins = np.round((turns[alike] - np.repeat(own_turns, counts)) * (TURNS / 2 / np.pi)).astype(int) % TURNS
        # A partner counts once in a bin, however many of the model's pairs put it there.
        ballots = np.unique((firsts[alike] * TURNS + bins) * MOST_PARTNERS + np.repeat(np.arange(len(counts)), counts))
        tally = np.bincount(ballots // MOST_PARTNERS, minlength=1)
        point, turn = divmod(int(tally.argmax()), TURNS)
        cosine, sine = np.cos(turn * 2 * np.pi / TURNS), np.sin(turn * 2 * np.pi / TURNS)
        turned = pose(np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]), np.zeros(3))
        Ts.append(Ts_model_point[point] @ turned @ invert(Ts_scene_point[anchor]))
        votes.append(tally.max())
    return np.array(Ts), np.array(votes, float)


def _frames(surface: Surface) -> Float[np.ndarray, "point 4 4"]:
    """At each point, with z along its normal."""
    x = np.cross(surface.normals, np.eye(3)[np.abs(surface.normals).argmin(axis=1)])
    x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-30
    return pose(np.stack([x, np.cross(surface.normals, x), surface.normals], axis=-1), surface.points)


def _describe(
    surface: Surface, frames: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, step_m: float
) -> tuple[Int[np.ndarray, " pair"], Float[np.ndarray, " pair"]]:
    """What no rigid motion changes of each pair, as one number, and the second point's bearing about the first."""
    lines, normals = (surface.points[seconds] - surface.points[firsts]).astype(np.float32), surface.normals[seconds]
    local = np.einsum("nij,ni->nj", frames[firsts, :3, :3].astype(np.float32), lines)
    lengths_m = np.sqrt(np.einsum("ni,ni->n", lines, lines)) + 1e-9
    keys = (lengths_m / step_m).astype(np.int32)
    for cosines in (
        local[:, 2] / lengths_m,
        np.einsum("ni,ni->n", normals, lines) / lengths_m,
        np.einsum("ni,ni->n", normals, surface.normals[firsts]),
    ):
        # Rounded, so that the right angles of machined parts fall in the middle of a bin.
        keys = keys * (ANGLES + 1) + np.round(np.arccos(np.clip(cosines, -1, 1)) * (ANGLES / np.pi)).astype(np.int32)
    return keys, np.arctan2(local[:, 1], local[:, 0])

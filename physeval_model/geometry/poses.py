"""Rigid transforms as 4×4 matrices, batched over leading axes."""

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation


def pose(rotation: Float[np.ndarray, "*n 3 3"], position: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 4 4"]:
    T = np.zeros((*np.broadcast_shapes(rotation.shape[:-2], position.shape[:-1]), 4, 4))
    T[..., :3, :3], T[..., :3, 3], T[..., 3, 3] = rotation, position, 1
    return T


def invert(T: Float[np.ndarray, "*n 4 4"]) -> Float[np.ndarray, "*n 4 4"]:
    rotation = T[..., :3, :3].swapaxes(-1, -2)
    return pose(rotation, -(rotation @ T[..., :3, 3:])[..., 0])


def transform(T: Float[np.ndarray, "4 4"], points: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 3"]:
    T = T.astype(points.dtype)
    return (points.reshape(-1, 3) @ T[:3, :3].T + T[:3, 3]).reshape(points.shape)


def difference(T_to: Float[np.ndarray, "*n 4 4"], T_from: Float[np.ndarray, "*n 4 4"]) -> Float[np.ndarray, "*n 6"]:
    """The shift of the origin and the rotation vector, both along world axes, from one pose to another."""
    turn = T_to[..., :3, :3] @ T_from[..., :3, :3].swapaxes(-1, -2)
    axis = (turn[..., (2, 0, 1), (1, 2, 0)] - turn[..., (1, 2, 0), (2, 0, 1)]) / 2
    sine, cosine = np.linalg.norm(axis, axis=-1), (np.trace(turn, axis1=-2, axis2=-1) - 1) / 2
    rotation = axis * (np.arctan2(sine, cosine) / (sine + 1e-30))[..., None]
    # SciPy is several times slower, so it gets only the half turns, whose axis the formula above loses.
    if (flipped := cosine < -0.99).any():
        rotation[flipped] = Rotation.from_matrix(turn[flipped]).as_rotvec()
    return np.concatenate([T_to[..., :3, 3] - T_from[..., :3, 3], rotation], axis=-1)


def displace(T: Float[np.ndarray, "*n 4 4"], by: Float[np.ndarray, "*n 6"]) -> Float[np.ndarray, "*n 4 4"]:
    """The inverse of `difference`."""
    turn = Rotation.from_rotvec(by[..., 3:].reshape(-1, 3)).as_matrix().reshape(*by.shape[:-1], 3, 3)
    return pose(turn @ T[..., :3, :3], T[..., :3, 3] + by[..., :3])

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
    rotation = Rotation.from_matrix(turn.reshape(-1, 3, 3), assume_valid=True).as_rotvec()
    shift = T_to[..., :3, 3] - T_from[..., :3, 3]
    return np.concatenate([shift, rotation.reshape(shift.shape)], axis=-1)


def displace(T: Float[np.ndarray, "*n 4 4"], by: Float[np.ndarray, "*n 6"]) -> Float[np.ndarray, "*n 4 4"]:
    """The inverse of `difference`."""
    turn = Rotation.from_rotvec(by[..., 3:].reshape(-1, 3)).as_matrix().reshape(*by.shape[:-1], 3, 3)
    return pose(turn @ T[..., :3, :3], T[..., :3, 3] + by[..., :3])

"""The large flat surfaces among a camera's points: tables, floors and walls."""

import numpy as np
from jaxtyping import Float

MOST_PLANES = 3
LEAST_AREA_M2 = 0.015
"""More than any flat face of an arm, and less than a wrist camera sees of a table."""
LEAST_SHARE = 0.12
SAMPLES, TRIES = 1000, 100


def plane_band_m(depth_m: np.ndarray) -> np.ndarray:
    """How far from a plane a depth camera may put its points."""
    return 0.003 + 0.012 * depth_m


def large_planes(points: Float[np.ndarray, "pixel 3"], pixel_area: float) -> Float[np.ndarray, "plane 4"]:
    """Largest first, by RANSAC. A point's height, on the camera's side, is plane · (x, y, z, 1).

    The points are in the optical frame, and a pixel covers `pixel_area` at a depth of 1.
    """
    rng, planes = np.random.default_rng(0), list[np.ndarray]()
    left = points[rng.permutation(len(points))[:SAMPLES]].astype(float)
    least, sample_area = max(LEAST_SHARE * len(left), 20), pixel_area * len(points) / max(len(left), 1)
    while len(planes) < MOST_PLANES and len(left) >= least:
        a, b, c = left[rng.integers(len(left), size=(3, TRIES))]
        normals, band_m = np.cross(b - a, c - a), plane_band_m(left[:, 2])
        lengths = np.linalg.norm(normals, axis=1, keepdims=True)
        normals /= lengths + 1e-30
        near = (np.abs(normals @ left.T - (normals * a).sum(axis=1, keepdims=True)) < band_m) & (lengths > 0)
        on = near[near.sum(axis=1).argmax()]
        if on.sum() < least or sample_area * np.square(left[on, 2]).sum() < LEAST_AREA_M2:
            break
        middle = left[on].mean(axis=0)
        normal = np.linalg.svd(left[on] - middle, full_matrices=False)[2][2]
        planes.append(np.append(normal, -normal @ middle) * -np.sign(normal @ middle))
        left = left[np.abs((left - middle) @ normal) >= band_m]
    return np.reshape(planes, (-1, 4))


def plane_distances(points: Float[np.ndarray, "*n 3"], planes: Float[np.ndarray, "plane 4"]) -> Float[np.ndarray, "*n"]:
    """To the nearest plane; inf if there is none."""
    return np.abs(points @ planes[:, :3].T + planes[:, 3]).min(axis=-1, initial=np.inf)

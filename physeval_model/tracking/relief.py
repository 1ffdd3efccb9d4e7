"""A part's surface, corrected by what the cameras see of it while it lies still.

A start shows a part from afar, and its mesh is some millimetres off. Near a wrist's camera, it would then seem to move.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter

from physeval_model.geometry.fields import UNIT_M, Fields, distance
from physeval_model.geometry.mesh import spread, surface_points
from physeval_model.geometry.threads import kernel
from physeval_model.scene.parts import Part

POINTS = 160
NUDGE_M = 0.0007
OWN_M = -0.012, 0.005
"""Points within these distances of the mesh are taken to be the part's."""
FADING = 0.7
"""Later views count more: their calibration's error is that of the views to come."""
BLURS = (4.0, 0.001), (1.2, 0.02)
"""In voxels, from coarse to fine, each with the share of the densest weight below which the coarser one prevails."""


class Surface(NamedTuple):
    """In the part's frame."""

    field: Fields
    points: Float[np.ndarray, "point 3"]
    normals: Float[np.ndarray, "point 3"]


class Relief:
    def __init__(self, part: Part) -> None:
        self.cloud = cloud = surface_points([part.mesh], 8 * POINTS).astype(float)[-8 * POINTS :]
        """Dense enough that no fingertip fits between its points."""
        self.rebuilt = _surface(part.field, cloud[spread(cloud, POINTS)], 0)
        """As the start's scene has it."""
        self._corrected: Surface | None = self.rebuilt
        self._shape = tuple(part.field.shapes[0, 0, :3].tolist())
        self._sums = np.zeros((2, *self._shape), np.float32)

    def learn(self, points_part: Float[np.ndarray, "point 3"], weights: Float[np.ndarray, " point"]) -> None:
        field = self.rebuilt.field
        gaps_m = probe(field, 0, np.eye(4), points_part)[:, 0]
        if (own := (OWN_M[0] < gaps_m) & (gaps_m < OWN_M[1])).any():
            voxels = np.rint((points_part[own] - field.frames[0, 0, :3]) * field.frames[0, 0, 3]).astype(int)
            at = np.ravel_multi_index(tuple(voxels.T), self._shape, "clip")
            self._sums *= FADING
            for sums, values in zip(self._sums, (weights[own], (weights * gaps_m)[own]), strict=True):
                np.add.at(sums.reshape(-1), at, values)
            self._corrected = None

    @property
    def corrected(self) -> Surface:
        if self._corrected is None:
            offsets_m = np.zeros(self._shape, np.float32)
            for voxels, least in BLURS:
                weights, gaps = gaussian_filter(self._sums, (0, *[voxels] * 3), mode="constant", truncate=3)
                offsets_m = (gaps + least * weights.max() * offsets_m) / (weights + least * weights.max())
            values = self.rebuilt.field.values.copy()
            values[: offsets_m.size] -= np.rint(offsets_m.ravel() / UNIT_M).astype(np.int16)
            self._corrected = _surface(self.rebuilt.field._replace(values=values), self.rebuilt.points, 3)
        return self._corrected


def _surface(field: Fields, points: np.ndarray, moves: int) -> Surface:
    """After some moves of the points towards the field's surface."""
    for move in range(moves + 1):
        found = probe(field, 0, np.eye(4), points)
        normals = found[:, 1:] / (np.linalg.norm(found[:, 1:], axis=1, keepdims=True) + 1e-9)
        points = points - (move < moves) * found[:, :1] * normals
    return Surface(field, points, normals)


@kernel
def probe(fields: Fields, body: int, T_world_body: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each point, its distance from a body and that distance's gradient."""
    found = np.empty((len(points), 4))
    for i in range(len(points)):
        for k in range(4):
            x, y, z = points[i, 0] + NUDGE_M * (k == 1), points[i, 1] + NUDGE_M * (k == 2), points[i, 2]
            here = distance(fields, body, T_world_body, x, y, z + NUDGE_M * (k == 3))
            found[i, k] = (here - found[i, 0]) / NUDGE_M if k else here
    return found

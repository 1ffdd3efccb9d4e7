import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from physeval_model.geometry.fields import RANGE_M, build_field, distance, join_fields
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import pose, transform


def to_box(points, sides):
    beyond = np.abs(points) - np.divide(sides, 2)
    return np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)


@pytest.mark.parametrize(
    ("sides", "allowed_m"),
    [((0.03, 0.04, 0.05), 0.001), ((0.15, 0.15, 0.004), 0.001), ((0.44, 0.2, 0.1), 0.0025)],
    ids=["block", "sheet", "crate, whose voxels are larger"],
)
def test_a_field_gives_the_distance_to_a_box(sides, allowed_m):
    box, rng = trimesh.creation.box(sides), np.random.default_rng(0)
    field = build_field([Mesh.build(box.vertices, box.faces, np.zeros(3))])
    fields, T = join_fields([field, field]), pose(Rotation.random(random_state=0).as_matrix(), np.array([0.3, 0, 1]))
    # Corners are where a grid is least exact.
    surface = np.concatenate(
        [np.repeat(box.vertices, 500, axis=0), trimesh.sample.sample_surface(box, 4000, seed=0)[0]]
    )
    points = surface + rng.normal(size=surface.shape) * rng.choice([0.001, 0.01, 0.05], (len(surface), 1))
    found_m = np.array([distance(fields, 1, T, *point) for point in transform(T, points)])
    true_m = to_box(points, sides)
    assert np.abs(np.maximum(found_m, 0) - np.clip(true_m, 0, RANGE_M)).max() < allowed_m
    assert (found_m[true_m < -allowed_m] < 0).all()

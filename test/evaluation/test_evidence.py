import numpy as np

from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.world import View


def test_colour_that_bleeds_onto_a_finger_is_no_part_of_the_thing_behind(robot):
    rgb, depth_m = np.zeros((480, 640, 3), np.uint8), np.full((480, 640), 0.35, np.float32)
    rgb[200:300, 200:300] = 220, 200, 20
    depth_m[280:, 230:250] = 0.1
    rgb[280:, 230:250] = 30

    def points():
        return Evidence(robot, {"left_wrist": View(rgb, depth_m)}, robot.home).thing("yellow")

    clean = points()
    rgb[280:283, 230:250] = 45, 40, 10
    np.testing.assert_allclose(np.ptp(points(), axis=0), np.ptp(clean, axis=0), atol=0.002)

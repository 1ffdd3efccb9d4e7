import colorsys

import numpy as np
import pytest

from physeval_model.controls.colours import heatmap
from physeval_model.geometry.fields import RANGE_M

HUES = {"red": (0, 15), "yellow": (40, 70), "green": (80, 160), "blue": (200, 260)}


def colours(*distances_m):
    return heatmap(np.array([distances_m], np.float32))[0]


@pytest.mark.parametrize(
    ("distance_m", "name"), [(0, "red"), (0.01, "yellow"), (0.03, "green"), (0.06, "blue"), (RANGE_M, "blue")]
)
def test_the_colours_are_those_documented(distance_m, name):
    hue, saturation, _ = colorsys.rgb_to_hsv(*colours(distance_m)[0] / 255)
    assert HUES[name][0] <= 360 * hue <= HUES[name][1]
    assert saturation > 0.5


def test_a_colour_does_not_depend_on_the_rest_of_the_image():
    assert np.array_equal(colours(0.01, 0.011)[0], colours(0.01, 0.07, np.inf)[0])


def test_each_millimetre_has_its_own_colour_and_only_a_blank_is_black():
    scale = colours(*np.arange(81) / 1000, np.inf)
    assert len(np.unique(scale, axis=0)) == len(scale)
    assert not scale[-1].any()
    assert np.array_equal(colours(5.0), colours(RANGE_M))

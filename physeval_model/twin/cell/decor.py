"""The cell's table, light and paint."""

import cv2
import numpy as np
from jaxtyping import UInt8
from numpy.random import Generator

from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import Light, Look
from physeval_model.twin.looks import hsv_rgb, random_light_direction
from physeval_model.twin.stage import Finish

PRINT_SIDE = 2048
PAINTS = (0.13, 0.13, 0.15), (0.93, 0.92, 0.88), (0.42, 0.44, 0.47), (0.85, 0.6, 0.42), (0.25, 0.27, 0.33)


def random_finish(robot: Robot, rng: Generator) -> Finish:
    paints = [PAINTS[index] for index in rng.integers(len(PAINTS), size=len(robot.link_names))]
    return Finish(paints, _workbench(rng), thrifty=True)


def cell_look(rng: Generator) -> Look:
    direction = random_light_direction(rng, (50, 65))
    return Look(
        table_texture=0,
        table_rgb=(1, 1, 1),
        floor_rgb=hsv_rgb(rng.uniform(0, 360), 0.15, 0.25),
        wall_rgb=hsv_rgb(rng.uniform(0, 360), 0.15, 0.65),
        ambient=0.55,
        lights=(Light(direction=direction, strength=0.45),),
        shadows=True,
    )


def _workbench(rng: Generator) -> UInt8[np.ndarray, "side side 3"]:
    """Worn terrazzo: chips, stains, scratches, tape and lettering, too pale to be a goal's colour."""
    hue_deg = rng.uniform(150, 260)
    image = np.full((PRINT_SIDE, PRINT_SIDE, 3), 255 * np.array(hsv_rgb(hue_deg, 0.12, 0.66)), np.uint8)

    def ink(least: float, most: float) -> list[float]:
        return [255 * c for c in hsv_rgb(rng.uniform(0, 360), rng.uniform(0, 0.25), rng.uniform(least, most))]

    def spots(count: int) -> list[np.ndarray]:
        return list(rng.integers(PRINT_SIDE, size=(count, 2)))

    for spot in spots(7000):
        corners = spot + rng.normal(0, rng.choice([2, 3, 4, 8]), (5, 2))
        cv2.fillConvexPoly(image, cv2.convexHull(corners.astype(np.int32)), ink(0.35, 0.95), cv2.LINE_AA)
    for spot in spots(150):
        cv2.line(image, spot.tolist(), (spot + rng.integers(-90, 90, 2)).tolist(), ink(0.3, 0.9), 1, cv2.LINE_AA)
    for spot in spots(25):
        tape = cv2.boxPoints((spot.tolist(), (rng.uniform(60, 160), 22), rng.uniform(0, 180)))
        cv2.fillConvexPoly(image, tape.astype(np.int32), ink(0.2, 0.95), cv2.LINE_AA)
    for spot in spots(50):
        label = f"{chr(65 + rng.integers(26))}{rng.integers(1000)}"
        cv2.putText(image, label, spot.tolist(), cv2.FONT_HERSHEY_SIMPLEX, 0.9, ink(0.1, 0.3), 2, cv2.LINE_AA)
    stains = cv2.resize(rng.normal(1, 0.05, (24, 24, 3)) * rng.normal(1, 0.05, (24, 24, 1)) ** 2, image.shape[:2])
    return cv2.multiply(image, stains**0.5, dtype=cv2.CV_8U)[::-1].copy()

"""Colours and light."""

import colorsys

import numpy as np
from numpy.random import Generator

from physeval_model.twin.layout import TABLE_TEXTURES, Light, Look, Rgb, Vector


def hsv_rgb(hue_deg: float, saturation: float, value: float) -> Rgb:
    red, green, blue = (round(part, 3) for part in colorsys.hsv_to_rgb(hue_deg / 360 % 1, saturation, value))
    return red, green, blue


def random_light_direction(rng: Generator, elevations_deg: tuple[float, float]) -> Vector:
    azimuth, elevation = rng.uniform(-np.pi, np.pi), np.radians(rng.uniform(*elevations_deg))
    direction = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), -np.sin(elevation)
    return tuple(np.round(direction, 3).tolist())


def random_look(rng: Generator) -> Look:
    ambient, count = round(rng.uniform(0.38, 0.55), 3), int(rng.integers(1, 3))
    lights = []
    for share in rng.dirichlet([4] * count):
        direction = random_light_direction(rng, (40, 80))
        strength = share * (1 - ambient) * rng.uniform(0.85, 1)
        lights.append(Light(direction=direction, strength=round(strength, 3)))
    texture = int(rng.integers(TABLE_TEXTURES))
    saturation = rng.uniform(0.02, 0.15) if texture % 2 else rng.uniform(0.2, 0.4)
    return Look(
        table_texture=texture,
        table_rgb=hsv_rgb(rng.uniform(26, 36), saturation, rng.uniform(0.65, 0.95)),
        floor_rgb=hsv_rgb(rng.uniform(0, 360), rng.uniform(0, 0.12), rng.uniform(0.3, 0.55)),
        wall_rgb=hsv_rgb(rng.uniform(0, 360), rng.uniform(0, 0.12), rng.uniform(0.75, 0.95)),
        ambient=ambient,
        lights=tuple(lights),
    )

"""A scene of the twin, as `Start.layout` and `twin.json` hold it."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from jaxtyping import Float
from pydantic import Field, FiniteFloat, ValidationError, model_validator

from physeval_model.errors import InputError
from physeval_model.geometry.poses import pose
from physeval_model.robot.section import Positive, Section
from physeval_model.world import Start
from physeval_model.yaml_files import faults

PLATE_FLOOR_M = 0.005
RIM_PIECES = 24
TABLE_TEXTURES = 4
MAX_THINGS = 32
MAX_LIGHTS = 2
LABEL_RGB = 0.92, 0.9, 0.85
ELL_SHARE = 0.55
"""The width of each leg of an L, as a share of the whole."""
UP = np.array([0.0, 0.0, 1.0])

Share = Annotated[FiniteFloat, Field(ge=0, le=1)]
Rgb = tuple[Share, Share, Share]
Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class Solid(NamedTuple):
    """A convex piece of a thing. The same pieces collide and are drawn."""

    shape: Literal["box", "cylinder", "sphere"]
    half_size_m: Float[np.ndarray, " 3"]
    T_thing_solid: Float[np.ndarray, "4 4"]
    rgb: Rgb | None = None
    """Where it differs from the thing's."""


class Wall(NamedTuple):
    thickness_m: float
    flare_rad: float
    pieces: int


WALLS = {"plate": Wall(0.005, 0, RIM_PIECES), "bowl": Wall(0.005, 0.35, RIM_PIECES), "cup": Wall(0.004, 0, 20)}


class Thing(Section):
    name: str
    """A goal finds a thing by this name, which is that of its colour. More of one colour are `yellow_2` and so on."""
    shape: Literal[
        "block", "cylinder", "ball", "plate", "bowl", "cup", "mark", "brick", "hexagon", "ell", "roll", "carton"
    ]
    """A brick is an oblong block, and a carton one with a pale label. A roll is a cylinder that lies along its x."""
    size_m: tuple[Positive, Positive, Positive]
    """Its bounding box. A round thing has its diameter twice."""
    position_m: Vector
    """The middle of that box."""
    yaw_rad: FiniteFloat = 0.0
    rgb: Rgb
    mass_kg: Positive = 0.05
    friction: Positive = 0.6

    @model_validator(mode="after")
    def _has_room_for_a_rim(self) -> "Thing":
        if self.shape in WALLS:
            least_m = round(4 * self.wall.thickness_m + 2 * self.size_m[2] * np.tan(self.wall.flare_rad), 3)
            if self.size_m[2] <= PLATE_FLOOR_M or self.size_m[0] <= least_m:
                raise ValueError(f"a {self.shape} must be over {least_m} m wide and over {PLATE_FLOOR_M} m high")
        return self

    @property
    def half_size_m(self) -> Float[np.ndarray, " 3"]:
        return np.array(self.size_m) / 2

    @property
    def T_world_thing(self) -> Float[np.ndarray, "4 4"]:
        return pose(about_z(self.yaw_rad), np.array(self.position_m))

    @property
    def wall(self) -> Wall:
        return WALLS[self.shape]

    @property
    def is_long(self) -> bool:
        """Along its own x."""
        return self.size_m[0] > 3 * self.size_m[1]

    @property
    def is_oblong(self) -> bool:
        """Whether its outline on the table reaches the corners of its box."""
        return self.shape in ("block", "brick", "ell", "roll", "carton")

    def half_extent_m(self, T_world_thing: np.ndarray, direction: np.ndarray) -> float:
        along, half = direction @ T_world_thing[:3, :3], self.half_size_m
        if self.shape == "roll":
            return float(abs(along[0]) * half[0] + np.hypot(*along[1:]) * half[2])
        if self.shape == "hexagon":
            return max(float(np.abs(along @ s.T_thing_solid[:3, :3]) @ s.half_size_m) for s in self.solids())
        if self.is_oblong:
            return float(np.abs(along) @ half)
        return float(half[0] if self.shape == "ball" else np.hypot(*along[:2]) * half[0] + abs(along[2]) * half[2])

    def solids(self) -> list[Solid]:
        (x, y, z), half = self.half_size_m, self.half_size_m
        match self.shape:
            case "plate" | "bowl" | "cup":
                return self._vessel()
            case "hexagon":
                # Each box is a hair lower than the last, or their tops would flicker through each other.
                halves = [np.array([x / 2, x * np.sqrt(3) / 2, z - 2e-5 * n]) for n in range(3)]
                return [Solid("box", h, pose(about_z(n * np.pi / 3), np.zeros(3))) for n, h in enumerate(halves)]
            case "ell":
                leg, rest = ELL_SHARE, 1 - ELL_SHARE
                return [
                    _box(half * (1, leg, 1), (0, -rest * y, 0)),
                    _box(half * (leg, rest, 1), (-rest * x, leg * y, 0)),
                ]
            case "roll":
                return [Solid("cylinder", np.array([z, z, x]), pose(np.roll(np.eye(3), 1, axis=0), np.zeros(3)))]
            case "carton":
                third = half * (1 / 3, 1, 1)
                return [_box(third, (side * 2 * x / 3, 0, 0), None if side else LABEL_RGB) for side in (-1, 0, 1)]
        shape: Any = {"block": "box", "brick": "box", "ball": "sphere"}.get(self.shape, "cylinder")
        return [Solid(shape, half, np.eye(4))]

    def _vessel(self) -> list[Solid]:
        (radius, _, half_height), (thickness, flare, pieces) = self.half_size_m, self.wall
        floor = pose(np.eye(3), np.array([0, 0, PLATE_FLOOR_M / 2 - half_height]))
        step, half_wall = 2 * np.pi / pieces, half_height - PLATE_FLOOR_M / 2
        piece = np.array([thickness / 2, radius * np.sin(step / 2), half_wall / np.cos(flare)])
        inset = half_wall * np.tan(flare)
        middle = np.array([radius * np.cos(step / 2) - thickness / 2 - inset, 0, PLATE_FLOOR_M / 2])
        tilt = np.array([[np.cos(flare), 0, np.sin(flare)], [0, 1, 0], [-np.sin(flare), 0, np.cos(flare)]])
        turns = [about_z(index * step) for index in range(pieces)]
        return [
            Solid("cylinder", np.array([radius - 2 * inset, radius - 2 * inset, PLATE_FLOOR_M / 2]), floor),
            *(Solid("box", piece, pose(turn @ tilt, turn @ middle)) for turn in turns),
        ]


def _box(half_size_m: np.ndarray, middle_m: tuple[float, float, float], rgb: Rgb | None = None) -> Solid:
    return Solid("box", half_size_m, pose(np.eye(3), np.array(middle_m)), rgb)


class Light(Section):
    direction: Vector
    """The way that the light travels."""
    strength: Share


class Look(Section):
    table_texture: int = Field(ge=0, lt=TABLE_TEXTURES)
    table_rgb: Rgb
    floor_rgb: Rgb
    wall_rgb: Rgb
    ambient: Share
    lights: tuple[Light, ...] = Field(min_length=1, max_length=MAX_LIGHTS)
    shadows: bool = False


class Layout(Section):
    format: Literal[1] = 1
    task: str
    gripper: str | None = None
    """The gripper within whose reach the things stand."""
    things: tuple[Thing, ...] = Field(max_length=MAX_THINGS)
    look: Look

    @model_validator(mode="after")
    def _names_differ(self) -> "Layout":
        if len({thing.name for thing in self.things}) < len(self.things):
            raise ValueError("two things have the same name")
        return self

    @property
    def bodies(self) -> tuple[Thing, ...]:
        """The things that can move, in the order of an episode's tracks."""
        return tuple(thing for thing in self.things if thing.shape != "mark")

    def thing(self, name: str) -> Thing:
        things = {thing.name: thing for thing in self.things}
        if name not in things:
            raise InputError(f"The task needs a thing named '{name}', but the layout has: {', '.join(things)}.")
        return things[name]

    def coloured(self, colour: str) -> list[Thing]:
        return [thing for thing in self.things if thing.name.partition("_")[0] == colour]


def read_layout(start: Start) -> Layout:
    if start.layout is None:
        raise InputError(
            f"Start '{start.name}' has no twin.json, so the twin cannot build its scene. "
            "Use a bundled start or one from `physeval collect`; photographs run only in the imagined world."
        )
    try:
        return Layout.model_validate(start.layout)
    except ValidationError as error:
        raise InputError(f"The twin.json of start '{start.name}': {faults(error)}.") from error


def about_z(angle_rad: float) -> Float[np.ndarray, "3 3"]:
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

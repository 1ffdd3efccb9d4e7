"""What the user says in place of a recording's metadata, or of the profile's wire."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from physeval_model.errors import InputError
from physeval_model.robot.conventions import ANGLES, LENGTHS
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import Convention
from physeval_model.table_files import read_number

EVERY = ""
"""The key of a value that was given with no name."""
SKIPPED, NO_ACTION = "-", "none"
SIZES = ANGLES | LENGTHS
MOST_DELAY_S, RATES_HZ = 60, (1, 1000)


@dataclass(frozen=True)
class Overrides:
    joints: tuple[str, ...] = ()
    """The robot's joint that each number really is."""
    units: Mapping[str, str] = field(default_factory=dict)
    rate_hz: float | None = None
    state: tuple[str, ...] = ()
    action: tuple[str, ...] = ()
    cameras: Mapping[str, str] = field(default_factory=dict)
    delays_s: Mapping[str, float] = field(default_factory=dict)
    bgr: bool = False
    check: bool = True

    def delay_s(self, camera: str) -> float:
        return self.delays_s.get(camera, self.delays_s.get(EVERY, 0.0))

    def applied(self, robot: Robot) -> Robot:
        """The robot with these units. Refuses what does not fit it."""
        robot.joint_indices([name for name in self.joints if name != SKIPPED], "--joints")
        robot.joint_indices([name for name in self.units if name != EVERY], "--units")
        cameras = list(robot.profile.cameras)
        for option, names in (("--camera", self.cameras), ("--delay", self.delays_s.keys() - {EVERY})):
            if unknown := [name for name in names if name not in cameras]:
                raise InputError(f"{option} needs NAME=… with one of {', '.join(cameras)}, not '{unknown[0]}'.")
        if len(set(self.cameras.values())) < len(self.cameras):
            raise InputError("--camera gives two cameras the same pictures.")
        if self.rate_hz is not None and not RATES_HZ[0] <= self.rate_hz <= RATES_HZ[1]:
            raise InputError(f"--rate is {self.rate_hz:g}, and must be {RATES_HZ[0]} to {RATES_HZ[1]} rows a second.")
        return with_units(robot, self.units)


def listed(values: Sequence[str] | None) -> tuple[str, ...]:
    """Of an option that may be repeated, or hold commas."""
    return tuple(part.strip() for value in values or () for part in value.split(",") if part.strip())


def named(values: Sequence[str] | None, option: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name, _, value in (part.rpartition("=") for part in listed(values)):
        if name.strip() in pairs:
            raise InputError(f"{option} is given twice{f' for {name}' if name else ' with no name'}.")
        pairs[name.strip()] = value.strip()
    return pairs


def delays(values: Sequence[str] | None) -> dict[str, float]:
    seconds = {}
    for name, text in named(values, "--delay").items():
        if (value := read_number(text.removesuffix("s"))) is None or abs(value) > MOST_DELAY_S:
            raise InputError(f"--delay is '{text}', and needs seconds within ±{MOST_DELAY_S}, such as 0.25.")
        seconds[name] = value
    return seconds


def with_units(robot: Robot, units: Mapping[str, str]) -> Robot:
    """A unit with no name is that of every hinged joint. One that begins with a minus counts the other way."""
    every = {name: units[EVERY] for name in np.array(robot.joint_names)[hinged(robot)]} if EVERY in units else {}
    conventions = dict(robot.profile.wire.conventions)
    for name, unit in (every | {name: unit for name, unit in units.items() if name != EVERY}).items():
        choices = [*(ANGLES if hinged(robot)[robot.joint_names.index(name)] else LENGTHS), "fraction"]
        if unit.removeprefix("-") not in choices:
            raise InputError(f"--units gives '{unit}' for {name}. Its units: {', '.join(choices)}.")
        conventions[str(name)] = _in_unit(conventions.get(name, Convention()), unit)
    changed, wire = copy.copy(robot), robot.profile.wire.model_copy(update={"conventions": conventions})
    changed.profile = robot.profile.model_copy(update={"wire": wire})
    return changed


def hinged(robot: Robot) -> np.ndarray:
    joints, grippers = robot.urdf.joint_map, robot.profile.grippers
    return np.array([name not in grippers and joints[name].joint_type != "prismatic" for name in robot.joint_names])


def _in_unit(given: Convention, unit: str) -> Convention:
    """The profile's sign and zero are kept, since they describe the same driver."""
    sign, unit = -1 if unit.startswith("-") else 1, unit.removeprefix("-")
    if unit == "fraction" or given.unit == "fraction":
        given = Convention()
    offset = float(sign < 0) if unit == "fraction" else sign * given.offset * SIZES[unit] / SIZES[given.unit or "m"]
    return given.model_copy(update={"unit": unit, "sign": sign * given.sign, "offset": offset})

"""A dataset's rows of numbers, as the robot's joints at the profile's rate."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.importing.overrides import SKIPPED, Overrides
from physeval_model.importing.reading import MOST_SECONDS, Ledger
from physeval_model.robot.conventions import joint_map
from physeval_model.robot.robot import Robot

SAME_S = 1e-3


class Columns(NamedTuple):
    source: str
    values: Float[np.ndarray, "row column"]
    names: list[str]
    """As the metadata has them, if it does."""


def joined(keys: Sequence[str], read: Callable[[str], np.ndarray], names: Mapping[str, list[str]]) -> Columns | None:
    """Side by side. A column's width is its data's, whatever shape the metadata declares."""
    if not keys:
        return None
    parts = [values.reshape(len(values), -1) for values in map(read, keys)]
    source = " and ".join(f"{key} ({part.shape[1]})" for key, part in zip(keys, parts, strict=True))
    return Columns(source, np.hstack(parts).astype(float), [name for key in keys for name in names.get(key, ())])


def to_robot(
    robot: Robot, stamps_s: np.ndarray, state: Columns, action: Columns | None, overrides: Overrides, ledger: Ledger
) -> tuple[Float[np.ndarray, "moment joint"], Float[np.ndarray, "step joint"], tuple[str, ...]]:
    """The joints, the commands, and the joint of each column. A row's action leads to the next row."""
    if not stamps_s[-1] <= MOST_SECONDS:
        raise InputError(f"It lasts {stamps_s[-1]:,.0f} s, and the limit is {MOST_SECONDS:,} s.")
    moments_s = robot.period_s * np.arange(int((stamps_s[-1] + SAME_S) / robot.period_s) + 1)
    order = _order(robot, state, overrides, ledger)
    used, at_s, values = _converted(robot, stamps_s, state, order, ledger)
    joints = np.tile(robot.home, (len(moments_s), 1))
    joints[:, used] = np.column_stack([np.interp(moments_s, at_s, column) for column in values.T])
    if absent := [name for index, name in enumerate(robot.joint_names) if index not in used]:
        ledger.note(f"No state is recorded for {', '.join(absent)}: they stay at the profile's home.")
    commands = np.full_like(joints[1:], np.nan)
    if action is not None:
        follows_state = not action.names and action.values.shape[1] == len(order)
        action_order = order if follows_state else _order(robot, action, overrides, ledger)
        used, at_s, values = _converted(robot, stamps_s, action, action_order, ledger)
        # The action that holds at the middle of each step.
        rows = np.searchsorted(at_s, moments_s[:-1] + robot.period_s / 2 - SAME_S) - 1
        commands[:, used] = values[np.maximum(rows, 0)]
    return joints, commands, order


def _order(robot: Robot, columns: Columns, overrides: Overrides, ledger: Ledger) -> tuple[str, ...]:
    width, wired = columns.values.shape[1], [entry.joints or {} for entry in robot.profile.wire.states.values()]
    if len(overrides.joints) == width:
        return overrides.joints
    if not overrides.joints and len(columns.names) == width:
        known = {name: joint for joints in wired for name, joint in joints.items()} | {n: n for n in robot.joint_names}
        order = tuple(known.get(name.removesuffix(".pos"), SKIPPED) for name in columns.names)
        if sorted(name for name in order if name != SKIPPED) == sorted(robot.joint_names):
            return order
    if overrides.joints or width != len(robot.joint_names):
        have = (
            f"--joints names {len(overrides.joints)}" if overrides.joints else f"the robot has {len(robot.joint_names)}"
        )
        raise InputError(
            f"A row of {columns.source} has {width} numbers, and {have} joints. Give the joint of each number with "
            f"--joints, out of {','.join(robot.joint_names)} and {SKIPPED} for one to skip; or choose other columns "
            "with --state and --action."
        )
    order = tuple(joint for joints in wired for joint in joints.values())
    order = order if sorted(order) == sorted(robot.joint_names) else robot.joint_names
    theirs = f"Its names ({', '.join(columns.names)}) are not the robot's" if columns.names else "It has no names"
    ledger.note(f"{columns.source} is read in the order {','.join(order)}. {theirs}; --joints gives another order.")
    return order


def _converted(
    robot: Robot, stamps_s: np.ndarray, columns: Columns, order: tuple[str, ...], ledger: Ledger
) -> tuple[list[int], np.ndarray, np.ndarray]:
    kept = [index for index, name in enumerate(order) if name != SKIPPED]
    if len(columns.values) != len(stamps_s):
        raise InputError(f"{columns.source} has {len(columns.values)} rows, and the state has {len(stamps_s)}.")
    if not kept or not (finite := np.isfinite(columns.values[:, kept]).all(axis=1)).any():
        raise InputError(f"No row of {columns.source} gives a finite number for every joint.")
    ledger.drop(f"rows of {columns.source}", "not finite", int((~finite).sum()))
    used, values = joint_map(robot).select([order[i] for i in kept]).to_robot(columns.values[finite][:, kept])
    return used, stamps_s[finite], values

"""From the network's latents to the next reference, and to the steps on the way there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from physeval_model.codecs.codec import Latent
from physeval_model.codecs.motion import latent as lt
from physeval_model.codecs.motion.encoding import Encoded, into_frames
from physeval_model.codecs.motion.patches import hand_shapes
from physeval_model.codecs.motion.state import Attempt, State
from physeval_model.geometry.poses import difference, displace, invert
from physeval_model.robot.robot import Robot


class Decision(NamedTuple):
    """How one stride turned out."""

    joints: Float[np.ndarray, "batch joint"]
    unhindered: Bool[np.ndarray, "batch joint"]
    """The joints that followed their servo all the way."""
    carriers: Int[np.ndarray, "batch part"]
    """The gripper that takes each part along, or −1."""
    own_motions: Float[np.ndarray, "batch part 6"]
    """Each part's motion besides that."""


def unhindered(state: State, attempt: Attempt) -> Decision:
    """Every joint follows its servo and no part moves: the outcome for all that no crop shows."""
    joints = attempt.servo_path[:, -1].copy()
    return Decision(
        joints, state.joints == state.servo, np.full(state.shapes.shape, -1), np.zeros_like(state.part_motions)
    )


def decide(robot: Robot, state: State, attempt: Attempt, encoded: Encoded, prediction: Latent) -> Decision:
    decision, hands, crops = unhindered(state, attempt), hand_shapes(robot), encoded.crops
    bodies, back = lt.pooled(prediction).double().numpy(), encoded.frames.swapaxes(1, 2)

    deflections = into_frames(back, bodies[:, :1, lt.DEFLECTION] * lt.ARM_UNIT)[:, 0]
    for index, gripper in enumerate(robot.grippers):
        own = crops.leads & (crops.hands == index)
        rows, hand = crops.rows[own], bodies[own, 0]
        gate = hand[:, lt.ARM_GATE].argmax(axis=1)
        arm = np.where((gate == lt.FREE)[:, None], decision.joints[rows], state.joints[rows])
        if (off := gate == lt.DEFLECTED).any():
            tool = attempt.Ts_world_tool[rows[off], index, :3, 3]
            J = robot.kinematics.jacobian(attempt.Ts_world_link[rows[off]], gripper.palm, tool) / lt.ARM_UNIT[:, None]
            wanted = (deflections[own][off] / lt.ARM_UNIT)[..., None]
            step = J.swapaxes(1, 2) @ np.linalg.solve(J @ J.swapaxes(1, 2) + np.eye(6), wanted)
            arm[off] = attempt.joints[rows[off]] + step[..., 0]
        decision.joints[rows] = np.where(hands.arms[index], arm, decision.joints[rows])

        at = rows, gripper.joint
        openings = (
            decision.joints[at],
            state.joints[at],
            attempt.joints[at] + hand[:, lt.SHORTFALL][:, 0] * lt.FINGER_UNIT,
        )
        decision.joints[at] = np.choose(hand[:, lt.FINGER_GATE].argmax(axis=1), openings)
    decision.unhindered[decision.joints != attempt.servo_path[:, -1]] = False
    hindered = ~decision.unhindered
    decision.joints[hindered] = np.clip(decision.joints, robot.lower, robot.upper)[hindered]

    gate = bodies[:, 1:, lt.PART_GATE].argmax(axis=-1)
    own_motions = sum(
        (gate == g)[..., None] * bodies[:, 1:, amount] for g, amount in ((lt.SLIDING, lt.SLIP), (lt.LOOSE, lt.DRIFT))
    )
    carriers = np.select(
        [(gate == lt.HELD) | (gate == lt.SLIDING), gate == lt.HELD_BY_OTHER],
        [crops.hands[:, None], crops.other_hands[:, None]],
        -1,
    )
    crop, slot = np.nonzero(crops.decides)
    shown = crops.rows[crop], crops.parts[crop, slot]
    decision.carriers[shown] = carriers[crop, slot]
    motions, Ts_part_pivot = (
        into_frames(back, own_motions * lt.PART_UNIT)[crop, slot],
        encoded.Ts_part_pivot[crop, slot],
    )
    if (off_middle := Ts_part_pivot[:, :3, 3].any(axis=1) & motions.any(axis=1)).any():
        T, T_part_pivot = state.Ts_world_part[shown][off_middle], Ts_part_pivot[off_middle]
        motions[off_middle] = difference(displace(T @ T_part_pivot, motions[off_middle]) @ invert(T_part_pivot), T)
    decision.own_motions[shown] = motions
    return decision


class Poses(NamedTuple):
    joints: Float[np.ndarray, "batch joint"]
    Ts_world_link: Float[np.ndarray, "batch link 4 4"]
    Ts_world_part: Float[np.ndarray, "batch part 4 4"]


def part_way(robot: Robot, state: State, attempt: Attempt, decision: Decision, steps: Sequence[int]) -> list[Poses]:
    """After each of these steps of the stride, the first being 0."""
    shares = (np.array(steps) + 1) / attempt.servo_path.shape[1]
    between = decision.joints + (1 - shares[:, None, None]) * (state.joints - decision.joints)
    joints = np.where(decision.unhindered, attempt.servo_path[:, steps].swapaxes(0, 1), between)
    # In one call, which costs about the same for any number of poses.
    each = zip(shares, joints, robot.link_poses(joints), strict=True)
    return [Poses(q, Ts, _parts_at(robot, state, attempt, decision, share, Ts)) for share, q, Ts in each]


def _parts_at(
    robot: Robot, state: State, attempt: Attempt, decision: Decision, share: float, Ts_world_link: np.ndarray
) -> Float[np.ndarray, "batch part 4 4"]:
    Ts_world_part = state.Ts_world_part.copy()
    if (loose := decision.own_motions.any(axis=-1)).any():
        Ts_world_part[loose] = displace(Ts_world_part[loose], share * decision.own_motions[loose])
    if (held := decision.carriers >= 0).any():
        at = np.nonzero(held)[0], decision.carriers[held]
        tools, before = robot.tool_poses(Ts_world_link)[at], attempt.Ts_world_tool_now[at]
        # A hand that has not moved leaves its part exactly as it was, rounding included.
        moving = (tools != before).any(axis=(1, 2), keepdims=True)
        Ts_world_part[held] = np.where(moving, tools @ invert(before) @ Ts_world_part[held], Ts_world_part[held])
    return Ts_world_part


def next_state(robot: Robot, state: State, attempt: Attempt, decision: Decision, last: Poses | None = None) -> State:
    """`last` is the stride's last step, if that is at hand."""
    last = last or part_way(robot, state, attempt, decision, [attempt.servo_path.shape[1] - 1])[0]
    joints, Ts_world_link, Ts_world_part = last
    hand_motions = difference(robot.tool_poses(Ts_world_link), attempt.Ts_world_tool_now)
    opened = (joints - state.joints)[:, hand_shapes(robot).openings, None]
    moved = (Ts_world_part != state.Ts_world_part).any(axis=(2, 3))
    return state._replace(
        joints=joints,
        servo=attempt.servo_path[:, -1].copy(),
        Ts_world_link=Ts_world_link,
        hand_motions=np.concatenate([hand_motions, opened], axis=-1),
        Ts_world_part=Ts_world_part,
        part_motions=difference(Ts_world_part, state.Ts_world_part),
        rested=np.where(moved, 0, state.rested + 1),
    )

"""What the rules know of one episode: where each body is, what it lies on, and which hand holds it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.controls.hands import hand_fields
from physeval_model.evaluation.rules.thresholds import Thresholds
from physeval_model.evaluation.rules.touches import POINTS, TABLE, Bodies, outline
from physeval_model.geometry.fields import join_fields
from physeval_model.geometry.poses import invert
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import Scene

UP = np.array([0.0, 0.0, 1.0])
LEVEL = 1 - UP
OPENINGS = 512
ON_TABLE_M = 0.0015


@dataclass(eq=False)
class Hand:
    links: list[int]
    """As bodies."""
    Ts_tool_link: Float[np.ndarray, "opening link 4 4"]
    """From shut to wide open."""
    base: Float[np.ndarray, " 3"]
    """Where its arm stands."""
    widest_m: float
    opening_m: float
    T_world_tool: Float[np.ndarray, "4 4"]
    T_world_free: Float[np.ndarray, "4 4"]
    """Where the tool would be with nothing in the way."""
    load: int | None = None
    T_tool_load: Float[np.ndarray, "4 4"] = field(default_factory=lambda: np.eye(4))
    bite_m: float = 0.0
    """How far the fingers reach below the top of the load."""
    droop_rad: float = 0.0


class Tabletop:
    """Its bodies are the scene's parts, then the hands' links."""

    def __init__(self, scene: Scene, thresholds: Thresholds) -> None:
        robot, found, self.thresholds = scene.robot, hand_fields(scene.robot), thresholds
        self.parts = range(len(scene.parts))
        link_points, Ts_tool_link = _hand_geometry(robot)
        points = np.reshape([*(outline([part.mesh]) for part in scene.parts), *link_points], (-1, POINTS, 3))
        is_ball = np.array([part.is_ball for part in scene.parts] + [False] * len(link_points), bool)
        self.bodies = Bodies(join_fields([scene.fields, found.fields]), points, is_ball, scene.plane)
        self.Ts = self.bodies.Ts_world_body
        self.Ts[self.parts] = scene.Ts_world_part
        self.roles = np.concatenate([np.full(len(self.parts), -1), found.roles])
        self.props: dict[int, set[int]] = {part: set() for part in self.parts}
        """All that each part lies or leans on."""
        self.under: dict[int, int] = {}
        """For a part that lies on one other part alone, that part."""
        self.loose: dict[int, int] = {}
        """The parts that may fall, and the steps that each has taken since it was last disturbed."""

        self.hands: list[Hand] = []
        Ts_world_link = robot.link_poses(scene.joints)
        for index, (gripper, tool) in enumerate(zip(robot.grippers, robot.tool_poses(Ts_world_link), strict=True)):
            own, joint = np.flatnonzero(found.grippers == index), gripper.joint
            links, moves = (len(self.parts) + own).tolist(), robot.kinematics.moves
            base = Ts_world_link[moves[moves[:, gripper.palm].argmax()].argmax(), :3, 3]
            hand = Hand(links, Ts_tool_link[:, own], base, robot.upper[joint], scene.joints[joint], tool, tool.copy())
            self.hands.append(hand)
            self.place(hand)
        solids = [part for part in self.parts if not is_ball[part]]
        for ball in np.flatnonzero(is_ball).tolist():
            near = self.bodies.touches([ball], solids, 2 * self.bodies.radii[ball])
            if len(near.gaps) and not self.bodies.are_near([ball], [TABLE], ON_TABLE_M):
                self.under[ball] = int(near.others[near.gaps.argmin()])

    def holders(self, part: int) -> list[Hand]:
        return [hand for hand in self.hands if hand.load == part]

    def pile(self, part: int, without: Collection[int] = ()) -> list[int]:
        """The part, and all that rides on it."""
        riders = [rider for rider, under in self.under.items() if under == part and rider not in without]
        return [part, *(each for rider in riders for each in self.pile(rider, without))]

    def besides(self, parts: Collection[int]) -> list[int]:
        return [part for part in self.parts if part not in parts]

    def move(self, part: int, motion: Float[np.ndarray, "4 4"], without: Collection[int] = ()) -> None:
        pile = self.pile(part, without)
        self.Ts[pile] = motion @ self.Ts[pile]
        self.disturb(pile)

    def disturb(self, bodies: Collection[int]) -> None:
        """Let go of what lies or leans on these."""
        for part, props in self.props.items():
            if not props.isdisjoint(bodies):
                self.loose.setdefault(part, 0)

    def place(self, hand: Hand) -> None:
        row = round(min(max(hand.opening_m / hand.widest_m, 0), 1) * (OPENINGS - 1))
        self.Ts[hand.links] = hand.T_world_tool @ hand.Ts_tool_link[row]


def shifted(shift: np.ndarray) -> Float[np.ndarray, "4 4"]:
    motion = np.eye(4)
    motion[:3, 3] = shift
    return motion


def turned(rotation_vector: np.ndarray, pivot: np.ndarray) -> Float[np.ndarray, "4 4"]:
    motion = np.eye(4)
    motion[:3, :3] = cv2.Rodrigues(rotation_vector)[0]
    motion[:3, 3] = pivot - motion[:3, :3] @ pivot
    return motion


def leftwards(way: np.ndarray) -> Float[np.ndarray, " 3"]:
    """Also the axis about which a thing tips that way."""
    return np.array([-way[1], way[0], 0.0])


def length(vector: np.ndarray) -> float:
    return float(vector @ vector) ** 0.5


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (length(vector) + 1e-30)


@cache
def _hand_geometry(robot: Robot) -> tuple[list[np.ndarray], Float[np.ndarray, "opening link 4 4"]]:
    found, joints = hand_fields(robot), np.tile(robot.home, (OPENINGS, 1))
    for gripper in robot.grippers:
        joints[:, gripper.joint] = np.linspace(0, robot.upper[gripper.joint], OPENINGS)
    Ts_world_link = robot.link_poses(joints)
    Ts_tool_link = invert(robot.tool_poses(Ts_world_link))[:, found.grippers] @ Ts_world_link[:, found.links]
    return [outline(robot.meshes[link]) for link in found.links], Ts_tool_link

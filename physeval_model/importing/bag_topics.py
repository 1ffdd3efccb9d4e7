"""Which of a bag's topics the profile's wire means."""

from collections.abc import Sequence

import numpy as np

from physeval_model.errors import InputError
from physeval_model.importing.overrides import NO_ACTION, Overrides
from physeval_model.importing.reading import Ledger
from physeval_model.recordings.bags import IMAGE_TYPES, JOINT_TYPES, BagReader, absolute
from physeval_model.robot.command_messages import CommandForm, action_form, topic_form
from physeval_model.robot.conventions import JointMap
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import CommandTopic, StateTopic
from physeval_model.robot.wire_topics import JOINT_TARGETS, camera_topics

NOTES = "episode_notes"


class BagTopics:
    """Each is under its name in the bag."""

    def __init__(self, bag: BagReader, robot: Robot, overrides: Overrides, ledger: Ledger) -> None:
        self._kinds = {topic: kind.rpartition("/")[2] for topic, (kind, _) in bag.topics.items()}
        self._robot, wire = robot, robot.profile.wire
        entries = {absolute(name): entry for name, entry in wire.states.items()}
        self.states = {
            self._needed(name, ["JointState"], "wire.states, or --state"): entries.get(absolute(name), StateTopic())
            for name in overrides.state or wire.states
        }
        self.notes = self._found([NOTES], ["String"])
        is_ours = self.notes or self._found(["robot_description"], ["String"])
        self.targets = self._found([JOINT_TARGETS], ["JointState"]) if is_ours and not overrides.action else None
        """What PhysEval's own node made of the commands. It is stamped with the moment that it leads to."""
        if self.targets and any(self._found([name], JOINT_TYPES) == self.targets for name in wire.commands):
            self.targets = None
        if self.targets and not self.notes:
            ledger.note(f"{self.targets} is taken for PhysEval's own commands. If it is not, give --action.")
        self.commands = {} if overrides.action == (NO_ACTION,) else self._commands(overrides.action)
        self.colours: dict[str, str] = {}
        self.depths: dict[str, str] = {}
        for camera in robot.profile.cameras:
            self._add_camera(camera, overrides.cameras.get(camera), ledger)
        used = {*self.states, *self.commands, *self.colours.values(), *self.depths.values()}
        spare = [t for t, kind in self._kinds.items() if kind in (*IMAGE_TYPES, *JOINT_TYPES) and t not in used]
        if spare and not self.targets:
            ledger.note(f"The profile's wire has no use for {', '.join(spare)}.")

    def _commands(self, given: Sequence[str]) -> dict[str, CommandForm]:
        robot, wire = self._robot, self._robot.profile.wire
        if self.targets:
            ones = np.ones(len(robot.joint_names))
            in_urdf_units = JointMap(robot.joint_names, np.arange(len(ones)), ones, 0 * ones)
            return {self.targets: CommandForm("JointState", in_urdf_units, ordered=False)}
        forms = {name: topic_form(robot, name, entry) for name, entry in wire.commands.items()}
        forms |= {f"{name}/goal": action_form(robot, name, entry) for name, entry in wire.actions.items()}
        found = {topic: form for name, form in forms.items() if (topic := self._found([name], JOINT_TYPES))}
        chosen = [self._needed(name, JOINT_TYPES, "--action") for name in given] or found
        plain = {topic: CommandTopic.model_validate({"type": self._kinds[topic]}) for topic in chosen}
        return {topic: found.get(topic) or topic_form(robot, topic, plain[topic]) for topic in chosen}

    def _add_camera(self, camera: str, given: str | None, ledger: Ledger) -> None:
        """`given` is another of the profile's cameras, whose topics are taken, or a colour topic."""
        wire, cameras = self._robot.profile.wire, self._robot.profile.cameras
        topics = camera_topics(wire, given if given in cameras else camera)
        if given and given not in cameras:
            colour = self._found([f"{given}/compressed"], IMAGE_TYPES) or self._needed(given, IMAGE_TYPES, "--camera")
            owners = (camera_topics(wire, name) for name in cameras)
            depths = next((t.depths for t in owners if colour in (self._found([c], IMAGE_TYPES) for c in t.colors)), ())
        elif found := self._found(topics.colors, IMAGE_TYPES):
            colour, depths = found, topics.depths
        else:
            ledger.note(f"No pictures are found for {camera}: the bag has no {absolute(topics.color)}.")
            return
        self.colours[camera] = colour
        if depth := self._found(depths, IMAGE_TYPES):
            self.depths[camera] = depth
        else:
            ledger.note(f"Camera {camera} is colour only: the bag has no depth for it where the profile's wire says.")

    def _found(self, names: Sequence[str], kinds: Sequence[str]) -> str | None:
        """A name with no leading slash may be in a namespace, if only one has it."""
        topics = [topic for topic, kind in self._kinds.items() if kind in kinds]
        for name in names:
            if absolute(name) in topics:
                return absolute(name)
            if len(inner := [topic for topic in topics if topic.endswith(f"/{name}")]) == 1:
                return inner[0]
        return None

    def _needed(self, name: str, kinds: Sequence[str], setting: str) -> str:
        if topic := self._found([name], kinds):
            return topic
        others = [topic for topic, kind in self._kinds.items() if kind in kinds]
        raise InputError(
            f"It has no {' or '.join(kinds)} on {absolute(name)} ({setting}). "
            f"Such topics in it: {', '.join(others) or 'none'}."
        )

"""A policy that finds things by their colour, corrects itself from the wrist, and does what the goal asks."""

from collections.abc import Callable, Generator
from typing import Literal, TypeAlias, get_args

from physeval_model.errors import InputError
from physeval_model.policies.playback import Playback
from physeval_model.policies.policy import Policy
from physeval_model.policies.settings import Settings
from physeval_model.policies.skills import carrying, holding, pouring, pushing, skill_for
from physeval_model.policies.skills.performer import Performer
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Held, Task, read_task
from physeval_model.world import Chunk, Observation

__all__ = ["LEVELS", "Level", "PerceiveAndPlan", "Settings", "at_level"]

Level: TypeAlias = Literal["coarse", "medium", "fine"]

LEVELS: tuple[Level, ...] = get_args(Level)
SPREADS_MM: dict[Callable, tuple[float, float, float]] = {
    carrying.place: (20, 12.5, 7.5),
    carrying.drop: (21, 13, 7.5),
    pouring.pour: (31, 19.5, 9.5),
    pushing.push: (25, 15.5, 10),
    pushing.topple: (52, 31, 17),
    holding.hand_over: (24.5, 16.5, 9.5),
    holding.lift: (32, 20.5, 11),
}
"""For each level. They are set so that about 30%, 65% and 95% of episodes succeed in the twin."""


class PerceiveAndPlan(Policy):
    """It knows the robot and the task's goal, and sees only images and joints. `say` hears what it does, and why."""

    def __init__(
        self, robot: Robot, task: str | Task, settings: Settings | None = None, say: Callable[[str], None] | None = None
    ) -> None:
        self._robot, self._goal = robot, read_task(task).goal
        self._settings, self._say = settings or Settings(), say or (lambda _: None)
        self._skill = skill_for(self._goal)
        heads = [name for name, mounted in robot.cameras.items() if mounted.fixed]
        if not heads or not robot.grippers:
            raise InputError(
                f"The policy needs a gripper and a camera that no joint moves; {robot.profile_path} has no "
                f"{'gripper' if heads else 'such camera'}."
            )
        if isinstance(self._goal, Held) and not set(self._goal.by) <= set(robot.profile.grippers):
            raise InputError(
                f"The goal is to hold a thing with {' and '.join(self._goal.by)}. "
                f"The grippers of robot '{robot.name}': {', '.join(robot.profile.grippers)}."
            )
        self._head = heads[0]
        self._chunks: Generator[Chunk, Observation, None] | None = None

    def act(self, observation: Observation) -> Chunk | None:
        try:
            if self._chunks is None:
                self._chunks = self._episode(observation)
                return next(self._chunks)
            return self._chunks.send(observation)
        except StopIteration:
            return None

    def _episode(self, observation: Observation) -> Generator[Chunk, Observation, None]:
        playback = Playback(self._robot, observation, self._settings.waits)
        performer = Performer(self._robot, playback, self._settings, self._say)
        things = performer.look(self._head, self._skill.colours)
        if None in things:
            self._say(f"The {self._head} camera sees nothing {self._skill.colours[things.index(None)]}.")
            return
        for moves in self._skill.moves(performer, self._goal, *things):
            yield from playback.play(moves if isinstance(moves, list) else [moves])


def at_level(level: Level, robot: Robot, task: str | Task, seed: int) -> Policy:
    """The policy with random errors of this size, for a world that plays each chunk at once."""
    if level not in LEVELS:
        raise InputError(f"The planner has no level '{level}'. Its levels: {', '.join(LEVELS)}.")
    task = read_task(task)
    spread_m = SPREADS_MM[skill_for(task.goal).moves][LEVELS.index(level)] / 1000
    return PerceiveAndPlan(
        robot, task, Settings(pushes=2, spread_m=spread_m, seed=seed, view_size=(320, 240), waits=False)
    )

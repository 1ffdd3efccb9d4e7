"""The twin behind the `World` interface."""

from collections.abc import Mapping, Sequence

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Goal, read_task
from physeval_model.twin.layout import Layout, read_layout
from physeval_model.twin.renderer import renderer_for
from physeval_model.twin.scenes import check_grippers
from physeval_model.twin.simulation import Moments, Simulation
from physeval_model.twin.truth import Truth, read_truth
from physeval_model.world import Chunk, Observation, Size, Start, View, World


class TwinObservation(Observation):
    def __init__(self, robot: Robot, layout: Layout, moment: Moments) -> None:
        # The twin's arms are springs with no stops, and one that is rammed into the table can fold past a limit.
        self.joints = moment.joints.clip(robot.lower, robot.upper)
        for array in (self.joints, *moment):
            array.setflags(write=False)
        self._robot, self._layout, self._moment = robot, layout, moment
        self.Ts_world_body = moment.Ts_world_body
        """The poses of `layout.bodies`: privileged, like `TwinWorld.truth`."""

    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        chosen = self._robot.select_cameras(cameras, size)
        drawn = renderer_for(self._robot).draw(self._layout, self._moment, chosen)
        return {name: self._robot.cameras[name].distorted(view) for name, view in drawn.items()}


class TwinWorld(World):
    """MuJoCo, standing for hardware. It is deterministic, so seeds change nothing."""

    stride = 1

    def __init__(self, robot: Robot) -> None:
        self.robot, self.joint_names = robot, robot.joint_names
        self._episodes: list[tuple[Simulation, Goal]] = []

    def truth(self) -> list[Truth]:
        """How each episode stands now."""
        if self._waiting is None:
            raise InputError("Call reset() before truth().")
        return [read_truth(simulation, goal) for simulation, goal in self._episodes]

    def _reset(self, starts: Sequence[Start], seeds: Sequence[int]) -> list[Observation]:
        self._episodes = [self._begin(start) for start in starts]
        return [TwinObservation(self.robot, s.layout, s.now()) for s, _ in self._episodes]

    def _begin(self, start: Start) -> tuple[Simulation, Goal]:
        layout = read_layout(start)
        goal = read_task(layout.task).goal
        for colour in goal.colours:
            layout.thing(colour)
        check_grippers(self.robot, layout.task)
        if layout.thing(goal.thing) not in layout.bodies:
            raise InputError(f"In start '{start.name}', the {goal.thing} thing is a mark, which cannot be moved.")
        return Simulation(self.robot, layout, self.robot.joint_array(start.joints, f"Start '{start.name}'")), goal

    def _advance(self, targets: Mapping[int, Chunk]) -> dict[int, list[Observation]]:
        observations: dict[int, list[Observation]] = {}
        for index, chunk in targets.items():
            simulation, _ = self._episodes[index]
            moments = zip(*simulation.run(chunk), strict=True)
            observations[index] = [TwinObservation(self.robot, simulation.layout, Moments(*m)) for m in moments]
        return observations

"""One policy's process, with no PhysEval in it, against the twin, the world model, and that model slowed down."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from physeval_model.imagination.world import ImaginedWorld
from physeval_model.robot.robot import Robot
from physeval_model.twin.world import TwinWorld
from physeval_ros.episodes import Episodes, read_setup
from physeval_ros.options import Options
from physeval_ros.ros_node import ros_node
from physeval_ros.virtual_robot import VirtualRobot
from physeval_ros.wire import Wire

POLICY = Path(__file__).with_name("piper_policy.py")
MAX_STEPS, SETTLING_STEPS = 3000, 10
LEAST_SLOW_S = 0.2
"""So that ten times the model's time is slower than the cameras on any machine."""


class Slowed(ImaginedWorld):
    def _advance(self, targets):
        began_s = time.thread_time()
        observations = super()._advance(targets)
        # Bounded, or a kernel that is compiled would be paid for ten times.
        time.sleep(min(max(9 * (time.thread_time() - began_s), LEAST_SLOW_S), 0.5))
        return observations


@pytest.fixture(scope="module")
def cobot():
    return Robot("cobot_magic")


def play(world, manner, clock, until_invalid=False):
    """The episode's event, and the diagnostics of its time."""
    options, statuses = Options(clock=clock, patience_s=10), []
    with ros_node() as node:
        node.create_subscription(DiagnosticArray, "/diagnostics", lambda array: statuses.append(array.status[0]), 10)
        virtual = VirtualRobot(node, world.robot, Wire(world.robot), options)
        episodes, setup = Episodes(node, world.robot, world, virtual, options), read_setup("place", "", 0)
        with virtual, subprocess.Popen([sys.executable, POLICY, manner]) as policy:
            try:
                episodes.begin(setup, episodes.prepare(setup))
                while policy.poll() is None or (not statuses if until_invalid else virtual.queued_s):
                    virtual.advance(lambda: policy.poll() is not None)
                    assert virtual.steps < MAX_STEPS
                for _ in range(0 if until_invalid else SETTLING_STEPS):
                    virtual.advance(lambda: True)
                event, heard = episodes.review(), len(statuses)
                while until_invalid and len(statuses) < heard + 2:
                    time.sleep(0.05)
            finally:
                policy.kill()
    assert policy.returncode == 0
    return event, statuses[-1]


def test_the_policy_imports_nothing_of_ours():
    assert "import physeval" not in POLICY.read_text()
    assert "from physeval" not in POLICY.read_text()


@pytest.mark.parametrize("kind", [TwinWorld, ImaginedWorld, Slowed])
def test_a_policy_that_blocks_for_images_does_its_task_whatever_the_world_and_its_speed(cobot, kind):
    event, status = play(kind(cobot), "blocking", "lockstep")
    assert (event.judged, event.success, event.valid) == (True, True, True), event
    assert status.level != DiagnosticStatus.ERROR


def test_a_policy_that_streams_at_200_hz_finishes(cobot):
    event, _ = play(ImaginedWorld(cobot), "streaming", "auto")
    # A machine that is busy with other tests may be too slow, and must then say so.
    assert event.success or not event.valid, event


def test_its_episode_is_invalid_when_the_model_is_slow(cobot):
    event, status = play(Slowed(cobot), "streaming", "lockstep", until_invalid=True)
    assert not event.valid
    assert "runs on the wall clock" in event.invalid_reason
    assert event.compressed_s > 0.5
    assert event.stale_share > 0
    values = {pair.key: pair.value for pair in status.values}
    assert (status.level, values["valid"], values["clock"]) == (DiagnosticStatus.ERROR, "false", "lockstep")
    # The event also charges the time since the last command, if the episode's end cut that command short.
    assert 0 < float(values["compressed_s"]) <= round(event.compressed_s, 3)

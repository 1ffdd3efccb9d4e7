"""Any commands on the scheduler, and any use of the clock, on made-up times."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from any_commands import NAMES, TOPICS, commands
from physeval_model.errors import InputError
from physeval_model.robot.command_messages import read_command, topic_form
from physeval_model.robot.scheduler import Scheduler
from physeval_model.robot.wire_profile import CommandTopic
from physeval_ros import clock as clocks
from searches import search

GAPS_S = st.sampled_from([0, 0.001, 1 / 30, 0.3, 100])


@pytest.fixture(scope="module")
def forms(robot):
    return {
        topic: topic_form(
            robot, topic, CommandTopic(type=kind.__name__, joints=NAMES if topic == "positions" else None)
        )
        for topic, kind in TOPICS.items()
    }


@search(40)
@given(st.sampled_from([1, 2, 4]), st.lists(st.tuples(GAPS_S, commands() | st.integers(1, 8)), max_size=8))
def test_targets_keep_within_limits_and_end_where_the_last_good_commands_did(robot, forms, stride, events):
    scheduler, unharmed = Scheduler(robot, stride, robot.home), Scheduler(robot, stride, robot.home)
    wanted, now_s = dict(zip(robot.joint_names, robot.home, strict=True)), 0.0

    def submit(queue, sent):
        queue.submit(read_command(robot, forms[sent.topic], sent.message, lambda ns: max(ns / 1e9 - 1, 0)), now_s)

    def take():
        rows = scheduler.take(now_s)
        assert (rows == unharmed.take(now_s)).all(), "A refused command must leave no trace."
        assert ((rows >= robot.lower - 1e-12) & (rows <= robot.upper + 1e-12)).all()
        return rows

    for gap_s, event in events:
        now_s += gap_s
        if isinstance(event, int):
            for _ in range(event):
                take()
        elif event.fault:
            with pytest.raises(InputError):
                submit(scheduler, event)
        else:
            submit(scheduler, event)
            submit(unharmed, event)
            wanted |= event.last
    while scheduler.queued_s:
        take()
    np.testing.assert_allclose(take()[-1], np.clip([*wanted.values()], robot.lower, robot.upper), atol=1e-12)


@search(40)
@given(
    st.booleans(),
    st.lists(st.tuples(st.sampled_from([-5, 0, 0.01, 0.5]), st.sampled_from(["frame", "reset", "tick", "switch"]))),
)
def test_stamps_rise_and_the_time_never_goes_back_whatever_the_wall_clock_does(lockstep, events):
    wall = SimpleNamespace(ns=10**18, time_ns=lambda: wall.ns, monotonic=lambda: 0.0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clocks, "time", wall)
        clock, stamps, times = clocks.Clock(1 / 30, lockstep), [0], []
        for jump_s, event in events:
            wall.ns += round(jump_s * 1e9)
            if event == "switch":
                clock.switch(not clock.lockstep)
            elif event == "tick":
                stamps.append(clock.stamp_between(0.5))
            else:
                stamps.append(clock.stamp_frame(clock.step + 1 if event == "frame" else 0))
            times.append(clock.now_ns())
            assert times[-1] >= stamps[-1]
    assert stamps == sorted(set(stamps))
    assert times == sorted(times)

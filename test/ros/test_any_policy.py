"""Whose episodes are valid on a slow world. The timekeeper is the node's; the time and the policies are made up."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from physeval_ros import timekeeper
from physeval_ros.options import Options
from physeval_ros.timing import BACKLOG
from searches import search

PERIOD_S = 1 / 30
CLOCKS, SLOWNESS = st.sampled_from(["auto", "lockstep", "wall"]), st.sampled_from([2, 3, 10, 30])


class Policy:
    """It thinks, commands, and takes the next frame from its queue. With no queue, it does not wait for frames."""

    def __init__(self, thinking_s, depth=0, queued=0):
        self.thinking_s, self.depth, self.queued, self.due_s = thinking_s, depth, queued, math.inf

    def begin(self, now_s):
        if self.due_s == math.inf and (self.queued or not self.depth):
            self.queued, self.due_s = max(self.queued - 1, 0), now_s + self.thinking_s


class Run:
    def __init__(self, policy, slowness, clock, frames=40):
        self.policy, self.now_s, self.ever_invalid = policy, 0.0, False
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(timekeeper, "time", self)
            patch.setattr(timekeeper, "POLL_S", 0)
            self.keeper = keeper = timekeeper.Timekeeper(PERIOD_S, 1, Options(clock=clock), lambda _: None)
            # The world runs while a policy loads.
            for _ in range(20):
                keeper.pace.note(1, slowness * PERIOD_S)
            for step in range(frames):
                keeper.choose_clock()
                keeper.stamp_frame(step)
                policy.queued = min(policy.queued + 1, policy.depth)
                keeper.await_policy(lambda: None, lambda: self.pass_time(0.05))
                self.pass_time(slowness * PERIOD_S)
                self.ever_invalid |= not keeper.timing().valid
            self.timing = keeper.timing(final=True)

    def monotonic(self):
        return self.now_s

    def pass_time(self, seconds):
        policy, until_s = self.policy, self.now_s + seconds
        policy.begin(self.now_s)
        while policy.due_s <= until_s:
            self.now_s, policy.due_s = policy.due_s, math.inf
            self.keeper.heard("arm", 1, 0)
            policy.begin(self.now_s)
        self.now_s = until_s


@search(40)
@given(st.floats(0.001, 0.2), st.integers(1, BACKLOG), st.integers(0, BACKLOG), SLOWNESS, CLOCKS)
@example(0.05, BACKLOG, BACKLOG, 10, "auto")
def test_a_policy_that_blocks_for_frames_is_valid_whatever_its_backlog(thinking_s, depth, queued, slowness, clock):
    run = Run(Policy(thinking_s, depth, min(queued, depth)), slowness, clock)
    assert run.timing.valid, run.timing
    assert not run.ever_invalid


@pytest.mark.parametrize("clock", ["auto", "wall"])
def test_it_is_valid_too_if_the_episode_ends_just_as_the_loss_comes_to_matter(clock):
    assert [frames for frames in range(4, 25) if not Run(Policy(0.01, 1), 2, clock, frames).timing.valid] == []


@search(25)
@given(st.floats(0.01, 0.5), SLOWNESS, CLOCKS)
def test_a_policy_on_the_wall_clock_is_invalid_whatever_its_rate(gap_s, slowness, clock):
    assert not Run(Policy(gap_s), slowness, clock).timing.valid

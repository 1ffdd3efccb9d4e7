"""Validity, lockstep's waits and the clock, on made-up times."""

import time

import numpy as np
import pytest

from physeval_ros.answers import Answers
from physeval_ros.clock import Clock
from physeval_ros.options import Options
from physeval_ros.timekeeper import Timekeeper
from physeval_ros.timing import Audit

PERIOD_S = 1 / 30


def play(frames_s, commands_s, length=1, can_hold=True):
    audit = Audit(PERIOD_S, PERIOD_S, can_hold, 0.0)
    events = [(at_s, step) for step, at_s in enumerate(frames_s, 1)] + [(at_s, 0) for at_s in commands_s]
    for at_s, step in sorted(events):
        audit.prompt(at_s, step) if step else audit.command(at_s, "arm", length, 0)
    return audit


def frames(count, slowness):
    return np.arange(1, count + 1) * PERIOD_S * slowness


def test_a_stream_is_valid_while_the_world_keeps_up_and_after_a_hiccup():
    frames_s = frames(300, 1)
    frames_s[100:] += 0.3
    timing = play(frames_s, np.arange(0, 10, 0.005)).timing()
    assert timing.valid
    assert timing.compressed_s == pytest.approx(0.3, abs=0.05)
    assert timing.frame_age_s == pytest.approx(0.3, abs=0.05)


def test_a_stream_on_a_slow_world_is_measured():
    timing = play(frames(15, 10), np.arange(0, 5, 0.005)).timing()
    assert timing.compressed_s == pytest.approx(4.5, abs=0.05)
    assert timing.stale_share == pytest.approx(0.6, abs=0.02)
    assert "compressed" in timing.reason
    assert "stale" in timing.reason


def test_one_long_stall_spoils_even_a_long_episode():
    frames_s = frames(1800, 1)
    frames_s[900:] += 2
    assert "up to 2.0 s old" in play(frames_s, np.arange(0, 60, 0.02)).timing().reason


def test_a_stall_before_the_first_command_costs_nothing():
    assert play(20 + frames(90, 1), np.arange(20.1, 23, 0.005)).timing().valid


def test_a_policy_that_answers_each_slow_frame_is_tried_and_then_trusted():
    frames_s = frames(4, 10)
    audit = play(frames_s, frames_s + 0.2)
    assert audit.needs_trial(2.0)
    audit.acquit(3.0)
    assert not audit.needs_trial(3.0)
    assert audit.timing().valid
    assert not audit.timing(final=True).valid, "It may only have finished."
    audit.prompt(3.3, 5)
    audit.command(3.4, "another client", 1, 0)
    assert not audit.timing(final=True).valid
    audit.command(3.5, "arm", 1, 0)
    assert audit.timing(final=True).valid


def test_a_slow_publisher_on_the_wall_clock_gives_itself_away_when_frames_are_held():
    audit = play(frames(18, 10), [0.0, 6.01], length=120)
    assert audit.needs_trial(6.1)
    assert audit.hold_s > 6.01
    for at_s in (12.0, 18.0):
        audit.command(at_s, "arm", 120, 0)
    assert "runs on the wall clock" in audit.timing().reason


def test_with_no_trial_lost_time_counts():
    frames_s = frames(10, 10)
    assert "was not seen to wait" in play(frames_s, frames_s + 0.01, can_hold=False).timing().reason


def test_a_client_that_resets_by_the_wall_clock_before_its_chunk_has_played():
    assert not play(frames(9, 10), [0.0], length=60).timing(True, reset_s=3.0).valid
    assert play(frames(30, 1), [0.0], length=60).timing(True, reset_s=1.0).valid


def test_a_pause_costs_a_silent_policy_nothing():
    audit = play(frames(3, 1), frames(3, 1) + 0.01, can_hold=False)
    audit.rest(60.0)
    audit.command(60.01, "arm", 1, 0)
    assert audit.timing().valid


def test_lockstep_waits_for_each_regular_sender_when_its_command_has_run_out():
    answers = Answers(PERIOD_S, 2.0)
    answers.heard("left", 0, 1)
    assert not answers.patience_s(1)
    for step in (1, 2):
        answers.heard("left", step, 1)
        answers.heard("right", step, 5)
    assert (answers.patience_s(2), answers.patience_s(3)) == (0, 2)
    answers.give_up(3)
    assert (answers.patience_s(6), answers.patience_s(7)) == (0, 2)
    answers.heard("right", 7, 5)
    answers.heard("left", 7, 1)
    assert (answers.patience_s(7), answers.patience_s(8)) == (0, 1)


def test_the_clock_never_goes_back_even_when_the_wall_clock_does(monkeypatch):
    clock, stamps = Clock(PERIOD_S, lockstep=False), []
    for lockstep, wall_s in ((False, 100), (False, 50), (True, 200), (True, 300), (False, 300)):
        monkeypatch.setattr(time, "time_ns", lambda wall_s=wall_s: wall_s * 10**9)
        clock.switch(lockstep)
        stamps += [clock.stamp_frame(0), clock.stamp_between(0.5)]
    assert (np.diff(stamps) > 0).all()
    assert stamps[6] - stamps[4] == 33_333_333
    assert stamps[8] == 300 * 10**9


def test_a_stamp_is_read_on_the_clock_that_it_came_from(monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 10**18)
    clock = Clock(PERIOD_S, lockstep=True)
    now_ns = clock.stamp_frame(0)
    assert [clock.delay_s(ns) for ns in (0, now_ns + 10**9, 10**18 - 5, 10**18 + 10**9)] == [0, 1, 0, 1]


def test_auto_leaves_the_wall_clock_when_the_world_is_slow_and_returns_at_a_reset():
    warnings = []
    keeper = Timekeeper(PERIOD_S, 1, Options(), warnings.append)

    def is_lockstep(slowness, new_episode=False):
        for _ in range(5):
            keeper.pace.note(1, slowness * PERIOD_S)
        keeper.choose_clock(new_episode)
        return keeper.clock.lockstep

    assert [is_lockstep(0.5), is_lockstep(10), is_lockstep(0.5), is_lockstep(10, True)] == [False, True, True, True]
    assert not is_lockstep(0.5, new_episode=True)
    (warning,) = warnings
    assert "slower than real time" in warning

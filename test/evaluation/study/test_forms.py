from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from physeval_model.errors import InputError
from physeval_model.evaluation.study.forms import as_chunk, begin


class WithAct:
    def __init__(self, seed=None, checkpoint=None, gain=1):
        self.given = seed, checkpoint, gain

    def act(self, observation):
        return observation, *self.given


class Called(WithAct):
    act = None

    def __call__(self, observation):
        return observation, *self.given


def function(observation, seed, checkpoint, gain):
    return observation, seed, checkpoint, gain


def factory(gain, seed, **rest):
    return lambda observation: (observation, seed, rest["checkpoint"], gain)


def answer(named, checkpoint=None, **arguments):
    entrant = SimpleNamespace(checkpoint=checkpoint, arguments=arguments)
    return begin(named, entrant, {"robot": "unasked", "seed": 7})("seen")


@pytest.mark.parametrize("named", [WithAct, Called, function, factory])
def test_each_form_is_given_its_arguments_and_what_it_names(named):
    assert answer(named, Path("a.pt"), gain=2) == ("seen", 7, Path("a.pt"), 2)


def test_an_object_is_reset_for_each_episode():
    policy = WithAct()
    policy.reset = lambda: setattr(policy, "given", ["fresh"])
    assert answer(policy) == ("seen", "fresh")


def test_functions_of_any_signature_are_told_from_factories():
    assert answer(lambda obs=None: obs) == answer(lambda *observations: observations[0]) == "seen"
    assert answer(lambda: str.upper) == answer(lambda gain=2, seed=0: str.upper) == "SEEN"


def test_a_checkpoint_that_an_object_cannot_be_given_is_refused():
    with pytest.raises(InputError, match="takes no checkpoint"):
        answer(WithAct(), Path("a.pt"))


def test_answers_become_chunks(robot):
    held = np.arange(14.0)
    assert np.array_equal(as_chunk(list(held), robot, held), [held])
    assert as_chunk(torch.ones(3, 14, requires_grad=True).bfloat16(), robot, held).shape == (3, 14)
    assert as_chunk([], robot, held).shape == as_chunk({}, robot, held).shape == (0, 14)
    chunk = as_chunk({"left_joint2": [5, 6], "left_joint1": 9}, robot, held)
    assert np.array_equal(chunk, [[9, 5, *held[2:]], [9, 6, *held[2:]]])


@pytest.mark.parametrize(
    ("given", "words"),
    [("left", "not joint targets"), ({"elbow": 1}, "'elbow'"), ([1e300] * 14, "inf for"), (1.0, r"shape \(\)")],
)
def test_bad_answers_are_named(robot, given, words):
    with pytest.raises(InputError, match=words):
        as_chunk(given, robot, np.zeros(14))

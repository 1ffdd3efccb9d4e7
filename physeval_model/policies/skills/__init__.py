"""The perceive-and-plan policy's skill for each kind of goal."""

from collections.abc import Callable
from typing import NamedTuple

from physeval_model.errors import InputError
from physeval_model.policies.skills.carrying import drop, place
from physeval_model.policies.skills.holding import hand_over, lift
from physeval_model.policies.skills.performer import Moves
from physeval_model.policies.skills.pouring import pour
from physeval_model.policies.skills.pushing import push, topple
from physeval_model.tasks import Contained, Goal, Held, Placed, Toppled
from physeval_model.tasks.colours import Colour


class Skill(NamedTuple):
    moves: Callable[..., Moves[None]]
    """It takes the performer, the goal, and what the head camera sees of each colour."""
    colours: list[Colour]


def skill_for(goal: Goal) -> Skill:
    match goal:
        case Placed():
            return Skill(place if goal.relation == "onto" else push, goal.colours)
        case Toppled():
            return Skill(topple, goal.colours)
        case Held():
            return Skill(hand_over if len(goal.by) == 1 else lift, goal.colours)
        case Contained() if goal.out_of:
            return Skill(pour, [goal.out_of, goal.target])
        case Contained() if goal.count == 1:
            return Skill(drop, goal.colours)
    raise InputError(
        f"The policy carries one thing, or pours several; the goal names {goal.count} and no container (`out_of`)."
    )

"""The default judge: it reads a task's goal off the last RGB-D frames, whichever world drew them."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from physeval_model.evaluation.judges.contained import judge_contained
from physeval_model.evaluation.judges.evidence import Evidence, Unseen
from physeval_model.evaluation.judges.held import judge_held
from physeval_model.evaluation.judges.placed import judge_placed
from physeval_model.evaluation.judges.toppled import judge_toppled
from physeval_model.evaluation.judges.verdict import Verdict
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Contained, Held, Placed, Task, Toppled, read_task
from physeval_model.world import View


def judge(robot: Robot, task: str | Task, views: Mapping[str, View], joints: Float[np.ndarray, " joint"]) -> Verdict:
    """Judge an episode by its last views, of any size, and the joints at which they were taken."""
    goal, evidence = read_task(task).goal, Evidence(robot, views, joints)
    try:
        match goal:
            case Placed():
                return judge_placed(evidence, goal)
            case Contained():
                return judge_contained(evidence, goal)
            case Held():
                return judge_held(evidence, goal)
            case Toppled():
                return judge_toppled(evidence, goal)
    except Unseen as colour:
        return Verdict(False, 0.0, f"No camera sees anything {colour}.")

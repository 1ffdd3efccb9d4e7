"""Tasks and their goals, with no MuJoCo."""

from physeval_model.tasks.goals import Contained, Goal, Held, Placed, Toppled
from physeval_model.tasks.task import TASK_NAMES, Task, read_task

__all__ = ["TASK_NAMES", "Contained", "Goal", "Held", "Placed", "Task", "Toppled", "read_task"]

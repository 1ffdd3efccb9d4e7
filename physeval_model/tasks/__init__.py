"""Tasks and their goals, with no MuJoCo."""

from physeval_model.tasks.task import TASK_NAMES, Goal, Task, read_task

__all__ = ["TASK_NAMES", "Goal", "Task", "read_task"]

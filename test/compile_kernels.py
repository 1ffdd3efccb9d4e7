"""Fills Numba's cache with the kernels that most tests use. Otherwise both of pytest's workers compile them."""

from physeval_model.imagination.world import ImaginedWorld
from physeval_model.policies.perceive_and_plan import PerceiveAndPlan
from physeval_model.policies.policy import play
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot

robot = Robot()
last = play(PerceiveAndPlan(robot, "place"), ImaginedWorld(robot), read_start("place"))[-1]
last.views()
last.controls()

"""PhysEval without ROS: the robot, the world model, the twin, training and evaluation."""

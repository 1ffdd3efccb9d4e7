"""PhysEval on ROS 2: the node, its messages and its bags."""

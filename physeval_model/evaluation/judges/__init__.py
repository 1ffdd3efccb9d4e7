"""The parts of the default judge, one file for each kind of goal, and the learned judge."""

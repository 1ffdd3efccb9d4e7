"""PhysEval without ROS: the robot, the world model, the twin, training and evaluation."""

import os

# Read when torch loads. Its threads otherwise spin while they wait, and beside a busy policy that costs tenfold.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Likewise for NumPy's and SciPy's OpenBLAS, whose threads then sleep after 2⁴ cycles.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

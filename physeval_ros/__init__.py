"""PhysEval's ROS 2 side. It turns messages into arrays, calls `physeval_model`, and turns the result back.

`main` starts the node, whose `loop` serves `episodes` on a `virtual_robot`. Commands come in by `listener` and
`actions`; `frames` go out, and into a `bag`, under the names of a `wire`. `timekeeper` says when, and `guard`
whether. `client` and `demo_*` are the policy's side, and `evaluation` runs the same robot inside a study.
"""

# It says how idle threads wait, which NumPy reads as rclpy loads it.
import physeval_model  # noqa: F401

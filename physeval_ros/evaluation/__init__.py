"""ROS policies in `physeval evaluate`, which finds this through an entry point."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from physeval_model.evaluation.study.adapters import RosAdapter


def adapter_class() -> type["RosAdapter"]:
    # Imported here, for a launch file reads this package with a Python that may have none of our libraries.
    from physeval_ros.commands import require_ros

    require_ros()
    from physeval_ros.evaluation.adapter import CommandAdapter

    return CommandAdapter

"""The virtual robot. It inherits the shell's ROS settings, so it is seen wherever the policy is."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, NotEqualsSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from physeval_model.bundled import SHARE
from physeval_ros.options import DESCRIPTIONS, Options
from physeval_ros.process import STOP_S


def generate_launch_description() -> LaunchDescription:
    defaults = vars(Options())
    arguments = [
        DeclareLaunchArgument(name, default_value=str(default), description=DESCRIPTIONS[name])
        for name, default in defaults.items()
    ]
    # Typed, or launch would read a URDF, and a folder named 2027, as YAML.
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=type(default)) for name, default in defaults.items()
    }
    node = Node(
        package="physeval",
        executable="sim_robot",
        parameters=[parameters],
        output="screen",
        on_exit=Shutdown(),
        # The last episode is judged and its bag closed after Ctrl-C, for which launch's own 5 s may not do.
        sigterm_timeout=f"{STOP_S:g}",
    )
    on_sim_time = ParameterValue(NotEqualsSubstitution(LaunchConfiguration("clock"), "wall"), value_type=bool)
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(SHARE / "config" / "sim_robot.rviz")],
        parameters=[{"use_sim_time": on_sim_time}],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    show = DeclareLaunchArgument("rviz", default_value="false", description="Show the robot and its images in RViz.")
    return LaunchDescription([*arguments, show, node, rviz])

"""`physeval evaluate`. Its workers start their own nodes and policies, each in a private ROS domain."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch.events.process import ProcessExited

from physeval_ros.evaluation.launching import ARGUMENTS, command_line


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_evaluate)])


def _evaluate(context: LaunchContext) -> list[ExecuteProcess]:
    command = command_line(context.launch_configurations)
    # A server has 5 s to end after Ctrl-C, which is all that launch would allow the study.
    return [ExecuteProcess(cmd=command, name="evaluate", output="screen", sigterm_timeout="15", on_exit=_pass_on)]


def _pass_on(event: ProcessExited, context: LaunchContext) -> None:
    """Launch would otherwise exit with 0 after a study that failed."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"physeval evaluate exited with code {event.returncode}.")

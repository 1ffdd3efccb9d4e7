# The bundled robot behind the usual controllers of ros2_control.
format: 1
extends: dual_arm

wire:
  states:
    joint_states: {rate_hz: 100}
  commands:
    joint_trajectory_controller/joint_trajectory: {type: JointTrajectory}
    forward_position_controller/commands: {type: Float64MultiArray}
    action_chunk: {type: ActionChunk}
  actions:
    joint_trajectory_controller/follow_joint_trajectory: {type: FollowJointTrajectory}
    gripper_controller/gripper_cmd: {type: GripperCommand, joints: [left_gripper]}  # for a client of one arm
    left_gripper_controller/gripper_cmd: {type: GripperCommand, joints: [left_gripper]}
    right_gripper_controller/gripper_cmd: {type: GripperCommand, joints: [right_gripper]}

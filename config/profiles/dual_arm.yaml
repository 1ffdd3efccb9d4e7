# Also fits two AgileX Pipers whose links and joints carry the prefixes left_ and right_.
format: 1
urdf: ../../urdf/dual_arm.urdf
rate_hz: 30
servo_lag_s: 0.05
cameras:
  head:  # 0.65 m up, looking 58° down
    camera_info: dual_arm/head.yaml
    T_link_optical:
      - [0, -0.848048, 0.529919, -0.02]
      - [-1, 0, 0, 0]
      - [0, -0.529919, -0.848048, 0.65]
      - [0, 0, 0, 1]
  left_wrist:  # tilted 20° towards the fingertips
    link: left_link6
    camera_info: dual_arm/wrist.yaml
    T_link_optical:
      - [-1, 0, 0, 0]
      - [0, -0.939693, -0.34202, 0.07]
      - [0, -0.34202, 0.939693, 0.025]
      - [0, 0, 0, 1]
  right_wrist:  # tilted 20° towards the fingertips
    link: right_link6
    camera_info: dual_arm/wrist.yaml
    T_link_optical:
      - [-1, 0, 0, 0]
      - [0, -0.939693, -0.34202, 0.07]
      - [0, -0.34202, 0.939693, 0.025]
      - [0, 0, 0, 1]
grippers:
  left_gripper:
    joints: {left_joint7: -0.5, left_joint8: 0.5}
  right_gripper:
    joints: {right_joint7: -0.5, right_joint8: 0.5}
home:
  left_joint1: -0.52
  left_joint2: 0.6
  left_joint3: -0.66
  left_joint4: 0.0
  left_joint5: 0.79
  left_joint6: 0.0
  left_gripper: 0.07
  right_joint1: 0.52
  right_joint2: 0.6
  right_joint3: -0.66
  right_joint4: 0.0
  right_joint5: 0.79
  right_joint6: 0.0
  right_gripper: 0.07

# AgileX's Cobot Magic with two Piper arms, as its drivers present it.
format: 1
extends: dual_arm

limits:  # those of AgileX's piper_sdk, in the URDF's terms
  left_joint2: &shoulder {lower: 0.0349, upper: 3.1749}
  left_joint3: &elbow {lower: -3.0019, upper: -0.0349}
  left_joint4: &forearm {lower: -1.745, upper: 1.745}
  left_joint5: &wrist {lower: -1.3073, upper: 1.1327}
  left_joint6: &hand {lower: -2.0944, upper: 2.0944}
  right_joint2: *shoulder
  right_joint3: *elbow
  right_joint4: *forearm
  right_joint5: *wrist
  right_joint6: *hand

wire:
  # From the Piper's URDF to piper_sdk. Before firmware S-V1.6-3, joint2 and joint3 had no offset.
  conventions:
    left_joint2: &minus_2_degrees {offset: -0.0349}
    left_joint3: &plus_2_degrees {offset: 0.0349}
    left_joint4: &reversed {sign: -1}
    left_joint5: &plus_5_degrees {offset: 0.0873}
    left_joint6: *reversed
    right_joint2: *minus_2_degrees
    right_joint3: *plus_2_degrees
    right_joint4: *reversed
    right_joint5: *plus_5_degrees
    right_joint6: *reversed
  states:
    puppet/joint_left:
      rate_hz: 200
      joints: &left
        joint0: left_joint1
        joint1: left_joint2
        joint2: left_joint3
        joint3: left_joint4
        joint4: left_joint5
        joint5: left_joint6
        joint6: left_gripper
    puppet/joint_right:
      rate_hz: 200
      joints: &right
        joint0: right_joint1
        joint1: right_joint2
        joint2: right_joint3
        joint3: right_joint4
        joint4: right_joint5
        joint5: right_joint6
        joint6: right_gripper
  commands:
    master/joint_left: {type: JointState, joints: *left}
    master/joint_right: {type: JointState, joints: *right}
    action_chunk: {type: ActionChunk}
  cameras:
    head:
      color: camera_f/color/image_raw
      depth: camera_f/depth/image_raw
      frame_id: camera_f_color_optical_frame
    left_wrist:
      color: camera_l/color/image_raw
      depth: camera_l/depth/image_raw
      frame_id: camera_l_color_optical_frame
    right_wrist:
      color: camera_r/color/image_raw
      depth: camera_r/depth/image_raw
      frame_id: camera_r_color_optical_frame

format: 1
instruction: Lift the blue bar with both arms.
goal: {thing: blue, relation: held, by: [left_gripper, right_gripper], height_m: 0.06}

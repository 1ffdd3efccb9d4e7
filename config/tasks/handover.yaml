format: 1
instruction: Pick up the red stick with the left arm, and hand it to the right arm.
goal: {thing: red, relation: held, by: [right_gripper], height_m: 0.04}

format: 1
instruction: Put the red object in the middle of the blue plate.
goal: {thing: red, relation: onto, target: blue, tolerance_m: 0.025}

format: 1
instruction: Stack the red block on the green block.
goal: {thing: red, relation: onto, target: green, tolerance_m: 0.03}

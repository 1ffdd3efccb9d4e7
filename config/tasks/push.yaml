format: 1
instruction: Push the red block to the middle of the yellow mark.
goal: {thing: red, relation: within, target: yellow, tolerance_m: 0.025}

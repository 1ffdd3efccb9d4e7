format: 1
instruction: Pour the three yellow balls from the red cup onto the blue plate.
goal: {thing: yellow, relation: into, target: blue, count: 3, out_of: red}

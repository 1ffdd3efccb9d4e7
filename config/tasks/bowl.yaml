format: 1
instruction: Drop the red object into the green bowl.
goal: {thing: red, relation: into, target: green}

format: 1
instruction: Topple the red block, and leave the green one standing.
goal: {thing: red, relation: toppled, spare: green}

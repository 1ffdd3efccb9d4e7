title: The bundled policies, from the bundled starts
tasks:
  place: {starts: [place, place_2, place_3]}
  stack: {starts: [stack]}
  push: {starts: [push]}
policies: [planner-coarse, planner-medium, planner-fine, learned-early, learned-middle, learned-late]

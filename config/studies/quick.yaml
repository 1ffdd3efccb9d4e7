title: The bundled policies, from the bundled starts
tasks:
  place: {starts: [place, place_2, place_3]}
  stack: {starts: [stack]}
  push: {starts: [push]}
  bowl: {starts: [bowl]}
  handover: {starts: [handover]}
  bar: {starts: [bar]}
  topple: {starts: [topple]}
  pour: {starts: [pour]}
policies: [planner-coarse, planner-medium, planner-fine, learned-early, learned-middle, learned-late]

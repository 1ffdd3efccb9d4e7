title: The paper's study, with the twin standing for hardware
hardware: twin
starts: 15
tasks: [place, stack, push, bowl, handover, bar, topple, pour]
policies: [planner-coarse, planner-medium, planner-fine, learned-early, learned-middle, learned-late]

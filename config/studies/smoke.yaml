title: Two episodes, to check an install
tasks:
  place: {starts: [place]}
policies: [planner-fine, learned-late]

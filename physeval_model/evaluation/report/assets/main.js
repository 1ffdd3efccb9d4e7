const study = JSON.parse(document.getElementById("study").textContent);
const episodes = [];
for (const task of study.tasks) {
  for (const column of task.columns) {
    column.episodes.forEach((episode, row) => {
      if (!episode) return;
      const names = { task: task.name, policy: task.policies[row], start: column.start, repeat: column.repeat };
      const identity = JSON.stringify([...Object.values(names), episode.digest]);
      episodes.push(Object.assign(episode, names, { identity, column: column.name, instruction: task.instruction }));
    });
  }
}

const labels = new Labels(episodes, study.cells, paint);
const viewer = new Viewer(document.querySelector("dialog"), labels);
const grids = [...document.querySelectorAll(".episodes")].map(
  (section, index) => new Grid(section, study.tasks[index], labels, (grid) => viewer.open(grid)),
);
for (const button of document.querySelectorAll(".save")) button.addEventListener("click", () => labels.save());
paintSaving();

function paint() {
  for (const grid of grids) grid.paint();
  viewer.paint();
  paintSaving();
}

function paintSaving() {
  const { count, saved, stored } = labels;
  const risk = stored ? "" : " This browser will forget them on a reload.";
  const words = `${count} new label${count === 1 ? "" : "s"}, ${saved ? "saved." : `not saved.${risk}`}`;
  for (const bar of document.querySelectorAll(".saving")) {
    bar.hidden = count === 0 && saved;
    bar.querySelector("strong").textContent = words;
  }
}

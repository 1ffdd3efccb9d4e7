const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const STARTS_A_PAGE = 30;

function verdictOf(outcome, success = outcome.success) {
  if (success !== null) return success ? { name: "success", mark: "✓" } : { name: "failure", mark: "✕" };
  return outcome.open_to_labels ? { name: "unjudged", mark: "?" } : { name: "error", mark: "!" };
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** One task's episodes: a row for each policy, and a column for each start. Only one page is ever drawn. */
class Grid {
  #section;
  #task;
  #labels;
  #columns;
  #row = 0;
  #column = 0;
  #buttons = new Map();

  constructor(section, task, labels, open) {
    this.#section = section;
    this.#task = task;
    this.#labels = labels;
    const table = section.querySelector(".grid");
    const filter = section.querySelector("select");
    filter.addEventListener("change", () => this.#filter(filter.value));
    for (const button of section.querySelectorAll("[data-turn]")) {
      button.addEventListener("click", () => {
        this.#column = (this.#page + Number(button.dataset.turn)) * STARTS_A_PAGE;
        this.#draw();
      });
    }
    const selectCell = ({ dataset }) => this.#select(Number(dataset.row), Number(dataset.column));
    table.addEventListener("click", ({ target }) => {
      if (!target.matches("button")) return;
      selectCell(target);
      open(this);
    });
    table.addEventListener("keydown", (event) => {
      if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
      event.preventDefault();
      selectCell(event.target);
      this.move(...ARROWS[event.key]);
      this.focus();
    });
    this.#filter(filter.value);
  }

  get episode() {
    return this.#columns[this.#column].episodes[this.#row];
  }

  get #page() {
    return Math.floor(this.#column / STARTS_A_PAGE);
  }

  /** To the next episode in this direction, if there is one. */
  move(down, right) {
    let [row, column] = [this.#row + down, this.#column + right];
    while (this.#columns[column]?.episodes[row] === null) [row, column] = [row + down, column + right];
    if (this.#columns[column]?.episodes[row]) this.#select(row, column);
  }

  focus() {
    this.#buttons.get(this.episode).focus();
  }

  paint() {
    for (const [episode, button] of this.#buttons) {
      const { name, mark } = verdictOf(episode, this.#labels.verdict(episode));
      const [labelled, differs] = [this.#labels.has(episode), this.#differs(episode)];
      const notes = [name, labelled && "labelled", differs && `differs from ${this.#section.dataset.hardware}`];
      const words = `${episode.policy}, ${episode.column}: ${notes.filter(Boolean).join(", ")}`;
      button.className = ["cell", name, labelled && "labelled", differs && "differs"].filter(Boolean).join(" ");
      button.textContent = mark;
      button.title = `${words}\n${episode.reason}`;
      button.setAttribute("aria-label", words);
    }
  }

  #differs(episode) {
    const verdicts = [this.#labels.verdict(episode), episode.hardware?.success ?? null];
    return !verdicts.includes(null) && verdicts[0] !== verdicts[1];
  }

  #select(row, column) {
    const page = this.#page;
    this.#buttons.get(this.episode).tabIndex = -1;
    [this.#row, this.#column] = [row, column];
    if (page !== this.#page) this.#draw();
    this.#buttons.get(this.episode).tabIndex = 0;
  }

  #filter(name) {
    const wanted = {
      all: () => true,
      failure: (episode) => this.#labels.verdict(episode) === false,
      error: (episode) => this.#labels.verdict(episode) === null,
      differs: (episode) => this.#differs(episode),
      labelled: (episode) => this.#labels.has(episode),
    }[name];
    this.#columns = this.#task.columns.filter(({ episodes }) => episodes.some((episode) => episode && wanted(episode)));
    this.#column = 0;
    this.#draw();
  }

  #draw() {
    const first = this.#page * STARTS_A_PAGE;
    const shown = this.#columns.slice(first, first + STARTS_A_PAGE);
    this.#buttons.clear();
    const heads = shown.map(({ name }) => element("th", { scope: "col", title: name }, element("span", {}, name)));
    const rows = this.#task.policies.map((policy, row) => {
      const cells = shown.map(({ episodes }, place) => element("td", {}, this.#cell(episodes[row], row, first + place)));
      return element("tr", {}, element("th", { scope: "row" }, policy), ...cells);
    });
    const head = element("tr", {}, element("th", { scope: "col", ariaLabel: "Policy" }), ...heads);
    this.#section.querySelector(".grid").replaceChildren(...(shown.length ? [head, ...rows] : []));
    this.paint();

    const [back, next] = this.#section.querySelectorAll("[data-turn]");
    back.hidden = next.hidden = this.#columns.length <= STARTS_A_PAGE;
    back.disabled = first === 0;
    next.disabled = first + shown.length === this.#columns.length;
    const range = `${first + 1}–${first + shown.length} of ${this.#columns.length}`;
    this.#section.querySelector("output").textContent = shown.length ? range : "none";
    if (!shown.length) return;
    // The Tab key stops at one cell of a grid.
    if (!this.episode) this.#row = this.#columns[this.#column].episodes.findIndex(Boolean);
    this.#buttons.get(this.episode).tabIndex = 0;
  }

  #cell(episode, row, column) {
    if (!episode) return "";
    const button = element("button", { type: "button", tabIndex: -1 });
    Object.assign(button.dataset, { row, column });
    this.#buttons.set(episode, button);
    return button;
  }
}

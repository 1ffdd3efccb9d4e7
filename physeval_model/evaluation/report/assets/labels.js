/** The reader's labels. They outlive a reload, and are saved with those that the study already has. */
class Labels {
  #key = `physeval.labels.1:${location.pathname}`;
  #state = { given: {}, saved: true };
  #episodes;
  #cells;
  #onChange;
  /** False in a browser that stores nothing for files. */
  stored = true;

  constructor(episodes, cells, onChange) {
    this.#episodes = episodes;
    this.#cells = new Map(cells);
    this.#onChange = onChange;
    this.#load();
    addEventListener("storage", () => {
      this.#load();
      onChange();
    });
    addEventListener("beforeunload", (event) => {
      if (!this.stored && !this.saved) event.preventDefault();
    });
  }

  /** True, false, or undefined. An episode that has since been run or labelled again has another identity. */
  given(episode) {
    return this.#state.given[episode.identity];
  }

  verdict(episode) {
    return this.given(episode) ?? episode.success;
  }

  has(episode) {
    return this.given(episode) !== undefined || episode.judge === "label";
  }

  get count() {
    return this.#episodes.filter((episode) => this.given(episode) !== undefined).length;
  }

  get saved() {
    return this.#state.saved;
  }

  give(episode, success) {
    if (success === this.given(episode)) return;
    this.#state.given[episode.identity] = success;
    this.#store(false);
  }

  save() {
    const rows = this.#episodes.filter((episode) => this.has(episode)).map((episode) => {
      const names = [episode.task, episode.policy, episode.start].map((name) => this.#cells.get(name));
      const success = this.verdict(episode);
      // A score that was given with the opposite verdict says nothing of this one.
      const score = success === episode.success ? episode.score : null;
      return [...names.map((name) => `"${name.replaceAll('"', '""')}"`), episode.repeat, Number(success), score];
    });
    const lines = ["task,policy,start,repeat,success,score", ...rows.map((row) => row.join(","))];
    // Without the mark, Excel does not read UTF-8.
    const file = new Blob(["\ufeff", ...lines.map((line) => `${line}\r\n`)], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "labels.csv" }).click();
    this.#store(true);
  }

  #load() {
    try {
      this.#state = JSON.parse(localStorage.getItem(this.#key)) ?? { given: {}, saved: true };
    } catch {
      this.stored = false;
    }
  }

  #store(saved) {
    this.#state.saved = saved;
    try {
      localStorage.setItem(this.#key, JSON.stringify(this.#state));
    } catch {
      this.stored = false;
    }
    this.#onChange();
  }
}

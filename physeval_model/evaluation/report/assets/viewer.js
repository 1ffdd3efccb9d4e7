const JUDGES = { goal: "the goal judge", learned: "the learned judge", label: "a label", truth: "the twin's state" };
/** Room beneath the picture, or the player's buttons would cover the contact images. */
const PLAYER_HEIGHT = 64;
const CHOICES = new Map([
  ["s", true],
  ["f", false],
  ["u", undefined],
]);

/** The dialog that plays one episode, and takes a label for it. */
class Viewer {
  #dialog;
  #labels;
  #grid;

  constructor(dialog, labels) {
    this.#dialog = dialog;
    this.#labels = labels;
    for (const button of dialog.querySelectorAll("[data-key]")) {
      button.addEventListener("click", () => this.#press(button.dataset.key));
    }
    dialog.addEventListener("keydown", (event) => {
      // A focused video takes the arrows for seeking.
      if (event.ctrlKey || event.metaKey || event.altKey || (event.target.matches("video") && event.key in ARROWS)) return;
      if (this.#press(event.key)) event.preventDefault();
    });
    dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
    dialog.addEventListener("close", () => {
      for (const video of dialog.querySelectorAll("video")) video.pause();
      this.#grid.focus();
    });
    for (const video of dialog.querySelectorAll("video")) {
      video.addEventListener("loadedmetadata", () => {
        video.style.aspectRatio = `${video.videoWidth} / ${video.videoHeight + PLAYER_HEIGHT}`;
      });
      video.addEventListener("error", () => {
        const path = decodeURIComponent(video.getAttribute("src"));
        this.#say(video, `Cannot play ${path}. Keep this page in the study's folder, beside its videos.`);
      });
    }
  }

  open(grid) {
    this.#grid = grid;
    this.#show();
    this.#dialog.showModal();
  }

  paint() {
    if (!this.#grid) return;
    const { episode } = this.#grid;
    const given = this.#labels.given(episode);
    for (const [key, success] of CHOICES) {
      const button = this.#find(`[data-key=${key}]`);
      button.disabled = success === undefined ? given === undefined : !episode.open_to_labels;
      if (success !== undefined) button.setAttribute("aria-pressed", given === success);
    }
    // A disabled button would keep the keys from the dialog.
    if (document.activeElement.disabled) this.#find("h2").focus();
  }

  #find(selector) {
    return this.#dialog.querySelector(selector);
  }

  #press(key) {
    const { episode } = this.#grid;
    if (key in ARROWS) {
      this.#grid.move(...ARROWS[key]);
      if (this.#grid.episode !== episode) this.#show();
    } else if (CHOICES.has(key.toLowerCase()) && episode.open_to_labels) {
      this.#labels.give(episode, CHOICES.get(key.toLowerCase()));
    } else {
      return false;
    }
    return true;
  }

  #show() {
    const { episode } = this.#grid;
    this.#find("h2").textContent = `${episode.policy} · ${episode.task} · ${episode.column}`;
    this.#find(".instruction").textContent = episode.instruction;
    this.#fill(this.#find(".imagined"), episode, "This episode has no video.");
    this.#fill(this.#find(".hardware"), episode.hardware, "");
    this.paint();
  }

  #fill(side, outcome, withoutVideo) {
    const video = side.querySelector("video");
    side.hidden = !outcome;
    this.#say(video, withoutVideo);
    video.pause();
    if (!outcome) return;
    const { name, mark } = verdictOf(outcome);
    Object.assign(side.querySelector(".verdict"), { className: `verdict ${name}`, textContent: `${mark} ${name}` });
    side.querySelector(".reason").textContent = outcome.reason;
    const facts = [
      outcome.success === null ? "left out of every figure" : `by ${JUDGES[outcome.judge]}`,
      outcome.score !== null && `score ${Math.round(outcome.score)}`,
      outcome.steps && `${outcome.steps} steps`,
    ];
    side.querySelector(".facts").textContent = facts.filter(Boolean).join(" · ");
    if (!outcome.video) return;
    this.#say(video, null);
    video.src = outcome.video;
  }

  /** Shows these words in the video's place, or with null, the video. */
  #say(video, words) {
    video.hidden = words !== null;
    Object.assign(video.nextElementSibling, { hidden: !words, textContent: words });
  }
}

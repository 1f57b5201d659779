// One job in the list: its progress, then its translations, warnings and errors.

import { call, download } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { count, direction, dotted, duration, languageName, listed, when } from "./format.js";
import { announce, ask, badge, button, iconButton, problem, warning } from "./widgets.js";

const STATES = {
  queued: ["Waiting"],
  running: ["Translating"],
  done: ["Done", "good"],
  failed: ["Failed", "danger"],
  cancelled: ["Cancelled"],
};

export class JobRow {
  #path;
  #changed;
  #status;
  #title = h("div.row");
  #facts = h("span.muted");
  #progress = h("progress", { max: 1 });
  #actions = h("div.row.actions");
  #files = h("div.files");

  /** `changed` is called when the user has stopped or deleted the job. */
  constructor({ id, name }, changed) {
    this.#path = `documents/${id}`;
    this.#changed = changed;
    this.#progress.ariaLabel = `Progress of ${name}`;
    const about = h("div.about", this.#title, this.#facts, this.#progress);
    this.element = h("li", h("div.item", icon("file"), about, this.#actions), this.#files);
  }

  update(job) {
    this.#progress.value = job.progress;
    this.#progress.hidden = Boolean(job.finished_at);
    fill(this.#facts, facts(job));
    if (job.status === this.#status) return;
    if (this.#status && job.finished_at) announce(`${job.name}: ${STATES[job.status][0]}`);
    this.#status = job.status;
    const others = Object.values(job.counts).reduce((a, b) => a + b, 0) / job.targets.length - 1;
    fill(
      this.#title,
      h("strong", h("bdi", job.name), others > 0 && ` and ${count(others, "more file")}`),
      badge(...STATES[job.status]),
      job.status === "done" && job.counts.failed && badge(`${job.counts.failed} failed`, "danger"),
    );
    const hadFocus = this.#actions.contains(document.activeElement);
    fill(this.#actions, this.#buttons(job));
    if (hadFocus) this.#actions.firstChild.focus();
    if (job.finished_at) this.#loadFiles();
  }

  #buttons({ name, finished_at, counts }) {
    const act = (method, path) => () => call(method, path).then(this.#changed);
    if (!finished_at) return button("", "Cancel", act("POST", `${this.#path}/cancel`));
    const erase = {
      title: "Delete this translation?",
      body: h("p", h("bdi", name), " will be erased from the server."),
      confirm: "Delete",
      action: act("DELETE", this.#path),
    };
    const save = () => download(`${this.#path}/download`);
    return [
      counts.done && button("", [icon("download"), "Download"], save),
      iconButton("trash", `Delete ${name}`, () => ask(erase)),
    ];
  }

  async #loadFiles() {
    try {
      const { files } = await call("GET", this.#path);
      fill(this.#files, files.length > 1 ? this.#fileList(files) : remarks(files[0]));
    } catch (error) {
      fill(
        this.#files,
        problem(error, () => this.#loadFiles()),
      );
    }
  }

  #fileList(files) {
    const warnings = files.flatMap((file) => file.warnings).length;
    const row = (file) => {
      const save = () => download(`${this.#path}/files/${file.number}`);
      const isDone = file.status === "done";
      const about = h("div.about", h("bdi", file.name), isDone && h("span.muted", direction(file)));
      const end = isDone
        ? iconButton("download", `Download ${file.path}`, save)
        : badge(...STATES[file.status]);
      return h("li", h("div.item", about, end), remarks(file));
    };
    return h(
      "details",
      { open: files.some((file) => file.error) },
      h("summary", dotted(count(files.length, "file"), warnings && count(warnings, "warning"))),
      h("ul", files.map(row)),
    );
  }
}

function facts({ targets, progress, seconds_left, characters, finished_at, expires_at }) {
  const into = `Into ${listed(targets.map(languageName))}`;
  if (finished_at) {
    const expiry = expires_at && `erased ${when(expires_at)}`;
    return dotted(into, characters && count(characters, "character"), when(finished_at), expiry);
  }
  const left = seconds_left && `about ${duration(seconds_left)} left`;
  return dotted(into, `${Math.floor(100 * progress)}%`, left);
}

function remarks({ error, warnings }) {
  if (error) return problem({ message: error });
  if (warnings.length < 2) return warnings.map(warning);
  const summary = h("summary", badge(count(warnings.length, "warning"), "warning"));
  return h("details", summary, warnings.map(warning));
}

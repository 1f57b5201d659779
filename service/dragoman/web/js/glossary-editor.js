// The form for one glossary. Nothing reaches the server until it is saved.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { TermTable } from "./terms.js";
import { ask, button, field, guarded, problem, toast } from "./widgets.js";

export class GlossaryEditor {
  #stored;
  #listeners;
  #name;
  #terms;
  #kept;
  #edits = 0;
  #savedEdits = 0;
  #state = h("span.muted");
  #failure = h("div");
  #delete = button(".quiet", "Delete glossary", () => this.#askToDelete());

  /** A glossary without an id is new. `listeners` has `saved` and `deleted`. */
  constructor(glossary, listeners) {
    this.#stored = glossary;
    this.#listeners = listeners;
    const oninput = () => {
      this.#edits += 1;
      this.#showState();
    };
    const text = { dir: "auto", oninput };
    this.#name = h("input", { ...text, type: "text", value: glossary.name, required: true });
    this.#terms = new TermTable(glossary.dictionaries, oninput);
    this.#kept = h("textarea", { ...text, value: glossary.do_not_translate.join("\n") });
    this.element = h(
      "form.card.padded.editor",
      {
        onsubmit: guarded(
          () => this.#save(),
          (error) => fill(this.#failure, problem(error)),
        ),
      },
      field("Name", this.#name),
      this.#terms.element,
      field("Never translate, in any language (one term a line)", this.#kept),
      this.#failure,
      h("footer.row", h("div", this.#delete), this.#state, h("button.primary", "Save")),
    );
    this.#showState();
  }

  get id() {
    return this.#stored.id;
  }

  get isDirty() {
    return this.#edits > this.#savedEdits;
  }

  #showState() {
    fill(this.#state, this.isDirty && "Not saved");
    this.#delete.hidden = !this.id;
  }

  async #save() {
    fill(this.#failure);
    const edits = this.#edits;
    const body = {
      name: this.#name.value,
      dictionaries: this.#terms.dictionaries(),
      do_not_translate: this.#kept.value.split("\n").filter((line) => line.trim()),
    };
    if (this.id && !(await this.#mayReplace())) return;
    const [method, path] = this.id ? ["PUT", `glossaries/${this.id}`] : ["POST", "glossaries"];
    this.#stored = await call(method, path, { body });
    this.#savedEdits = edits;
    this.#showState();
    toast("Saved");
    await this.#listeners.saved();
  }

  async #mayReplace() {
    const { updated_at } = await call("GET", `glossaries/${this.id}`);
    if (updated_at === this.#stored.updated_at) return true;
    return ask({
      title: "Replace the newer version?",
      body: h("p", "This glossary was changed elsewhere after you opened it. Saving undoes that."),
      confirm: "Replace",
    });
  }

  #askToDelete() {
    return ask({
      title: "Delete this glossary?",
      body: h("p", h("bdi", this.#stored.name), " and all its terms will be erased."),
      confirm: "Delete",
      action: () => call("DELETE", `glossaries/${this.id}`).then(() => this.#listeners.deleted()),
    });
  }
}

// Lists the glossaries, and opens one of them in the editor.

import { call, Latest } from "./api.js";
import { offerSources, offerTargets } from "./choices.js";
import { byId, fill, h } from "./dom.js";
import { count, dotted } from "./format.js";
import { GlossaryEditor } from "./glossary-editor.js";
import { ask, button, empty, field, guarded, problem, skeleton } from "./widgets.js";

const [list, desk] = ["glossary-list", "glossary-editor"].map(byId);
const requests = new Latest();
let editor = null;

export function show() {
  if (!editor?.isDirty) refresh(editor?.id);
}

/** Opens the glossary with this id if there is one, and otherwise the first. */
function refresh(id) {
  if (!desk.firstChild) fill(desk, h("div.card", skeleton()));
  return requests.call("GET", "glossaries", {
    done({ glossaries }) {
      fill(list, glossaries.map(entry));
      const wanted = glossaries.find((one) => one.id === id) ?? glossaries[0];
      if (wanted) return open(wanted.id);
      editor = null;
      fill(desk, empty("No glossaries yet", "Make one to give your terms a fixed translation, and to keep names as they are."));
    },
    failed: (error) => fail(error, () => refresh(id)),
  });
}

function entry({ id, name, dictionaries, do_not_translate_count }) {
  const terms = dictionaries.reduce((sum, one) => sum + one.entry_count, do_not_translate_count);
  const pairs = dictionaries.map(({ source, target }) => `${source}–${target}`).join(", ");
  const content = [h("bdi", name), h("span.muted", dotted(count(terms, "term"), pairs))];
  const opener = button("", content, async () => (await mayLeave()) && open(id));
  return h("li", Object.assign(opener, { value: id }));
}

function open(id) {
  return requests.call("GET", `glossaries/${id}`, {
    done: edit,
    failed: (error) => fail(error, () => refresh(id)),
  });
}

function fail(error, retry) {
  editor = null;
  fill(desk, problem(error, retry));
}

function edit(glossary) {
  editor = new GlossaryEditor(glossary, { saved: relist, deleted: refresh });
  fill(desk, editor.element);
  markOpen();
}

async function relist() {
  fill(list, (await call("GET", "glossaries")).glossaries.map(entry));
  markOpen();
}

function markOpen() {
  for (const one of list.querySelectorAll("button")) one.ariaPressed = one.value === editor?.id;
}

async function mayLeave() {
  const body = h("p", "The open glossary has changes that are not saved.");
  return !editor?.isDirty || ask({ title: "Discard your changes?", body, confirm: "Discard" });
}

function askForSheet() {
  const file = h("input", { type: "file", accept: ".csv,.tsv,.txt", required: true });
  const fromHeader = ["", "As in the header"];
  const source = offerSources(h("select"), "", fromHeader);
  const target = offerTargets(h("select"), "");
  target.add(new Option(fromHeader[1], "", true, true), 0);
  return ask({
    title: "Import a glossary",
    body: [
      h("p", "A CSV or TSV file with a column for each language. Name the languages here unless its header row does."),
      field("File", file),
      h("div.fields", field("From", source), field("Into", target)),
    ],
    confirm: "Import",
    async action() {
      const body = new FormData();
      const values = { file: file.files[0], source: source.value, target: target.value };
      for (const [name, value] of Object.entries(values)) if (value) body.append(name, value);
      await refresh((await call("POST", "glossaries/import", { body })).id);
    },
  });
}

byId("import-glossary").onclick = guarded(async () => (await mayLeave()) && askForSheet());
byId("new-glossary").onclick = guarded(async () => {
  if (!(await mayLeave())) return;
  requests.cancel();
  edit({ name: "", dictionaries: [], do_not_translate: [] });
  desk.querySelector("input").focus();
});
addEventListener("beforeunload", (event) => editor?.isDirty && event.preventDefault());

// Lists the glossaries, and opens one of them in the editor.

import { call, Latest } from "./api.js";
import { offerSources, offerTargets } from "./choices.js";
import { byId, fill, h } from "./dom.js";
import { count, dotted } from "./format.js";
import { GlossaryEditor } from "./glossary-editor.js";
import { ask, button, empty, field, problem, skeleton } from "./widgets.js";

const [list, desk] = ["glossary-list", "glossary-editor"].map(byId);
const requests = new Latest();
let editor = null;

export async function show() {
  if (!editor) fill(desk, h("div.card", skeleton()));
  try {
    const [first] = await relist();
    if (editor) return;
    if (first) return open(first.id);
    fill(
      desk,
      empty("No glossaries yet", "Make one to fix your terms, and to keep names as they are."),
    );
  } catch (error) {
    if (!editor) fill(desk, problem(error, show));
  }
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
    failed(error) {
      editor = null;
      fill(desk, problem(error, show));
    },
  });
}

function edit(glossary) {
  const deleted = () => {
    editor = null;
    return show();
  };
  editor = new GlossaryEditor(glossary, { saved: relist, deleted });
  fill(desk, editor.element);
  markOpen();
}

async function relist() {
  const { glossaries } = await call("GET", "glossaries");
  fill(list, glossaries.map(entry));
  markOpen();
  return glossaries;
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
      h(
        "p",
        "A CSV or TSV file with a column for each language. Name the languages here unless its header row does.",
      ),
      field("File", file),
      h("div.fields", field("From", source), field("Into", target)),
    ],
    confirm: "Import",
    async action() {
      const body = new FormData();
      const values = { file: file.files[0], source: source.value, target: target.value };
      for (const [name, value] of Object.entries(values)) if (value) body.append(name, value);
      edit(await call("POST", "glossaries/import", { body }));
      await relist();
    },
  });
}

byId("import-glossary").onclick = async () => (await mayLeave()) && askForSheet();
byId("new-glossary").onclick = async () => {
  if (!(await mayLeave())) return;
  requests.cancel();
  edit({ name: "", dictionaries: [], do_not_translate: [] });
  desk.querySelector("input").focus();
};
addEventListener("beforeunload", (event) => editor?.isDirty && event.preventDefault());

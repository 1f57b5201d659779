// A glossary's terms as rows, one language pair at a time. The last row is always blank.

import { offerSources, offerTargets } from "./choices.js";
import { fill, h, icon, offer } from "./dom.js";
import { count, direction } from "./format.js";
import { ask, button, field, iconButton } from "./widgets.js";

const ROWS_SHOWN = 100;
const ANY_SOURCE = "mul";

export class TermTable {
  /** Each has `source`, `target` and `rows` of `[term, translation]`. */
  #pairs;
  #changed;
  #pair = h("select", { ariaLabel: "Language pair", onchange: () => this.#showRows() });
  #search = h("input", { type: "search", ariaLabel: "Find a term", placeholder: "Find a term" });
  #list = h("ul", { ariaLabel: "Terms" });
  #note = h("p.muted");

  constructor(dictionaries, changed) {
    this.#changed = changed;
    this.#pairs = dictionaries.map((one) => ({ ...one, rows: Object.entries(one.entries) }));
    this.#search.oninput = () => this.#showRows();
    const add = button(".quiet", [icon("plus"), "Add languages"], () => this.#askForPair());
    const bar = h("div.row", this.#pair, add, this.#search);
    this.element = h("div.terms", bar, this.#list, this.#note);
    if (this.#pairs.length) this.#showPair(this.#pairs[0]);
    else this.#openPair(...pairMenus().map((menu) => menu.value));
  }

  /** What is to be stored. Throws if that would lose anything that was typed. */
  dictionaries() {
    return this.#pairs
      .map((pair) => ({ source: pair.source, target: pair.target, entries: entries(pair) }))
      .filter((one) => Object.keys(one.entries).length);
  }

  #askForPair() {
    const [source, target] = pairMenus();
    return ask({
      title: "Add languages",
      body: h("div.fields", field("From", source), field("Into", target)),
      confirm: "Add",
      action: () => this.#openPair(source.value, target.value),
    });
  }

  #openPair(source, target) {
    let pair = this.#pairs.find((one) => one.source === source && one.target === target);
    if (!pair) this.#pairs.push((pair = { source, target, rows: [] }));
    this.#showPair(pair);
  }

  #showPair(pair) {
    const choices = this.#pairs.map((one, index) => [`${index}`, direction(one)]);
    offer(this.#pair, choices, `${this.#pairs.indexOf(pair)}`);
    this.#showRows();
  }

  #showRows() {
    const { rows } = this.#pairs[this.#pair.value];
    const wanted = this.#search.value.toLowerCase();
    const found = rows.filter((row) => row.some((text) => text.toLowerCase().includes(wanted)));
    const shown = [...found.slice(0, ROWS_SHOWN), ["", ""]];
    fill(
      this.#list,
      shown.map((row) => this.#row(row, rows)),
    );
    const isPartial = shown.length <= rows.length;
    fill(this.#note, isPartial && `Showing ${shown.length - 1} of ${count(rows.length, "term")}.`);
  }

  #row(row, rows) {
    const cell = (label, side) => {
      const oninput = ({ target }) => {
        row[side] = target.value;
        if (!element.nextSibling) {
          rows.push(row);
          this.#list.append(this.#row(["", ""], rows));
        }
        this.#changed();
      };
      const names = { ariaLabel: label, placeholder: label };
      return h("input", { ...names, type: "text", dir: "auto", value: row[side], oninput });
    };
    const remove = iconButton("close", "Remove term", () => {
      rows.splice(rows.indexOf(row), 1);
      element.nextSibling.firstChild.focus();
      element.remove();
      this.#changed();
    });
    const element = h("li", cell("Term", 0), icon("arrow"), cell("Its translation", 1), remove);
    return element;
  }
}

function pairMenus() {
  const source = offerSources(h("select"), "en", [ANY_SOURCE, "Any language"]);
  const target = h("select");
  source.onchange = () => offerTargets(target, source.value === ANY_SOURCE ? "" : source.value);
  source.onchange();
  return [source, target];
}

function entries(pair) {
  const terms = new Map();
  for (const [term, translation] of pair.rows.map((row) => row.map((text) => text.trim()))) {
    const fault = (what) => new Error(`${direction(pair)}: “${term || translation}” ${what}.`);
    if (!term && !translation) continue;
    if (!term || !translation) throw fault("is half a row. Fill in the other half, or remove it");
    if ((terms.get(term) ?? translation) !== translation) throw fault("has two translations");
    terms.set(term, translation);
  }
  return Object.fromEntries(terms);
}

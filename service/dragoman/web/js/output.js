// The translation, as sentences that can be picked with the mouse or the keyboard.

import * as alternatives from "./alternatives.js";
import { byId, fill, h } from "./dom.js";

const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

const output = byId("output");
/** The wordings that the user has swapped in. They stay while other sentences are edited. */
const chosen = new Map();

export const text = () => output.textContent;

export const isWaiting = () => output.ariaBusy === "true";

export function wait() {
  output.ariaBusy = "true";
}

/** `options` are those that the translation was asked with. */
export function show(translation, options) {
  output.ariaBusy = null;
  output.lang = translation?.target ?? "";
  fill(output, translation && [...stretches(translation, options)]);
  output.querySelector(".sentence")?.setAttribute("tabindex", 0);
}

export async function copy() {
  if (navigator.clipboard) return navigator.clipboard.writeText(text());
  // Without HTTPS, browsers offer only the old way.
  getSelection().selectAllChildren(output);
  if (!document.execCommand("copy")) throw new Error("Press Ctrl+C to copy the selected text.");
}

function* stretches({ text, source, target, sentences, warnings }, options) {
  const doubtful = new Set(warnings.map((one) => one.sentence));
  let cursor = 0;
  for (const pair of sentences) {
    const start = text.indexOf(pair.text, cursor);
    if (start < 0) continue;
    yield text.slice(cursor, start);
    const request = { text: pair.source, source, target, glossary_id: options.glossary_id };
    yield sentence(pair.text, request, doubtful.has(pair.source));
    cursor = start + pair.text.length;
  }
  yield text.slice(cursor);
}

function sentence(translated, request, isDoubtful) {
  const key = JSON.stringify(request);
  const element = h("span.sentence", { role: "button", tabIndex: -1, ariaExpanded: false });
  const write = () => {
    element.textContent = chosen.get(key) ?? translated;
    element.classList.toggle("doubtful", isDoubtful && element.textContent === translated);
  };
  const swapIn = (wording) => {
    chosen.set(key, wording);
    write();
  };
  element.onclick = (event) => {
    const isSelecting = event.detail > 0 && !getSelection().isCollapsed;
    if (isSelecting || isWaiting()) return;
    alternatives.open({ element, request, original: translated, swapIn });
  };
  write();
  return element;
}

// However long the text, it is one stop for the Tab key. The arrows move within it.
output.addEventListener("focusin", ({ target }) => {
  output.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  target.tabIndex = 0;
});
output.onkeydown = (event) => {
  if (event.key === "Enter" || event.key === " ") event.target.click();
  else if (STEPS[event.key] > 0) event.target.nextElementSibling?.focus();
  else if (STEPS[event.key] < 0) event.target.previousElementSibling?.focus();
  else return;
  event.preventDefault();
};

// Translates as the user types.

import * as alternatives from "./alternatives.js";
import { Latest } from "./api.js";
import { DETECT, offerGlossaries, offerSources, offerTargets, targetsOf } from "./choices.js";
import { byId, fill, h } from "./dom.js";
import { count, languageName } from "./format.js";
import * as output from "./output.js";
import { recall, remember } from "./preferences.js";
import { announce, button, guarded, problem, toast, warning } from "./widgets.js";

const PAUSE_MILLISECONDS = 200;
const LONG_TEXT = 280;
const WARNINGS_SHOWN = 20;

const [input, source, target, glossary] = ["input", "source", "target", "glossary"].map(byId);
const quality = byId("quality");
const requests = new Latest();
let timer;
/** The translation of exactly what the page now holds, or null. */
let current = null;

export async function show() {
  offerSources(source, source.value || recall("source"));
  offerTargets(target, source.value);
  for (const radio of quality.elements) radio.checked ||= radio.value === recall("quality");
  if (matchMedia("(pointer: fine)").matches) input.focus();
  refreshControls();
  const hadText = Boolean(input.value);
  await offerGlossaries(glossary);
  if (hadText) changed(); // A glossary or a route may have been edited meanwhile.
}

const options = () => ({
  source: source.value || null,
  target: target.value,
  quality: quality.querySelector(":checked").value,
  glossary_id: glossary.value || null,
});

const sourceLanguage = () => source.value || current?.source;

function changed(pause = 0) {
  clearTimeout(timer);
  requests.cancel();
  alternatives.close();
  if (!input.value.trim()) return settle(null);
  current = null;
  output.wait();
  refreshControls();
  timer = setTimeout(translate, pause);
}

function translate() {
  requests.call("POST", "translate", {
    body: { ...options(), text: input.value, sentences: true },
    done: ({ translations }) => settle(translations[0]),
    failed: (error) => settle(null, problem(error, error.status === 400 ? null : changed)),
  });
}

function settle(translation, failure) {
  current = translation;
  output.show(translation, options());
  const warnings = translation?.warnings ?? [];
  const rest = warnings.length - WARNINGS_SHOWN;
  fill(
    byId("warnings"),
    warnings.slice(0, WARNINGS_SHOWN).map(warning),
    rest > 0 && warning({ message: `And ${count(rest, "more warning")}, underlined above.` }),
  );
  fill(byId("text-problem"), failure, translation && !translation.route && sameLanguage());
  fill(byId("route"), translation?.route && `Route ${translation.route}`);
  fill(byId("hint"), translation?.sentences.length && "Pick a sentence for alternatives");
  const detected = translation && !source.value && languageName(translation.source);
  source.options[0].text = detected ? `${detected} (detected)` : DETECT;
  refreshControls();
  if (translation) announce(spoken(translation));
}

function spoken({ text, warnings }) {
  const caution = warnings.length ? `${count(warnings.length, "warning")}. ` : "";
  return caution + (text.length > LONG_TEXT ? "The translation is ready." : text);
}

function sameLanguage() {
  const others = targetsOf(current.source);
  const other = others.includes("en") ? "en" : others[0];
  if (!other || !/\p{L}/u.test(current.text)) return null;
  const into = button("", `Into ${languageName(other)}`, () => choose(source.value, other));
  return h("div.notice", h("div", `This is ${languageName(current.source)} already.`), into);
}

function refreshControls() {
  const { length } = input.value;
  input.lang = source.value;
  input.closest(".translator").classList.toggle("long", length > LONG_TEXT);
  fill(byId("count"), length && count(length, "character"));
  byId("clear").disabled = !length;
  byId("copy").disabled = !current;
  const isWaiting = input.value.trim() && output.isWaiting();
  byId("swap").disabled = isWaiting || !targetsOf(target.value).includes(sourceLanguage());
}

function choose(from, into) {
  source.value = from;
  offerTargets(target, from, into);
  remember("source", source.value);
  remember("target", target.value);
  changed();
}

input.oninput = () => changed(PAUSE_MILLISECONDS);
source.onchange = target.onchange = () => choose(source.value, target.value);
glossary.onchange = () => changed();
quality.onchange = () => {
  remember("quality", options().quality);
  changed();
};
byId("swap").onclick = () => {
  if (current) input.value = output.text();
  choose(target.value, sourceLanguage());
  input.focus();
};
byId("clear").onclick = () => {
  input.value = "";
  changed();
  input.focus();
};
byId("copy").onclick = guarded(async () => {
  await output.copy();
  toast("Copied");
});

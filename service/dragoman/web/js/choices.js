// The languages and glossaries that the server offers, and the menus that list them.

import { call } from "./api.js";
import { offer } from "./dom.js";
import { languageName } from "./format.js";
import { recall } from "./preferences.js";

export const DETECT = "Detect language";

let languages = [];

export async function loadLanguages() {
  ({ languages } = await call("GET", "languages"));
}

export const hasLanguages = () => languages.length > 0;

/** Without a source, every language that any other can be translated into. */
export const targetsOf = (source) => [
  ...new Set(languages.flatMap((one) => (!source || one.code === source ? one.targets : []))),
];

const named = (codes) =>
  codes.map((code) => [code, languageName(code)]).sort(([, a], [, b]) => a.localeCompare(b));

/** `first` is a choice that comes before the languages. */
export function offerSources(select, wanted, first = ["", DETECT]) {
  const codes = languages.filter((one) => one.targets.length).map((one) => one.code);
  return offer(select, [first, ...named(codes)], wanted);
}

export function offerTargets(select, source, wanted = select.value || recall("target")) {
  const codes = targetsOf(source);
  const spoken = navigator.languages.map((tag) => tag.split("-")[0]);
  const foreign = spoken.filter((code) => code !== "en");
  const likely = [wanted, ...foreign, "de", "en"].find((code) => codes.includes(code));
  return offer(select, named(codes), likely);
}

export async function offerGlossaries(select) {
  // Text is still translated while the database is down.
  const { glossaries } = await call("GET", "glossaries").catch(() => ({}));
  if (!glossaries && select.length) return;
  offer(select, [["", "No glossary"], ...(glossaries ?? []).map(({ id, name }) => [id, name])]);
}

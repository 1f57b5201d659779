// Shows the reranker's scores, and says in words why the winner won.

import { h } from "./dom.js";
import { decimal, listed } from "./format.js";

const SCORERS = [
  { name: "forward", label: "Forward", meaning: "how likely it is, given the source" },
  { name: "reverse", label: "Reverse", meaning: "how well it leads back to the source" },
  { name: "language_model", label: "Language model", meaning: "how naturally it reads" },
  { name: "agreement", label: "Agreement", meaning: "how much the other candidates agree" },
];
const TOTAL = { name: "total", label: "Total" };

const used = (scores) => SCORERS.filter(({ name }) => scores?.[name] != null);
const inWords = (scorers) => listed(scorers.map(({ label }) => label.toLowerCase()));

export function scoreCells({ scores }, candidates) {
  const cell = ({ name, label }) => {
    const isHighest = candidates.every((other) => other.scores[name] <= scores[name]);
    const value = decimal(scores[name], name === "total" ? 3 : 2);
    return h(isHighest ? "span.score.highest" : "span.score", h("small", label), value);
  };
  return scores && h("span.scores", [...used(scores), TOTAL].map(cell));
}

export function verdict([winner, second]) {
  if (!second) return "No other wording passed the checks.";
  const lead = ({ name }) => winner.scores[name] - second.scores[name];
  const ahead = used(winner.scores).filter((scorer) => lead(scorer) > 0);
  const behind = used(winner.scores).filter((scorer) => lead(scorer) < 0);
  if (!ahead.length) return "The first is the likeliest for its length.";
  const won = `The first beats the second on ${inWords(ahead)}`;
  return behind.length ? `${won}, and wins though it trails on ${inWords(behind)}.` : `${won}.`;
}

export function legend(scores) {
  const scorers = used(scores);
  const meanings = scorers.map(({ label, meaning }) => `${label}: ${meaning}.`).join(" ");
  const total = scorers.length > 1 ? "their weighted sum" : "the same";
  const alone = scorers.length === 1 ? " This route uses no reverse or language model." : "";
  return scores && `${meanings} Total: ${total}, allowing for length. Higher is better.${alone}`;
}

// One sentence's candidates with their scores, any of which can be swapped in.

import { Latest } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { legend, scoreCells, verdict } from "./scores.js";
import { announce, badge, problem, skeleton } from "./widgets.js";

const RUNNERS_UP = 4;

const [panel, body] = ["alternatives", "alternatives-body"].map(byId);
const requests = new Latest();
let picked = null;

/** `sentence` has its `element`, the `request` for it, the `original` wording, and `swapIn`. */
export function open(sentence) {
  const { element, request } = sentence;
  close();
  picked = element;
  picked.ariaExpanded = true;
  panel.hidden = false;
  fill(byId("alternatives-source"), request.text).lang = request.source;
  fill(body, skeleton());
  byId("alternatives-title").focus({ preventScroll: true });
  requests.call("POST", "translate", {
    // Only at this quality do the reverse and language models have a say.
    body: { ...request, quality: "best", alternatives: RUNNERS_UP },
    done: ({ translations: [winner] }) => list(winner, sentence),
    failed: (error) =>
      fill(
        body,
        problem(error, () => open(sentence)),
      ),
  });
}

export function close() {
  requests.cancel();
  panel.hidden = true;
  if (picked) picked.ariaExpanded = false;
  picked = null;
}

function dismiss() {
  picked?.focus();
  close();
}

function list(winner, { original, swapIn }) {
  const candidates = [winner, ...winner.alternatives];
  // A narrower search may have settled on a wording that this one has passed over.
  const passedOver = candidates.some(({ text }) => text === original) ? [] : [{ text: original }];
  const shown = picked.textContent;
  const row = (candidate) => {
    const onclick = () => {
      swapIn(candidate.text);
      announce("Sentence replaced.");
      dismiss();
    };
    const wording = h("span", { lang: winner.target, dir: "auto", translate: false });
    fill(wording, differences(candidate.text, shown, winner.target));
    return h(
      "button.candidate",
      { onclick, ariaPressed: candidate.text === shown },
      h("span", wording, candidate === winner && badge("Best", "good")),
      scoreCells(candidate, candidates) ?? h("span.muted", "From a quicker search"),
    );
  };
  fill(
    body,
    h(
      "ol",
      [...candidates, ...passedOver].map((candidate) => h("li", row(candidate))),
    ),
    h("div.verdict", h("p", verdict(candidates)), h("p.muted", legend(winner.scores))),
  );
  // The panel floats over the foot of the window, and must not cover the sentence.
  picked.style.scrollMarginBottom = `calc(${panel.offsetHeight}px + 2rem)`;
  picked.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

/** Marks the words that `other` lacks. */
function differences(text, other, language) {
  const segmenter = new Intl.Segmenter(language, { granularity: "word" });
  const words = (string) => Array.from(segmenter.segment(string), ({ segment }) => segment);
  const known = new Set(words(other));
  return words(text).map((word) => (known.has(word) ? word : h("mark", word)));
}

byId("alternatives-close").onclick = dismiss;
byId("text-view").onkeydown = ({ key }) => {
  if (key === "Escape") dismiss();
};

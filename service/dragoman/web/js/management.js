// The dialogs in which an admin pulls, promotes and rolls back.

import { call } from "./api.js";
import { h, offer } from "./dom.js";
import { direction } from "./format.js";
import { ask, field } from "./widgets.js";

const SHARES = [
  ["", "Send it all requests"],
  ["0.5", "Try it on half of the requests"],
  ["0.1", "Try it on a tenth of the requests"],
];

export function askToPull(changed) {
  const pairs = h("input", { type: "text", required: true, placeholder: "de-fr, fr-de" });
  return ask({
    title: "Pull models",
    body: [
      h("p", "Downloads the best model for each direction and converts it. This can take minutes."),
      field("Directions", pairs),
    ],
    confirm: "Pull",
    async action() {
      const directions = pairs.value.split(/[\s,;]+/).filter(Boolean);
      await changed(await call("POST", "models/pull", { body: { directions } }));
    },
  });
}

export function askToRollBack(route, { changed }) {
  // Named outright, so that a page that is out of date does what it has said.
  const version = route.rollback.split("@")[1];
  return ask({
    title: `Roll back ${direction(route)}?`,
    body: h("p", `${route.rollback} will serve all requests again.`),
    confirm: "Roll back",
    action: () => call("POST", `routes/${route.direction}/rollback?to=${version}`).then(changed),
  });
}

export function askToEndTrial(route, { changed }) {
  return ask({
    title: `Promote ${route.trial.route.name}?`,
    body: h("p", "It will serve all requests. You can roll back afterwards."),
    confirm: "Promote",
    action: () => call("POST", `routes/${route.direction}/promote`, { body: {} }).then(changed),
  });
}

export function askToPromote(route, { models, changed }) {
  const able = models
    .filter((one) => one.kind === "translation" && one.sources.includes(route.source))
    .filter((one) => one.targets.includes(route.target))
    .map((one) => one.model);
  const untried = able.find((name) => !route.live?.forward.includes(name));
  const model = offer(
    h("select", { required: true }),
    able.map((name) => [name, name]),
    untried,
  );
  const [sources, references] = [0, 1].map(() => h("input", { type: "file", required: true }));
  const share = offer(h("select"), SHARES);
  return ask({
    title: `Promote a model for ${direction(route)}`,
    body: [
      h("p", "The model, by itself, is compared with the live route on 50 or more sentences."),
      field("Model", model),
      field("Source sentences, one a line", sources),
      field("Their reference translations", references),
      field("If it passes", share),
    ],
    confirm: "Compare and promote",
    async action() {
      const body = {
        candidate: { forward: [model.value] },
        sources: await linesOf(sources.files[0]),
        references: await linesOf(references.files[0]),
        share: Number(share.value) || undefined,
      };
      await changed(await call("POST", `routes/${route.direction}/promote`, { body }));
    },
  });
}

async function linesOf(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true })
      .decode(bytes)
      .trimEnd()
      .split(/\r\n|\r|\n/);
  } catch {
    throw new Error(`${file.name} is not in UTF-8. Save it in that encoding.`);
  }
}

// The rows that describe a route, a model and a task.

import { isAdmin } from "./access.js";
import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { count, decimal, direction, dotted, languageName, size, when } from "./format.js";
import { askToEndTrial, askToPromote, askToRollBack } from "./management.js";
import { badge, button, problem } from "./widgets.js";

const LANGUAGES_NAMED = 6;
const MODEL_STATES = {
  loaded: ["Loaded", "good"],
  stored: ["Stored"],
  failed: ["Failed", "danger"],
};
const TASK_STATES = {
  waiting: ["Waiting"],
  running: ["Running"],
  done: ["Done", "good"],
  failed: ["Failed", "danger"],
};
const TASK_KINDS = { pull: "Pull", import: "Import", promote: "Promote" };
const EVENTS = {
  set: "Set",
  trial: "Began a trial of",
  promote: "Promoted",
  rollback: "Rolled back to",
  drop: "Dropped",
};

const percent = (share) => `${Math.round(100 * share)}%`;

const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => value && h("div", h("dt", name), h("dd", value))),
  );

const failure = (message) => message && problem({ message });

const workers = ({ via, forward, reverse, language_model }) =>
  via
    ? `Through ${languageName(via)}`
    : dotted(
        forward.join(" + "),
        reverse && `reverse ${reverse}`,
        language_model && `language model ${language_model}`,
      );

/** `context` has the stored `models`, the `better` ones to be had, and a `changed` listener. */
export function routeRow(route, context) {
  const { live, trial, serving, error } = route;
  const [source, target] = route.direction.split("-");
  const better = context.better[route.direction];
  const state = serving ? badge(`Serving ${serving}`, "good") : badge("Not serving", "warning");
  const about = h(
    "div.about",
    h("div.row", h("h3", direction({ source, target })), state),
    h("span.muted", live ? workers(live) : "Dropped"),
    trial && h("span.muted", `On trial with ${percent(trial.share)}: ${workers(trial.route)}`),
    better && h("span.muted", `A better model can be pulled: ${better}`),
  );
  const actions = isAdmin() && routeActions({ ...route, source, target }, context);
  return h("li", h("div.item", about, actions), failure(error), history(route));
}

function routeActions(route, context) {
  const action = (label, ask) => {
    const control = button("", label, () => void ask(route, context));
    return Object.assign(control, { ariaLabel: `${label}: ${direction(route)}` });
  };
  return h(
    "div.row.actions",
    route.rollback && action("Roll back", askToRollBack),
    route.trial ? action("Make the trial live", askToEndTrial) : action("Promote", askToPromote),
  );
}

function history(route) {
  const list = h("ul");
  const ontoggle = async ({ newState }) => {
    if (newState !== "open") return;
    try {
      const { versions, events } = await call("GET", `routes/${route.direction}/history`);
      const rows = events.toReversed().map((event) => eventRow(event, versions));
      fill(list, rows.length ? rows : h("li.muted", "No changes are recorded."));
    } catch (error) {
      fill(list, h("li", problem(error)));
    }
  };
  return h("details", { ontoggle }, h("summary", "History"), list);
}

function eventRow({ time, action, version, comparison }, versions) {
  const route = versions.find((one) => one.version === version);
  const scores = (comparison?.scores ?? []).map(({ metric, live, candidate, p_value }) => [
    `${metric} on ${count(comparison.lines, "line")}`,
    `${decimal(live, 1)} → ${decimal(candidate, 1)} (p = ${decimal(p_value, 3)})`,
  ]);
  const about = h(
    "div.about",
    `${EVENTS[action]} ${route?.name ?? ""}`,
    h("span.muted", dotted(route && workers(route), time && when(time))),
  );
  return h("li.item", about, facts(scores));
}

export function modelRow(model) {
  const codes = [...new Set([...model.sources, ...model.targets])];
  const languages =
    codes.length > LANGUAGES_NAMED
      ? count(codes.length, "language")
      : codes.map(languageName).join(", ");
  const title = h(
    "div.row",
    h("h3", model.model),
    badge(...MODEL_STATES[model.state]),
    model.non_commercial && badge("Not for commercial use", "warning"),
  );
  const kind = model.kind === "language" && "Language model";
  const about = h("div.about", title, h("span.muted", dotted(kind, languages, model.origin)));
  const figures = facts([
    ...Object.entries(model.scores).map(([name, score]) => [name, decimal(score, 1)]),
    ["Serves", model.routes.join(", ")],
    ["Licence", model.licence ?? "Unknown"],
    ["Size", dotted(size(model.bytes), model.precision)],
  ]);
  return h("li", h("div.item", about, figures), failure(model.error));
}

export function taskRow({ kind, subject, status, step, done, total, notices, error }) {
  const title = `${TASK_KINDS[kind]} ${subject}`;
  const measure = total ? { max: total, value: done } : {};
  const about = h(
    "div.about",
    h("div.row", h("strong", title), badge(...TASK_STATES[status])),
    status === "running" && [
      h("span.muted", step),
      h("progress", { ariaLabel: title, ...measure }),
    ],
    notices.map((notice) => h("span.muted", notice)),
  );
  return h("li", h("div.item", about), failure(error));
}

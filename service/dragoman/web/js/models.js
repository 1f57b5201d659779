// Routes and stored models. With an admin key, also the tasks that are changing them.

import { access, isAdmin } from "./access.js";
import { call } from "./api.js";
import { loadLanguages } from "./choices.js";
import { byId, fill, h } from "./dom.js";
import { modelRow, routeRow, taskRow } from "./inventory.js";
import { askToPull } from "./management.js";
import { empty, problem, skeleton } from "./widgets.js";

const POLL_MILLISECONDS = 1000;

const [view, inventory, tasks] = ["models-view", "inventory", "tasks"].map(byId);
/** Tasks that were seen at work, whose outcome stays on the page. */
const followed = new Set();
let timer;

export function show() {
  byId("pull").hidden = !isAdmin();
  fill(byId("models-note"), "A route says which models serve a direction. ", permission());
  if (!inventory.firstChild) fill(inventory, h("div.card", skeleton()));
  refresh();
}

function permission() {
  if (isAdmin()) return null;
  if (access.management) return "Changing them takes an admin key.";
  return ["To change them here, make a key: ", h("code", "dragoman keys create NAME --admin")];
}

/** `task` is one that has just been started. */
async function refresh(task) {
  if (task?.id) followed.add(task.id);
  // In this order, a task that ends in between is not missed.
  if (isAdmin()) await showTasks();
  await showInventory();
}

async function showInventory() {
  try {
    const lists = [call("GET", "routes"), call("GET", "models"), loadLanguages()];
    const [{ routes }, { models, better }] = await Promise.all(lists);
    const context = { models, better, changed: refresh };
    fill(
      inventory,
      section(
        "Routes",
        routes.map((route) => routeRow(route, context)),
      ),
      section("Models", models.map(modelRow)),
      !routes.length && !models.length && empty("Nothing here yet", "Pull a direction to begin."),
    );
  } catch (error) {
    fill(inventory, problem(error, refresh));
  }
}

const section = (title, rows) =>
  rows.length && [h("h2", title), h("ul.card.list", { ariaLabel: title }, rows)];

async function showTasks(wereAtWork = 0) {
  try {
    const { tasks: all } = await call("GET", "tasks");
    const atWork = all.filter(({ status }) => status === "waiting" || status === "running");
    for (const { id } of atWork) followed.add(id);
    fill(tasks, all.filter(({ id }) => followed.has(id)).map(taskRow));
    if (atWork.length < wereAtWork) showInventory();
    clearTimeout(timer);
    if (atWork.length && !view.hidden) {
      timer = setTimeout(showTasks, POLL_MILLISECONDS, atWork.length);
    }
  } catch (error) {
    fill(tasks, h("li", problem(error, refresh)));
  }
}

byId("pull").onclick = () => askToPull(refresh);

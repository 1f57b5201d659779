// Takes files, and keeps the list of jobs up to date.

import { call, Latest } from "./api.js";
import { offerGlossaries, offerSources, offerTargets } from "./choices.js";
import { byId, fill, h } from "./dom.js";
import { JobRow } from "./job.js";
import { announce, problem } from "./widgets.js";

const PAGE = 10;
const MOST_JOBS = 200;
const POLL_MILLISECONDS = 1500;

const [view, order, list] = ["documents-view", "order", "jobs"].map(byId);
const { source, target, glossary_id: glossary } = order.elements;
const requests = new Latest();
const rows = new Map();
let limit = PAGE;
let timer;

export function show() {
  offerSources(source);
  offerTargets(target, source.value);
  offerGlossaries(glossary);
  refresh();
}

function refresh() {
  clearTimeout(timer);
  if (view.hidden) return;
  return requests.call("GET", `documents?limit=${limit}`, {
    done({ jobs }) {
      fill(byId("jobs-problem"));
      arrange(jobs);
      byId("more-jobs").hidden = jobs.length < limit || limit >= MOST_JOBS;
      if (jobs.some((job) => !job.finished_at)) timer = setTimeout(refresh, POLL_MILLISECONDS);
    },
    failed(error) {
      fill(byId("jobs-problem"), problem(error, refresh));
      timer = setTimeout(refresh, 4 * POLL_MILLISECONDS);
    },
  });
}

/** Rows stay where they are, so that none loses the focus. */
function arrange(jobs) {
  for (const [id, row] of rows) {
    if (jobs.some((job) => job.id === id)) continue;
    row.element.remove();
    rows.delete(id);
  }
  jobs.forEach((job, index) => {
    if (!rows.has(job.id)) {
      rows.set(job.id, new JobRow(job, refresh));
      list.insertBefore(rows.get(job.id).element, list.children[index] ?? null);
    }
    rows.get(job.id).update(job);
  });
}

async function upload(files) {
  if (!files.length) return;
  const body = new FormData();
  for (const [name, value] of new FormData(order)) if (value) body.append(name, value);
  for (const file of files) body.append("file", file);
  const label = `Sending ${files.length > 1 ? `${files.length} files` : files[0].name}`;
  const sending = h(
    "div.card.padded.item",
    h("div.about", label, h("progress", { ariaLabel: label })),
  );
  for (const old of byId("uploads").querySelectorAll(".notice")) old.remove();
  byId("uploads").append(sending);
  announce(label);
  try {
    await call("POST", "documents", { body });
    await refresh();
    sending.remove();
  } catch (error) {
    sending.replaceWith(problem(error, () => upload(files)));
  }
}

source.onchange = () => offerTargets(target, source.value);
byId("files").onchange = ({ target: picker }) => {
  upload([...picker.files]);
  picker.value = "";
};
byId("more-jobs").onclick = () => {
  limit += PAGE;
  refresh();
};

// A file may be dropped anywhere. Left to the browser, it would replace the page.
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
const highlight = (isOver) => byId("dropzone").classList.toggle("over", isOver);
addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  if (!byId("text-view").hidden) location.hash = "documents";
  highlight(true);
});
addEventListener("dragleave", () => highlight(false));
addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  highlight(false);
  if (view.hidden) return;
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    byId("uploads").append(problem(new Error("A folder cannot be sent as it is. Zip it first.")));
  } else {
    upload([...event.dataTransfer.files]);
  }
});

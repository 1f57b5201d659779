// Starts the page, and shows the view that the address names.

import "./theme.js";
import { askForKey, isLockedOut, loadAccess } from "./access.js";
import { hasLanguages, loadLanguages } from "./choices.js";
import * as documents from "./documents.js";
import { byId, fill, h } from "./dom.js";
import * as glossaries from "./glossaries.js";
import * as models from "./models.js";
import * as text from "./text.js";
import { button, empty, problem } from "./widgets.js";

const views = { text, documents, glossaries, models };

function navigate(event) {
  const wanted = location.hash.slice(1);
  const current = Object.hasOwn(views, wanted) ? wanted : "text";
  const usable = hasLanguages() || current === "models";
  for (const name of Object.keys(views)) {
    const link = document.querySelector(`nav a[href="#${name}"]`);
    link.ariaCurrent = name === current ? "page" : null;
    byId(`${name}-view`).hidden = name !== current || !usable;
    if (name === current) document.title = `${link.text} · Dragoman`;
  }
  if (!usable) return fill(byId("page-problem"), noLanguages());
  fill(byId("page-problem"));
  if (event) byId(`${current}-title`).focus();
  views[current].show();
}

const noLanguages = () =>
  empty("No languages yet", "On the server, run ", h("code", "dragoman models pull en-de"), ".");

function locked() {
  const notice = empty("This server needs a key", "Whoever runs it can make one for you.");
  notice.append(button(".primary", "Enter your key", askForKey));
  return notice;
}

async function start() {
  try {
    await loadAccess();
    if (isLockedOut()) return fill(byId("page-problem"), locked());
    await loadLanguages();
  } catch (error) {
    return fill(byId("page-problem"), problem(error, start));
  }
  onhashchange = navigate;
  navigate();
}

start();

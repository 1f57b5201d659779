// What every view uses to act, to ask and to tell.

import { byId, fill, h, icon } from "./dom.js";

const TOAST_MILLISECONDS = 2500;
const MILLISECONDS_TO_READ_A_LETTER = 50;
let toastTimer;

export function toast(message) {
  fill(byId("toast"), message);
  clearTimeout(toastTimer);
  const stay = TOAST_MILLISECONDS + MILLISECONDS_TO_READ_A_LETTER * message.length;
  toastTimer = setTimeout(() => fill(byId("toast")), stay);
}

/** For screen readers only. */
export const announce = (message) => fill(byId("announcer"), message);

/** A handler that ignores presses while it runs, and reports its failure. */
export function guarded(action, report = (error) => toast(error.message)) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      report(error);
    } finally {
      control.ariaBusy = null;
    }
  };
}

export const button = (style, content, action) =>
  h(`button${style}`, { type: "button", onclick: guarded(action) }, content);

export const iconButton = (name, label, action) =>
  Object.assign(button(".quiet.square", icon(name), action), { ariaLabel: label, title: label });

export const field = (label, control) => h("label.field", label, control);

export const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);

export const empty = (title, ...advice) => h("div.card.empty", h("h2", title), h("p", advice));

export const skeleton = () =>
  h("div.skeleton", { role: "img", ariaLabel: "Loading" }, h("span"), h("span"), h("span"));

export function problem(error, retry) {
  const again = retry && button("", "Try again", retry);
  return h("div.notice.danger", { role: "alert" }, icon("warning"), h("div", error.message), again);
}

export function warning({ message, sentence }) {
  const quoted = sentence && h("q", { dir: "auto" }, sentence);
  return h("div.notice.warning", icon("warning"), h("div", message, quoted));
}

/** A dialog that stays open until `action` succeeds. Resolves to whether it did. */
export function ask({ title, body, confirm, action = () => {} }) {
  const failure = h("div");
  const submit = async () => {
    await action();
    dialog.close("done");
  };
  const form = h(
    "form",
    { onsubmit: guarded(submit, (error) => fill(failure, problem(error))) },
    h("h2", title),
    body,
    failure,
    h(
      "footer.row",
      button("", "Cancel", () => dialog.close()),
      h("button.primary", confirm),
    ),
  );
  const dialog = h("dialog.card.padded", { ariaLabel: title }, form);
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

// Who is using the page: asks for a key where the server wants one.

import { call } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { count, dotted } from "./format.js";
import { recall, remember } from "./preferences.js";
import { ask, field } from "./widgets.js";

/** The reply of `GET /v1/access`. */
export let access;

export const isAdmin = () => access.key?.scope === "admin";

export const isLockedOut = () => access.key_required && !access.key;

export async function loadAccess() {
  try {
    access = await call("GET", "access");
  } catch (error) {
    if (error.status !== 401 || !recall("key")) throw error;
    remember("key", null); // It has been revoked.
    return loadAccess();
  }
  byId("key").hidden = !access.key_required;
  fill(byId("key-name"), access.key?.name ?? "Enter key");
}

/** Reloading leaves nothing on the page that belongs to the key before. */
function switchTo(key, options) {
  remember("key", key, options);
  location.reload();
}

export function askForKey() {
  const secret = h("input", { type: "password", required: true, autocomplete: "off" });
  const lasting = h("input", { type: "checkbox" });
  return ask({
    title: "Enter your key",
    body: [field("API key", secret), h("label.row", lasting, "Remember it on this device")],
    confirm: "Continue",
    async action() {
      const key = secret.value.trim();
      if (!/^[!-~]+$/.test(key)) throw new Error("That is not a key. Paste it again.");
      await call("GET", "access", { key });
      switchTo(key, { lasting: lasting.checked });
    },
  });
}

async function showKey() {
  await loadAccess().catch(() => {}); // The figures from before will do.
  if (!access.key) return askForKey();
  const { name, characters, characters_per_month: quota } = access.key;
  const usage = `${count(characters, "character")} this month`;
  const limit = quota && `at most ${quota.toLocaleString("en")}`;
  return ask({
    title: name,
    body: h("p", dotted(isAdmin() && "Admin key", usage, limit)),
    confirm: "Forget this key",
    action: () => switchTo(null),
  });
}

byId("key").onclick = () => (access.key ? showKey() : askForKey());

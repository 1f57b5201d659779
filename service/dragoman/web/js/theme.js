// Light or dark: the system's, unless the user has chosen the other.

import { byId } from "./dom.js";
import { recall, remember } from "./preferences.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const system = () => (systemIsDark.matches ? "dark" : "light");
const root = document.documentElement;

function apply(theme) {
  root.dataset.theme = theme ?? system();
  byId("theme").ariaPressed = root.dataset.theme === "dark";
}

byId("theme").onclick = () => {
  const theme = root.dataset.theme === "dark" ? "light" : "dark";
  remember("theme", theme === system() ? null : theme);
  apply(theme);
};
systemIsDark.onchange = () => apply(recall("theme"));
apply(recall("theme"));

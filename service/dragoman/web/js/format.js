// Numbers, times and languages in words.

const languageNames = new Intl.DisplayNames("en", { type: "language" });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const decimal = (number, digits) => number.toFixed(digits).replace("-", "−");

export const size = (bytes) =>
  bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

export const languageName = (code) => (code === "mul" ? "Any language" : languageNames.of(code));

export const direction = ({ source, target }) =>
  `${languageName(source)} → ${languageName(target)}`;

export function duration(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? ["second", 1];
  return count(Math.max(1, Math.round(seconds / length)), unit);
}

export function when(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  return unit ? relative.format(Math.round(seconds / length), unit) : "just now";
}

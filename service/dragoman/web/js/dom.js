// Builds elements. A string always becomes a text node, never markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** `h("p.muted", {title}, "text", child)`. The properties may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

/** Replaces the children. Lists are flattened, and empty values left out. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** Offers `[value, label]` pairs, and keeps `wanted` chosen if it is among them. */
export function offer(select, choices, wanted = select.value) {
  fill(
    select,
    choices.map(([value, label]) => new Option(label, value)),
  );
  if (choices.some(([value]) => value === wanted)) select.value = wanted;
  return select;
}

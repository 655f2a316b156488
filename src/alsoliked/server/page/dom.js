// Building the page. Text only ever becomes text nodes, so no id or title can act as markup.

import { addressOf } from "./address.js";

const SVG = "http://www.w3.org/2000/svg";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const present = (children) => children.flat(Infinity).filter(Boolean);

export const h = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

const ICONS = {
  like: "M12 20s-7.5-4.6-7.5-10.2A4.2 4.2 0 0 1 12 7.4a4.2 4.2 0 0 1 7.5 2.4C19.5 15.4 12 20 12 20z",
  dislike: "M16 4v10l-4 7c-1.7 0-2.6-1.2-2.3-2.7L10.4 15H6a2 2 0 0 1-2-2.4l1.3-7A2 2 0 0 1 7.3 4H20v10h-4",
  hide: "M3 12s3.2-6 9-6 9 6 9 6-3.2 6-9 6-9-6-9-6zM5 20 19 4",
  add: "M12 5v14M5 12h14",
  remove: "M6 6l12 12M18 6 6 18",
};

export const icon = (name) =>
  svg("svg", { viewBox: "0 0 24 24", class: "icon", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const whole = new Intl.NumberFormat("en").format;
export const decimal = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
export const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent" }).format;
export const count = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;

export const nameOf = (row) => row.title ?? row.item ?? row.user;

// bdi keeps a right-to-left title from turning the sentence around it.
export const named = (row) => h("bdi", {}, nameOf(row));
export const linkTo = (row, attributes = {}) => h("a", { href: addressOf(row), ...attributes }, named(row));

// The second click of a double click would land on whatever had taken the first one's place.
export function ignoreDoubleClicks() {
  const ignore = (event) => {
    if (event.detail < 2 || !event.target.closest("a, button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}

let toastTimer;

// A message that `stays` does so until the next takes its place, or it is closed.
export function toast(message, { undo, stays } = {}) {
  const place = document.getElementById("toast");
  const close = () => place.replaceChildren();
  const button = undo ? h("button", { onclick: undo }, "Undo") : stays && h("button", { onclick: close }, "Close");
  place.replaceChildren(h("div", {}, h("span", {}, message), button));
  clearTimeout(toastTimer);
  if (!stays) toastTimer = setTimeout(close, 10_000);
}

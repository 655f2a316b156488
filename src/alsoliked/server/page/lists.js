// The panels that hold lists, and the rows in them.

import { count, decimal, h, icon, linkTo, nameOf, percent, present, whole } from "./dom.js";

const NAMED_REASONS = 2;
const SHADED_REASONS = 3;
const LONGEST = 100;

// A titled list that loads by `fetch(n)`, can grow, and keeps the keyboard's place as it changes.
export function panel({ title, hint, empty, fetch, row, tools, size = 10, longest = LONGEST }) {
  const body = h("div", { class: "body" });
  const node = h(
    "section",
    { class: "panel", "aria-label": title },
    h("header", {}, h("div", {}, h("h2", {}, title), hint && h("p", { class: "hint" }, hint)), tools),
    body,
  );
  let n = size;
  let latest = 0;

  async function load() {
    const mine = ++latest;
    node.setAttribute("aria-busy", "true");
    const content = await fetch(n).then(listed, (error) => [
      h("p", { class: "problem", role: "alert" }, error.message),
      h("button", { class: "more", onclick: load }, "Try again"),
    ]);
    if (mine !== latest) return;
    const restore = rememberFocus(body);
    body.replaceChildren(...present(content));
    restore();
    node.removeAttribute("aria-busy");
  }

  function listed({ results, total }) {
    if (!results.length) return [h("p", { class: "empty" }, empty)];
    const top = Math.max(...results.map((each) => (each.source === "popular" ? 0 : each.score)));
    const more = () => {
      n = Math.min(longest, n + 2 * size);
      load();
    };
    return [
      h("ol", {}, results.map((each, place) => row(each, { top, place, results }))),
      (total === undefined ? results.length === n : total > results.length) && n < longest &&
        h("button", { class: "more", onclick: more }, "Show more"),
    ];
  }

  load();
  return { node, load };
}

// Focus goes to the same control of whichever row takes this row's place.
function rememberFocus(body) {
  const active = document.activeElement;
  if (!body.contains(active)) return () => {};
  const controls = (row) => [...row.querySelectorAll("a, button")].reverse();
  const rows = [...body.querySelectorAll("li")];
  const row = active.closest("li");
  const place = row ? rows.indexOf(row) : rows.length;
  const control = row ? controls(row).indexOf(active) : -1;
  return () => {
    const now = [...body.querySelectorAll("li")];
    const heir = now[Math.min(place, now.length - 1)];
    const next = heir && (controls(heir).at(control) ?? controls(heir).at(-1));
    (next ?? document.querySelector("h1")).focus({ preventScroll: true });
  };
}

export function row(subject, { figure, note, bar, actions, badge, ...attributes } = {}) {
  return h(
    "li",
    attributes,
    h(
      "div",
      { class: "about" },
      h(
        "div",
        { class: "line" },
        linkTo(subject, { class: "name" }),
        badge,
        figure && h("span", { class: "figure" }, figure),
      ),
      bar,
      note && h("p", { class: "note" }, note),
    ),
    actions && h("div", { class: "actions" }, actions),
  );
}

// As long as the score, and shaded by its strongest reasons.
export function scoreBar(score, top, reasons = []) {
  const parts = reasons.slice(0, SHADED_REASONS).filter((reason) => reason.score > 0);
  const gains = reasons.reduce((sum, reason) => sum + Math.max(0, reason.score), 0);
  const width = (share) => ({ width: `${Math.min(1, Math.max(0, share)) * 100}%` });
  return h(
    "div",
    { class: "track", "aria-hidden": "true" },
    h(
      "div",
      { class: parts.length ? "fill shaded" : "fill", style: width(score / top) },
      parts.map((part) => h("span", { style: width(part.score / gains) })),
    ),
  );
}

export function resultRow(result, { top }, extras = {}) {
  if (result.source === "popular") {
    const note = `Popular: liked by ${count(result.score, "person", "people")}`;
    return row(result, { note, ...extras });
  }
  return row(result, {
    figure: decimal(result.score),
    bar: scoreBar(result.score, top, result.because),
    note: because(result.because ?? []),
    ...extras,
  });
}

function because(reasons) {
  const gains = reasons.filter((reason) => reason.score > 0);
  const total = gains.reduce((sum, reason) => sum + reason.score, 0);
  const named = gains.slice(0, NAMED_REASONS).map((reason) => [
    nameOf(reason) == null ? "people with like taste" : linkTo(reason, { tabindex: -1 }),
    gains.length > 1 && h("span", { class: "share" }, ` ${percent(reason.score / total)}`),
  ]);
  return named.length ? ["Because of ", sentence(named, gains.length)] : null;
}

export function sentence(named, total) {
  const parts = total > named.length ? [...named, `${whole(total - named.length)} more`] : named;
  return parts.map((part, place) => [place > 0 && (place < parts.length - 1 ? ", " : " and "), part]);
}

export const iconButton = (name, label, onclick, pressed) =>
  h(
    "button",
    { class: `tool ${name}`, title: label, "aria-label": label, "aria-pressed": pressed?.toString(), onclick },
    icon(name),
  );

export function categoryChooser(categories, onchange) {
  if (!categories.length) return null;
  return h(
    "select",
    { "aria-label": "Category", onchange: (event) => onchange(event.target.value || undefined) },
    h("option", { value: "" }, "All categories"),
    categories.map((name) => h("option", { value: name }, name)),
  );
}

export const heading = (kind, title, ...details) =>
  h(
    "div",
    { class: "heading" },
    h("p", { class: "kind" }, kind),
    h("h1", { tabindex: -1 }, h("bdi", {}, title)),
    details,
  );

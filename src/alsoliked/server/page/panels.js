// The panels that hold lists.

import { address, keepInAddress } from "./address.js";
import { h, present } from "./dom.js";

// The most that the service explains at once.
const PAGE = 100;

export const heading = (kind, title, ...details) =>
  h("div", { class: "heading" }, h("p", { class: "kind" }, kind), h("h1", { tabindex: -1 }, h("bdi", {}, title)), details);

export const card = ({ title, hint, tools }, ...content) =>
  h(
    "section",
    { class: "panel", "aria-label": title },
    h("header", {}, h("div", {}, h("h2", {}, title), hint && h("p", { class: "hint" }, hint)), tools),
    content,
  );

// The first `n` rows of a list, from as many calls of `fetch({ n, offset })` as that takes.
export async function fetched(fetch, n, results = []) {
  for (;;) {
    const page = { n: Math.min(PAGE, n - results.length), offset: results.length };
    const reply = await fetch(page);
    results = [...results, ...reply.results];
    const hasMore = reply.total === undefined ? reply.results.length === page.n : reply.total > results.length;
    if (!hasMore || results.length >= n) return { ...reply, results, hasMore };
  }
}

// A titled list that can grow to any length, and keeps the keyboard's place as it changes.
// `arrange` sees each list that is about to be shown, and gives the rows to show.
export function panel({ title, hint, tools, empty, fetch, row, size = 10, arrange = (list) => list.results }) {
  const body = h("div", { class: "body" });
  const node = card({ title, hint, tools }, body);
  let n = size;
  let latest = 0;

  // The rows that are `kept` are not fetched again, and stay if no more can be had.
  async function load(kept = []) {
    const mine = ++latest;
    node.setAttribute("aria-busy", "true");
    let content;
    try {
      const list = await fetched(fetch, n, kept);
      if (mine !== latest) return;
      content = listed(await arrange(list), list);
    } catch (error) {
      content = [
        kept.length > 0 && body.querySelector("ol"),
        h("p", { class: "problem", role: "alert" }, error.message),
        h("button", { class: "more", onclick: () => load(kept) }, "Try again"),
      ];
    }
    if (mine !== latest) return;
    const restore = rememberFocus(body);
    body.replaceChildren(...present(content));
    restore();
    node.removeAttribute("aria-busy");
  }

  function listed(results, list) {
    if (!results.length) return [h("p", { class: "empty" }, empty)];
    const top = results.reduce((most, each) => Math.max(most, ["popular", "trending"].includes(each.source) ? 0 : each.score), 0);
    const more = () => {
      n = list.results.length + Math.max(2 * size, list.results.length);
      load(list.results);
    };
    return [
      h("ol", {}, results.map((each, place) => row(each, { top, place, results }))),
      list.hasMore && h("button", { class: "more", onclick: more }, "Show more"),
    ];
  }

  load();
  return { node, load: () => load() };
}

// Focus goes to the same control of whichever row takes this row's place.
function rememberFocus(body) {
  const active = document.activeElement;
  if (!body.contains(active)) return () => {};
  const controls = (row) => [...row.querySelectorAll(".name, .actions button")].reverse();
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

export const categoryChooser = (categories, onchange, name = "category") =>
  chooser({ name, label: "Category", all: "All categories" }, categories, onchange);

// A menu whose choice is kept in the address under `name`.
export function chooser({ name, label, all }, choices, onchange) {
  const value = () => address().get(name) || undefined;
  const choose = ({ target }) => {
    keepInAddress(name, target.value ? [target.value] : []);
    onchange();
  };
  const names = [...new Set([...choices, value()])].filter(Boolean);
  const node =
    names.length > 0 &&
    h(
      "select",
      { "aria-label": label, onchange: choose },
      h("option", { value: "" }, all),
      names.map((each) => h("option", { value: each, selected: each === value() }, each)),
    );
  return { node, value };
}

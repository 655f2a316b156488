// A search box with suggestions, after the ARIA combobox pattern.

import { get } from "./api.js";
import { count, h, named } from "./dom.js";
import { fetched } from "./panels.js";

const PAUSE_MS = 90;
const FIRST = { items: 6, users: 4 };
const MORE = 20;
let boxes = 0;

// Items and people; then a row for more, if there are more, and one for an id that nobody has.
async function matches(q, people, things, extra) {
  const some = async (kind) => {
    const n = FIRST[kind] + extra;
    const { results } = await fetched((page) => get(`search/${kind}`, { q, ...page }), n + 1);
    return [results.slice(0, n), results.length > n];
  };
  const [[items, moreItems], [users, moreUsers], own] = await Promise.all([
    things ? some("items") : [[]],
    people ? some("users") : [[]],
    // Someone who is newer than the table is not in its index.
    people && q ? get("history", { user: q, n: 1 }) : {},
  ]);
  const isListed = users.some((row) => row.user === q);
  const all = [...items, ...users, ...(own.total && !isListed ? [{ user: q, items: own.total }] : [])];
  const isExact = (row) => [row.user, row.item, row.title].some((text) => text?.toLowerCase() === q.toLowerCase());
  return [
    ...all.filter(isExact),
    ...all.filter((row) => !isExact(row)),
    ...(moreItems || moreUsers ? [{ more: true }] : []),
    ...(people && q && !own.total && !isListed ? [{ user: q, stranger: true }] : []),
  ];
}

function describe(row) {
  if (row.more) return ["Show more matches"];
  if (row.stranger) return [named(row), h("span", {}, "Nobody has this id. Open as a stranger")];
  const detail = "item" in row ? `Item, liked by ${count(row.liked_by, "person", "people")}` : `Person, ${count(row.items, "item")}`;
  return [named(row), h("span", {}, detail)];
}

export function searchBox({ label, people, things = true, choose }) {
  const id = `search-${++boxes}`;
  const keepFocus = (event) => event.preventDefault();
  const list = h("div", { id, role: "listbox", "aria-label": label, hidden: true, onmousedown: keepFocus });
  const input = h("input", {
    type: "search",
    role: "combobox",
    placeholder: label,
    "aria-label": label,
    "aria-controls": id,
    "aria-expanded": "false",
    "aria-autocomplete": "list",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    maxlength: 4096,
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(suggest, PAUSE_MS, 0);
    },
    onkeydown: press,
    onblur: close,
  });
  let found = [];
  let foundFor = null;
  let active = -1;
  let extra = 0;
  let timer;

  async function suggest(more = 0) {
    const q = input.value.trim();
    let problem = `Nothing matches “${q}”.`;
    const rows = await matches(q, people, things, more).catch((error) => ((problem = error.message), []));
    if (q !== input.value.trim() || document.activeElement !== input) return;
    const place = more ? found.findIndex((row) => row.more) : 0;
    [found, foundFor, extra, active] = [rows, q, more, -1];
    const isEmpty = rows.every((row) => row.stranger);
    list.replaceChildren(...(isEmpty ? [h("p", { class: "empty", role: "alert" }, problem)] : []), ...rows.map(option));
    list.hidden = false;
    input.setAttribute("aria-expanded", "true");
    input.removeAttribute("aria-activedescendant");
    if (!isEmpty) activate(place);
  }

  const option = (row, place) => h("div", { id: `${id}-${place}`, role: "option", onclick: () => take(row) }, describe(row));

  function activate(place) {
    if (!found.length) return;
    active = (place + found.length) % found.length;
    const options = list.querySelectorAll("[role=option]");
    options.forEach((node, at) => node.setAttribute("aria-selected", at === active));
    input.setAttribute("aria-activedescendant", `${id}-${active}`);
    options[active].scrollIntoView({ block: "nearest" });
  }

  function close() {
    clearTimeout(timer);
    [found, foundFor, list.hidden] = [[], null, true];
    input.setAttribute("aria-expanded", "false");
    input.removeAttribute("aria-activedescendant");
  }

  function take(row) {
    if (row.more) return suggest(extra + Math.max(MORE, extra));
    input.value = "";
    close();
    choose(row);
  }

  async function press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) {
      event.preventDefault();
      list.hidden ? suggest() : activate(active + step);
    } else if (event.key === "Escape") {
      close();
    } else if (event.key === "Enter") {
      // A quick typist gets what they typed, not what was suggested three letters ago.
      clearTimeout(timer);
      if (foundFor !== input.value.trim() && input.value.trim()) await suggest();
      if (found[active]) take(found[active]);
    }
  }

  return h("div", { class: "search" }, input, list);
}

// A search box with suggestions, after the ARIA combobox pattern.

import { get } from "./api.js";
import { count, h, nameOf } from "./dom.js";

const PAUSE_MS = 90;
let boxes = 0;

export function searchBox({ label, people, choose }) {
  const id = `search-${++boxes}`;
  const list = h("div", { id, role: "listbox", "aria-label": label, hidden: true });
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
      timer = setTimeout(suggest, PAUSE_MS);
    },
    onkeydown: press,
    onblur: close,
  });
  let found = [];
  let foundFor = null;
  let active = 0;
  let timer;

  async function matches(q) {
    const [items, users] = await Promise.all([
      get("search/items", { q, n: 6 }),
      people ? get("search/users", { q, n: 4 }) : { results: [] },
    ]);
    const isExact = (row) => [row.user, row.item, row.title].some((text) => text?.toLowerCase() === q.toLowerCase());
    const all = [...items.results, ...users.results];
    // Someone who is not in the table yet can still be looked at, and given a first like.
    const stranger = people && q && !users.results.some((row) => row.user === q) ? [{ user: q }] : [];
    return [...all.filter(isExact), ...all.filter((row) => !isExact(row)), ...stranger];
  }

  async function suggest() {
    const q = input.value.trim();
    let problem = "Nothing matches.";
    const rows = await matches(q).catch((error) => ((problem = error.message), []));
    if (q !== input.value.trim() || document.activeElement !== input) return;
    [found, foundFor] = [rows, q];
    list.replaceChildren(...(rows.length ? rows.map(option) : [h("p", { class: "empty" }, problem)]));
    list.hidden = false;
    input.setAttribute("aria-expanded", "true");
    activate(0);
  }

  function option(row, place) {
    const detail =
      "item" in row
        ? `Item, liked by ${count(row.liked_by, "person", "people")}`
        : "items" in row
          ? `Person, ${count(row.items, "item")}`
          : "Open as a person";
    const onmousedown = (event) => {
      event.preventDefault();
      take(row);
    };
    return h(
      "div",
      { id: `${id}-${place}`, role: "option", onmousedown },
      h("bdi", {}, nameOf(row)),
      h("span", {}, detail),
    );
  }

  function activate(place) {
    if (!found.length) return;
    active = (place + found.length) % found.length;
    [...list.children].forEach((node, at) => node.setAttribute("aria-selected", at === active));
    input.setAttribute("aria-activedescendant", `${id}-${active}`);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function close() {
    clearTimeout(timer);
    [found, foundFor, list.hidden] = [[], null, true];
    input.setAttribute("aria-expanded", "false");
    input.removeAttribute("aria-activedescendant");
  }

  function take(row) {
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
      if (found.length) take(found[active]);
    }
  }

  return h("div", { class: "search" }, input, list);
}

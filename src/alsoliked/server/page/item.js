import { get } from "./api.js";
import { count, h } from "./dom.js";
import { pick } from "./guest.js";
import { categoryChooser, heading, panel, resultRow } from "./lists.js";

export async function itemView(item, { status, categories }) {
  const entry = await get("items", { item });

  function neighbours(title, hint, by) {
    let category;
    const list = panel({
      title,
      hint,
      empty: "No item has anything in common with this one.",
      tools: categoryChooser(categories, (chosen) => {
        category = chosen;
        list.load();
      }),
      fetch: (n) => get("similar-items", { item, n, by, category }),
      row: resultRow,
    });
    return list.node;
  }

  function tryAsGuest() {
    pick(entry);
    location.hash = "guest";
  }

  const fact = (label, value) => value?.length > 0 && h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const chips = (names) => names.map((name) => h("bdi", { class: "chip" }, name));
  return [
    heading(
      "Item",
      entry.title ?? entry.item,
      h("p", { class: "summary" }, `Liked by ${count(entry.liked_by, "person", "people")}`),
      h("button", { class: "button", onclick: tryAsGuest }, "Pick as a guest"),
    ),
    h(
      "div",
      { class: status.baskets ? "columns item-and-two" : "columns aside" },
      h(
        "section",
        { class: "panel", "aria-label": "Catalogue entry" },
        h("header", {}, h("h2", {}, "Catalogue entry")),
        h(
          "dl",
          { class: "facts" },
          fact("Id", entry.item),
          fact("Categories", chips(entry.categories)),
          fact("Tags", chips(entry.tags.slice(0, 30))),
          fact("Group", entry.group),
          fact("Text", entry.text),
          fact("Available", entry.available ? "Yes" : "No, so it is never recommended"),
        ),
      ),
      neighbours("Also liked", "What those who liked it also liked", "user"),
      status.baskets && neighbours("Bought together", "What shares a basket with it", "basket"),
    ),
  ];
}

import { get } from "./api.js";
import { count, h } from "./dom.js";
import { guestAddress } from "./guest.js";
import { card, categoryChooser, heading, panel } from "./panels.js";
import { resultRow, sentence } from "./rows.js";

const TAGS = 30;
const LISTS = {
  user: { title: "Also liked", hint: "What those who liked it also liked", field: "category" },
  basket: { title: "Bought together", hint: "What shares a basket with it", field: "basket-category" },
};
const BY_WORDS = { title: "Described alike", hint: "By the catalogue's words alone, not by what people did" };

const isByWords = ({ because }) => because.length > 0 && because.every((reason) => reason.input === "content");

function neighbours(item, by, categories) {
  const category = categoryChooser(categories, () => list.load(), LISTS[by].field);
  let areAllByWords;
  const list = panel({
    ...LISTS[by],
    empty: "No item has anything in common with this one.",
    tools: category.node,
    fetch: (page) => get("similar-items", { item, ...page, by, category: category.value(), explain: true }),
    arrange: ({ results }) => {
      areAllByWords = results.length > 0 && results.every(isByWords);
      const { title, hint } = areAllByWords ? BY_WORDS : LISTS[by];
      list.node.ariaLabel = list.node.querySelector("h2").textContent = title;
      list.node.querySelector(".hint").textContent = hint;
      return results;
    },
    row: (result, place) =>
      resultRow({ ...result, because: [] }, place, { note: !areAllByWords && isByWords(result) && BY_WORDS.hint }),
  });
  return list.node;
}

export async function itemView(item, { status, categories }) {
  const entry = await get("items", { item });
  const fact = (label, value) => value && h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const name = (text) => h("bdi", {}, text);
  return [
    heading(
      "Item",
      entry.title ?? entry.item,
      h("p", { class: "summary" }, `Liked by ${count(entry.liked_by, "person", "people")}`),
      h("button", { class: "button", onclick: () => (location.hash = guestAddress(entry.item)) }, "Pick as a guest"),
    ),
    h(
      "div",
      { class: status.baskets ? "columns item-and-two" : "columns aside" },
      card(
        { title: "Catalogue entry" },
        h(
          "dl",
          { class: "facts" },
          fact("Id", entry.item),
          fact("Categories", entry.categories.length > 0 && entry.categories.map((each) => h("bdi", { class: "chip" }, each))),
          fact("Tags", entry.tags.length > 0 && sentence(entry.tags, TAGS, name)),
          fact("Group", entry.group),
          fact("Text", entry.text),
          Object.entries(entry.fields ?? {}).map(([label, value]) => fact(name(label), name([value].flat().join(", ")))),
          fact("Available", entry.available ? "Yes" : "No, so it is never recommended"),
        ),
      ),
      neighbours(item, "user", categories),
      status.baskets && neighbours(item, "basket", categories),
    ),
  ];
}

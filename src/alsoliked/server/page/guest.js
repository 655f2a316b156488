import { post } from "./api.js";
import { h, nameOf } from "./dom.js";
import { categoryChooser, heading, iconButton, panel, resultRow, row } from "./lists.js";
import { searchBox } from "./search.js";

const PICKS = "alsoliked picks";

const picks = () => JSON.parse(sessionStorage.getItem(PICKS) ?? "[]");
const keep = (rows) => sessionStorage.setItem(PICKS, JSON.stringify(rows));
const drop = ({ item }) => keep(picks().filter((each) => each.item !== item));

export function pick({ item, title }) {
  drop({ item });
  keep([...picks(), { item, title }]);
}

export function guestView({ categories }) {
  let category;
  let shown = [];
  let before = [];

  const changing = (change) => (subject) => {
    change(subject);
    before = shown;
    chosen.load();
    recommended.load();
  };
  const [add, takeOut] = [changing(pick), changing(drop)];

  function movement(item, place) {
    if (!before.length) return null;
    const was = before.indexOf(item);
    if (was < 0) return h("span", { class: "badge new" }, "new");
    if (was === place) return null;
    return h("span", { class: was > place ? "badge up" : "badge" }, `${was > place ? "up" : "down"} ${Math.abs(was - place)}`);
  }

  const chosen = panel({
    title: "Your picks",
    empty: "Search above, or press + beside anything in the list.",
    size: Infinity,
    tools: searchBox({ label: "Add an item", people: false, choose: add }),
    fetch: async () => ({ results: picks() }),
    row: (subject) => row(subject, { actions: iconButton("remove", `Remove ${nameOf(subject)}`, () => takeOut(subject)) }),
  });
  const recommended = panel({
    title: "Recommended",
    hint: "Changes with every pick",
    empty: "There is nothing left to recommend.",
    tools: categoryChooser(categories, (name) => {
      [category, before] = [name, []];
      recommended.load();
    }),
    fetch: async (n) => {
      const items = picks().map((each) => each.item);
      const reply = await post("recommend", { items, n, category, explain: true });
      shown = reply.results.map((result) => result.item);
      return reply;
    },
    row: (result, list) =>
      resultRow(result, list, {
        badge: list.place < before.length && movement(result.item, list.place),
        actions: iconButton("add", `Pick ${nameOf(result)}`, () => add(result)),
      }),
  });
  return [
    heading("Guest", "Pick a few things you like", h("p", { class: "summary" }, "Nothing is recorded")),
    h("div", { class: "columns aside" }, chosen.node, recommended.node),
  ];
}

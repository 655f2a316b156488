// A guest's picks are in the address. The tab remembers the last ones, for the way back here.

import { address, addressWith, keepInAddress } from "./address.js";
import { get, post } from "./api.js";
import { h, nameOf } from "./dom.js";
import { categoryChooser, heading, panel } from "./panels.js";
import { trendingPanel } from "./overview.js";
import { iconButton, resultRow, row } from "./rows.js";
import { searchBox } from "./search.js";

const PICKS = "alsoliked picks";

const remembered = () => JSON.parse(sessionStorage.getItem(PICKS) ?? "[]");
export const guestAddress = (...more) => addressWith({ guest: "", pick: [...new Set([...remembered(), ...more])] });

async function lookUp(item) {
  try {
    return await get("items", { item });
  } catch (error) {
    if (![400, 404].includes(error.status)) throw error;
    return { item, isUnknown: true };
  }
}

export async function guestView({ status, categories }) {
  const wanted = address().has("pick") ? address().getAll("pick").filter(Boolean) : remembered();
  let picks = await Promise.all([...new Set(wanted)].map(lookUp));
  let shown = [];
  let before = [];

  function keep() {
    const items = picks.map((each) => each.item);
    sessionStorage.setItem(PICKS, JSON.stringify(items));
    // The reader may have gone elsewhere while the picks were looked up.
    if (address().has("guest")) keepInAddress("pick", items);
  }

  function change({ item }, ...added) {
    picks = [...picks.filter((each) => each.item !== item), ...added];
    before = shown;
    keep();
    for (const each of [chosen, recommended, upNext]) each?.load();
  }

  function movement(item, place) {
    const was = before.indexOf(item);
    if (was < 0) return h("span", { class: "badge new" }, "new");
    if (was === place) return null;
    return h("span", { class: was > place ? "badge up" : "badge" }, `${was > place ? "up" : "down"} ${Math.abs(was - place)}`);
  }

  const known = () => picks.filter((each) => !each.isUnknown).map((each) => each.item);
  const pickButton = (result) => iconButton("add", `Pick ${nameOf(result)}`, () => add(result));
  const add = (subject) => change(subject, subject);
  const category = categoryChooser(categories, () => {
    before = [];
    recommended.load();
  });
  keep();
  const chosen = panel({
    title: "Your picks",
    empty: "Search above, or press + beside anything in the list.",
    size: Infinity,
    tools: searchBox({ label: "Add an item", people: false, choose: add }),
    fetch: async () => ({ results: picks, total: picks.length }),
    row: (subject) =>
      row(subject, {
        note: subject.isUnknown && "No item has this id, so it counts for nothing",
        actions: iconButton("remove", `Remove ${nameOf(subject)}`, () => change(subject)),
      }),
  });
  const recommended = panel({
    title: "Recommended",
    hint: "Changes with every pick",
    empty: "There is nothing left to recommend.",
    tools: category.node,
    fetch: (page) => post("recommend", { items: known(), ...page, category: category.value(), explain: true }),
    arrange: ({ results }) => {
      shown = results.map((result) => result.item);
      return results;
    },
    row: (result, list) =>
      resultRow(result, list, {
        badge: list.place < before.length && movement(result.item, list.place),
        actions: pickButton(result),
      }),
  });
  const upNext = !status.order ? null : panel({
    title: "Up next",
    hint: "Takes your picks as a visit, in their order",
    empty: "Pick something that others have gone on from.",
    size: 6,
    fetch: (page) => post("up-next", { items: known(), ...page, fallback: false, explain: true }),
    row: (result, list) => resultRow(result, list, { actions: pickButton(result) }),
  });
  const trending = status.times && trendingPanel((result) => ({ actions: pickButton(result) }));
  return [
    heading("Guest", "Pick a few things you like", h("p", { class: "summary" }, "Nothing is recorded")),
    h("div", { class: "columns aside" }, h("div", { class: "stack" }, chosen.node, trending.node), h("div", { class: "stack" }, recommended.node, upNext?.node)),
  ];
}

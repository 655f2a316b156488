import { get, post } from "./api.js";
import { popularityPlot, timelinePlot } from "./charts.js";
import { count, h, percent, toast, whole } from "./dom.js";
import { heading, panel, row, scoreBar } from "./lists.js";

function freshness({ stale, last_error }) {
  if (last_error) return `The table could not be rebuilt: ${last_error}`;
  return stale ? "The newest events are not in the table yet" : "The table has every event";
}

export async function overviewView({ status, canWrite, canSeePeople, redraw }) {
  const overview = await get("overview");
  const { timeline, period, popularity } = overview;
  const tile = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const chart = (title, hint, content) =>
    h("section", { class: "panel", "aria-label": title }, h("header", {}, h("div", {}, h("h2", {}, title), h("p", { class: "hint" }, hint))), content);

  async function refresh({ currentTarget: button }) {
    button.disabled = true;
    await post("refresh", {}).then(() => toast("The table is rebuilt."), (error) => toast(error.message));
    redraw();
  }

  const liked = panel({
    title: "Most liked",
    empty: "Nobody likes anything yet.",
    size: 6,
    fetch: (n) => get("popular", { n }),
    row: (result, { results }) =>
      row(result, { figure: count(result.score, "person", "people"), bar: scoreBar(result.score, results[0].score) }),
  });
  const active = canSeePeople && panel({
    title: "Most active people",
    empty: "There is nobody yet.",
    size: 6,
    fetch: (n) => get("search/users", { n }),
    row: (person, { results }) =>
      row(person, { figure: count(person.items, "item"), bar: scoreBar(person.items, results[0].items) }),
  });
  return [
    heading(
      status.store ? "Live store" : "Read-only",
      "Overview",
      status.store && h("p", { class: "summary" }, freshness(status)),
      canWrite && h("button", { class: "button", onclick: refresh }, "Rebuild the table"),
    ),
    h(
      "dl",
      { class: "tiles" },
      tile("People", whole(status.users)),
      tile("Items", whole(status.items)),
      status.store ? tile("Events", whole(status.events)) : tile("Person-item pairs", whole(overview.pairs)),
      tile("Model", status.model),
    ),
    h(
      "div",
      { class: "columns halves" },
      timeline.length
        ? chart("Events over time", `By ${period}, in UTC. ${status.store ? "" : "Each person and item count once, at their last event."}`, timelinePlot(timeline, period))
        : chart("Events over time", "", h("p", { class: "empty" }, "The events have no times.")),
      popularity.length
        ? chart("Popularity curve", `Items by rank, on a log scale. The top tenth have ${percent(overview.head_share)} of the likes.`, popularityPlot(popularity))
        : chart("Popularity curve", "", h("p", { class: "empty" }, "Nobody likes anything yet.")),
      liked.node,
      active?.node,
    ),
  ];
}

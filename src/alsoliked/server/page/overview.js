import { get, post } from "./api.js";
import { popularityPlot, timelinePlot } from "./charts.js";
import { count, h, percent, toast, whole } from "./dom.js";
import { card, heading, panel } from "./panels.js";
import { curl } from "./reference.js";
import { row, scoreBar } from "./rows.js";

const REBUILD_SECONDS = 3600;

function freshness({ stale, last_error }) {
  if (last_error) return `The table could not be rebuilt: ${last_error}`;
  return stale ? "The newest events are not in the table yet" : "The table has every event";
}

function firstSteps({ keys }, redraw) {
  const events = [["ada", "Doom"], ["bo", "Doom"], ["bo", "Quake"]].map(([user, item]) => ({ user, item, type: "purchase" }));
  const step = (title, hint, command) => card({ title, hint }, h("pre", { tabindex: 0 }, command));
  return [
    heading("Live store", "This store has no events yet", h("button", { class: "button", onclick: redraw }, "Look again")),
    h(
      "div",
      { class: "columns halves" },
      step("Import a file", "Orders, ratings or views. Put this store's name in the place of shop.db.", "alsoliked import shop.db orders.csv"),
      step("Or send events", "As your site will, when they happen.", curl("post", "/v1/events", { body: events, secret: keys && "ALSOLIKED_API_KEY" })),
    ),
  ];
}

export const trendingPanel = (extras = () => ({})) =>
  panel({
    title: "Trending",
    hint: "Liked by the most people lately",
    empty: "Nobody likes anything yet.",
    size: 6,
    fetch: (page) => get("trending", page),
    row: (result, { results }) => row(result, { bar: scoreBar(result.score, results[0].score), ...extras(result) }),
  });

export async function overviewView({ status, canWrite, canSeePeople, redraw }) {
  if (status.store && !status.events) return firstSteps(status, redraw);
  const overview = await get("overview");
  const { timeline, period, popularity } = overview;
  const tile = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const chart = (title, hint, content) => card({ title, hint }, content);

  async function refresh({ currentTarget: button }) {
    button.disabled = true;
    toast("Rebuilding…", { stays: true });
    await post("refresh", {}, REBUILD_SECONDS).then(() => toast("The table is rebuilt."), (error) => toast(error.message, { stays: true }));
    redraw();
  }

  const liked = panel({
    title: "Most liked",
    empty: "Nobody likes anything yet.",
    size: 6,
    fetch: (page) => get("popular", page),
    row: (result, { results }) =>
      row(result, { figure: count(result.score, "person", "people"), bar: scoreBar(result.score, results[0].score) }),
  });
  const active = canSeePeople && panel({
    title: "Most active people",
    empty: "There is nobody yet.",
    size: 6,
    fetch: (page) => get("search/users", page),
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
        ? chart("Events over time", status.store ? "Every event that has a time." : "Each person and item count once, at their last event.", timelinePlot(timeline, period))
        : chart("Events over time", "", h("p", { class: "empty" }, "The events have no times.")),
      popularity.length
        ? chart("Popularity curve", `The top tenth of the items have ${percent(overview.head_share)} of the likes.`, popularityPlot(popularity))
        : chart("Popularity curve", "", h("p", { class: "empty" }, "Nobody likes anything yet.")),
      liked.node,
      status.times && trendingPanel().node,
      active?.node,
    ),
  ];
}

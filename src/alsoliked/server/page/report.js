// What a shelf showed and earned, and how its experiment stands.

import { address, addressWith } from "./address.js";
import { get, post } from "./api.js";
import { timelinePlot } from "./charts.js";
import { count, h, named, toast, whole } from "./dom.js";
import { card, heading } from "./panels.js";
import { row, scoreBar } from "./rows.js";

const fixed = (options) => new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2, ...options }).format;
const money = fixed();
const share = fixed({ style: "percent" });

const FIGURES = [
  ["People", "people", whole],
  ["Lists shown", "lists", whole],
  ["Click rate", "click_rate", share],
  ["Purchases", "purchases", whole],
  ["Revenue", "revenue", money],
  ["Fallback", "fallback_share", share],
];
const OF_VARIANTS = [
  ["Share", "share", share],
  ["People", "people", whole],
  ["Converted", "converted", whole],
  ["Conversion", "conversion", share],
  ["Revenue", "revenue", money],
  ["Per person", "revenue_per_person", money],
];
const PLOTS = [
  { label: "Lists shown by day", up: "Lists", of: (day) => day.lists, text: (value) => count(value, "list") },
  { label: "Revenue by day", up: "Revenue", of: (day) => day.revenue, text: money },
];

function table([first, key], columns, rows) {
  const line = (each) =>
    h("tr", {}, h("th", { scope: "row" }, named({ title: each[key] })), columns.map(([, name, format]) => h("td", {}, format(each[name]))));
  const head = h("tr", {}, [first, ...columns.map(([label]) => label)].map((label) => h("th", { scope: "col" }, label)));
  return h("div", { class: "scroll", tabindex: 0 }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(line))));
}

function experimentCard(shelf, { outcome, verdict, winner, stopped, variants }, redraw) {
  async function stop(adopt) {
    if (!stopped && !confirm("Stop this experiment? It cannot be taken up again.")) return;
    const done = adopt ? `${adopt} is now the shelf.` : "Stopped.";
    await post("stop-experiment", { shelf, adopt }).then(() => toast(done), (error) => toast(error.message, { stays: true }));
    redraw();
  }
  const choice = (label, adopt) => h("button", { class: "button", onclick: () => stop(adopt) }, label);
  return card(
    { title: "Experiment", hint: `${stopped ? "Stopped" : "Running"}. All that each variant's people did counts. Look as often as you like.` },
    h("p", { class: `verdict ${outcome}` }, verdict),
    table(["Variant", "name"], OF_VARIANTS, variants),
    (winner || !stopped) && h("div", { class: "choices" }, winner && choice("Make the winner the shelf", winner), !stopped && choice("Stop", false)),
  );
}

function items(title, list, unit) {
  const line = (each) => row(each, { figure: count(each.count, unit), bar: scoreBar(each.count, list[0].count) });
  return card({ title }, list.length ? h("ol", {}, list.map(line)) : h("p", { class: "empty" }, "None yet."));
}

export async function reportView({ status, canSeePeople, redraw }) {
  if (!status.store) return [heading("Reports", "Reports need a store")];
  if (!canSeePeople) return [heading("Reports", "Reports need the full key")];
  const names = Object.keys((await get("shelf-settings")).shelves);
  const shelf = address().get("report") || names[0];
  if (!shelf) return [heading("Reports", "There are no shelves yet", h("a", { class: "button", href: "#shelves" }, "Make one"))];
  const { total, days, most_shown, most_clicked, experiment } = await get("report", { shelf });
  const tab = (name) => h("a", { href: addressWith({ report: name }), "aria-current": name === shelf && "true" }, name);
  const periods = days.map((day) => ({ ...day, start: day.day }));
  return [
    heading("Report", shelf),
    h("div", { class: "tabs", role: "group", "aria-label": "Shelves" }, names.map(tab)),
    h(
      "div",
      { class: "stack" },
      h("dl", { class: "tiles six" }, FIGURES.map(([label, name, format]) => h("div", {}, h("dt", {}, label), h("dd", {}, format(total[name]))))),
      experiment && experimentCard(shelf, experiment, redraw),
      h(
        "div",
        { class: "columns halves" },
        days.length > 0 && PLOTS.map((plot) => card({ title: plot.label }, timelinePlot(periods, "day", plot))),
        items("Most shown", most_shown, "list"),
        items("Most clicked", most_clicked, "click"),
      ),
      days.length > 0 && card({ title: "By day", hint: "Clicks and purchases count on the day on which their list was shown." }, table(["Day, in UTC", "day"], FIGURES, days.toReversed())),
    ),
  ];
}

// Two plots. The drawing stretches to its box and the labels are HTML, so both suit any width.

import { compact, count, h, svg, whole } from "./dom.js";

const DATES = {
  hour: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hour12: false },
  day: { year: "numeric", month: "short", day: "numeric" },
  week: { year: "numeric", month: "short", day: "numeric" },
  month: { year: "numeric", month: "short" },
  year: { year: "numeric" },
};

const EVENTS = { label: "Events over time", up: "Events", of: ({ events }) => events, text: (value) => count(value, "event") };

export function timelinePlot(periods, period, { label, up, of, text } = EVENTS) {
  const format = new Intl.DateTimeFormat("en", { ...DATES[period], timeZone: "UTC" }).format;
  const date = (place) => format(new Date(periods[place].start));
  const middle = (place) => (place + 0.5) / periods.length;
  const last = periods.length - 1;
  const width = 80 / periods.length;
  return plot({
    label,
    axes: [`${period[0].toUpperCase()}${period.slice(1)}, in UTC`, up],
    points: periods.map((each, place) => ({
      x: middle(place),
      y: of(each),
      text: `${period === "week" ? "Week of " : ""}${date(place)}: ${text(of(each))}`,
    })),
    ticks: [...new Set([0, last >> 1, last])].map((place) => [middle(place), date(place)]),
    draw: (points) =>
      points.map(([x, y]) => svg("rect", { class: "column", x: x - width / 2, y, width, height: 100 - y })),
  });
}

export function popularityPlot(ranks) {
  const span = Math.log10(Math.max(2, ranks.at(-1).rank));
  return plot({
    label: "Popularity curve",
    axes: ["Rank of the item, on a log scale", "People who like it"],
    points: ranks.map(({ rank, liked_by }) => ({
      x: Math.log10(rank) / span,
      y: liked_by,
      text: `Rank ${whole(rank)}: liked by ${count(liked_by, "person", "people")}`,
    })),
    ticks: Array.from({ length: Math.floor(span) + 1 }, (_, power) => [power / span, compact(10 ** power)]),
    draw: (points) => [
      svg("polygon", { class: "area", points: `0,100 ${points.join(" ")} ${points.at(-1)[0]},100` }),
      svg("polyline", { class: "curve", points: points.join(" ") }),
    ],
  });
}

// A step of 1, 2 or 5 times a power of ten that covers `most` in about four.
function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, most / 4)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step * 4 >= most);
}

function plot({ label, axes: [across, up], points, ticks, draw }) {
  const most = Math.max(1, ...points.map((point) => point.y));
  const step = roundStep(most);
  const steps = Math.ceil(most / step);
  const levels = Array.from({ length: steps + 1 }, (_, place) => place * step);
  const height = (value) => (value / (steps * step)) * 100;
  const reading = h("p", { class: "reading", "aria-live": "polite" });
  const marker = h("div", { class: "marker" });
  let chosen;

  function choose(place) {
    chosen = Math.min(points.length - 1, Math.max(0, place));
    const { x, y, text } = points[chosen];
    reading.textContent = text;
    Object.assign(marker.style, { left: `${x * 100}%`, bottom: `${height(y)}%` });
  }

  function onpointermove(event) {
    const box = event.currentTarget.getBoundingClientRect();
    const distances = points.map(({ x }) => Math.abs(x - (event.clientX - box.left) / box.width));
    choose(distances.indexOf(Math.min(...distances)));
  }

  function onkeydown(event) {
    const place = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: Infinity }[event.key];
    if (place === undefined) return;
    event.preventDefault();
    choose(place);
  }

  choose(points.findIndex((point) => point.y === most));
  const edge = (x) => (x < 0.08 ? "tick first" : x > 0.92 ? "tick last" : "tick");
  return h(
    "figure",
    {},
    reading,
    h(
      "div",
      { class: "plot", tabindex: 0, role: "img", "aria-label": `${label}. The arrow keys read its values.`, onpointermove, onkeydown },
      levels.map((value) => h("div", { class: "level", style: { bottom: `${height(value)}%` } }, h("span", {}, compact(value)))),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, draw(points.map(({ x, y }) => [x * 100, 100 - height(y)]))),
      marker,
      h("span", { class: "axis across" }, across),
      h("span", { class: "axis up" }, up),
      ticks.map(([x, text]) => h("span", { class: edge(x), style: { left: `${x * 100}%` } }, text)),
    ),
  );
}

// The rows of a list, with their scores and reasons.

import { count, decimal, h, icon, linkTo, nameOf, percent, present, whole } from "./dom.js";

const NAMED_REASONS = 2;
const SHADED_REASONS = 3;
// A reason matters if it is at least this share of the strongest.
const MATTERS = 0.1;

export function row(subject, { figure, note, bar, actions, badge, ...attributes } = {}) {
  return h(
    "li",
    attributes,
    h(
      "div",
      { class: "about" },
      h("div", { class: "line" }, linkTo(subject, { class: "name" }), badge, figure && h("span", { class: "figure" }, figure)),
      bar,
      note && h("p", { class: "note" }, note),
    ),
    actions && h("div", { class: "actions" }, actions),
  );
}

// As long as the score, and shaded by its strongest reasons.
export function scoreBar(score, top, reasons = []) {
  const parts = reasons.slice(0, SHADED_REASONS).filter((reason) => reason.score > 0);
  const gains = reasons.reduce((sum, reason) => sum + Math.max(0, reason.score), 0);
  const width = (share) => ({ width: `${Math.min(1, Math.max(0, share)) * 100}%` });
  return h(
    "div",
    { class: "track", "aria-hidden": "true" },
    h(
      "div",
      { class: parts.length ? "fill shaded" : "fill", style: width(score / top) },
      parts.map((part) => h("span", { style: width(part.score / gains) })),
    ),
  );
}

export function resultRow(result, { top }, extras = {}) {
  if (result.source === "pinned") return row(result, { note: "Pinned", ...extras });
  if (result.source === "popular" && !(result.because?.length > 1)) {
    const note = `Popular: liked by ${count(result.score, "person", "people")}`;
    return row(result, { note, ...extras });
  }
  if (result.source === "trending" && !(result.because?.length > 1)) return row(result, { note: "Popular of late", ...extras });
  const reasons = result.because ?? [];
  const notes = present([because(reasons.filter((reason) => !("boost" in reason))), boosts(reasons)]);
  return row(result, {
    figure: decimal(result.score),
    bar: scoreBar(result.score, top, result.because),
    note: notes.length > 0 && notes,
    ...extras,
  });
}

const boosts = (reasons) =>
  reasons.filter((reason) => "boost" in reason).map(({ boost, score }) => h("span", { class: "boost" }, score < 0 ? "Lowered for " : "Boosted for ", h("bdi", {}, boost)));

function cause(reason) {
  if ("segment" in reason) return ["people with ", h("bdi", {}, reason.segment)];
  if ("taste" in reason) return "their own taste";
  if ("popular" in reason) return "its popularity";
  if ("trending" in reason) return "its popularity of late";
  if ("bought" in reason) return "having had it before";
  if ("due" in reason) return "its being due again";
  return nameOf(reason) == null ? "people with like taste" : linkTo(reason);
}

function because(reasons) {
  const gains = reasons.filter((reason) => reason.score > 0);
  if (!gains.length) return null;
  const total = gains.reduce((sum, reason) => sum + reason.score, 0);
  const mattering = gains.filter((reason) => reason.score >= MATTERS * gains[0].score).length;
  const share = ({ score }) => (score / total < 0.005 ? "<1%" : percent(score / total));
  const part = (reason) => [
    cause(reason),
    gains.length > 1 && h("span", { class: "share" }, ` ${share(reason)}`),
  ];
  return ["Because of ", sentence(gains, Math.min(NAMED_REASONS, mattering), part)];
}

// "A, B and 44 more", whose end is a button that shows the rest.
export function sentence(things, shown, part) {
  const joined = (parts) => parts.map((each, place) => [place > 0 && (place < parts.length - 1 ? ", " : " and "), each]);
  const unfold = () => {
    node.replaceChildren(...present(joined(things.map((thing) => h("span", { tabindex: -1 }, part(thing))))));
    node.children[shown].focus();
  };
  const rest = things.length > shown && h("button", { class: "unfold", onclick: unfold }, `${whole(things.length - shown)} more`);
  const node = h("span", {}, joined([...things.slice(0, shown).map((thing) => part(thing)), rest].filter(Boolean)));
  return node;
}

export const iconButton = (name, label, onclick, pressed) =>
  h("button", { class: `tool ${name}`, title: label, "aria-label": label, "aria-pressed": pressed?.toString(), onclick }, icon(name));

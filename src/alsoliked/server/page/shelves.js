// The shelves: a list of them, a form for one, and a preview of it for a chosen person.

import { address, addressWith, keepInAddress } from "./address.js";
import { get, post, put, remove } from "./api.js";
import { h, named, present, toast } from "./dom.js";
import { card, heading, panel } from "./panels.js";
import { iconButton, resultRow } from "./rows.js";
import { searchBox } from "./search.js";

const PAUSE_MS = 300;
const NEW = { n: 10 };

const text = (input) => input.value.trim() || undefined;
const number = (input) => (text(input) === undefined ? undefined : Number(input.value));
const names = (input) => text(input)?.split(",").map((name) => name.trim()).filter(Boolean);
const field = (label, input, kind) => h("label", { class: kind }, h("span", {}, label), input);

// An input for one setting of `target`. Settings that have no input stay as they are.
function setting(target, name, label, { read = text, wide, ...attributes } = {}) {
  const oninput = () => (target[name] = read(input));
  const input = h("input", { value: [target[name] ?? []].flat().join(", "), spellcheck: "false", oninput, ...attributes });
  return field(label, input, wide && "wide");
}

function choice(target, name, label, options) {
  const oninput = (event) => (target[name] = event.target.value || undefined);
  const option = (value) => h("option", { value, selected: value === target[name] }, value);
  return field(label, h("select", { oninput }, options.map(option)));
}

// A time of day does not fit a date input, which would show it as blank.
const dates = (rule) =>
  [["from", "From"], ["until", "Until"]].map(([name, label]) => setting(rule, name, label, { type: rule[name]?.length > 10 ? "text" : "date" }));

function rules(draft, name, title, blank, inputs, changed) {
  const node = h("fieldset");
  const change = (list) => {
    draft[name] = list;
    draw();
    node.querySelector(".rule:last-of-type input, .add-rule").focus();
    changed();
  };
  const one = (rule) =>
    h("div", { class: "rule" }, inputs(rule), dates(rule), iconButton("remove", `Remove this ${name}`, () => change(draft[name].filter((each) => each !== rule))));
  function draw() {
    const add = h("button", { class: "button add-rule", onclick: () => change([...(draft[name] ?? []), { ...blank }]) }, `Add a ${name}`);
    node.replaceChildren(h("legend", {}, title), ...(draft[name] ?? []).map(one), add);
  }
  draw();
  return node;
}

function editor(draft, { questions, fields }, changed) {
  const boost = (rule) => [
    setting(rule, "where", "Boost where", { wide: true, placeholder: "brand = 'Acme'" }),
    setting(rule, "by", "Times", { read: number, type: "number", step: "any" }),
  ];
  const pin = (rule) => [setting(rule, "item", "Item id", { wide: true }), setting(rule, "at", "Place", { read: number, type: "number", min: 1 })];
  return h(
    "div",
    { class: "editor", oninput: changed },
    setting(draft, "title", "Title", { wide: true }),
    choice(draft, "ask", "Question", questions),
    choice(draft, "by", "Similar by", ["", "user", "basket", "content"]),
    setting(draft, "types", "History of", { wide: true, read: names, placeholder: "view, purchase" }),
    setting(draft, "n", "Length", { read: number, type: "number", min: 1, placeholder: 10 }),
    setting(draft, "diversity", "Diversity", { read: number, type: "number", min: 0, max: 1, step: 0.1, placeholder: 0 }),
    setting(draft, "where", "Where", { wide: true, placeholder: "price < 50" }),
    fields.length > 0 && h("p", { class: "hint wide" }, "Fields: ", h("bdi", {}, fields.join(", "))),
    setting(draft, "fields", "Fields to give", { wide: true, read: names }),
    setting(draft, "fill", "Fill with", { wide: true, read: names, placeholder: "popular" }),
    rules(draft, "boost", "Boosts", { by: 1.5 }, boost, changed),
    rules(draft, "pin", "Pins", {}, pin, changed),
  );
}

// Chooses whom or what the preview is for, and keeps that in the address.
function subject(name, label, changed) {
  const chosen = h("p", { class: "chosen" });
  const value = () => address().get(name) || undefined;
  const keep = (row) => {
    keepInAddress(name, row ? [row.user ?? row.item] : []);
    show(row);
    changed();
  };
  const show = (row) => chosen.replaceChildren(...present(row ? [named(row), iconButton("remove", `Clear: ${label}`, () => keep())] : []));
  show(value() && { item: value() });
  const isPerson = name === "for";
  return { value, node: h("div", {}, searchBox({ label, people: isPerson, things: !isPerson, choose: keep }), chosen) };
}

function preview(draft) {
  const [person, item] = [subject("for", "For a person", () => shown.load()), subject("about", "On an item's page", () => shown.load())];
  const values = (fields) => Object.entries(fields).map(([name, value]) => `${name}: ${[value ?? "none"].flat().join(", ")}`);
  const shown = panel({
    title: "Preview",
    hint: "Follows the form, saved or not",
    empty: "This shelf is empty.",
    size: Infinity,
    fetch: async () => {
      const { results } = await post("shelf-preview", { settings: draft, user: person.value(), items: item.value() });
      return { results, total: results.length };
    },
    row: (result, list) => {
      const row = resultRow(result, list);
      if (result.fields) row.firstChild.append(h("p", { class: "note" }, h("bdi", {}, values(result.fields).join(" · "))));
      return row;
    },
  });
  shown.node.querySelector(".body").before(h("div", { class: "subjects" }, person.node, item.node));
  return shown;
}

export async function shelvesView({ canSeePeople, canWrite, redraw }) {
  if (!canSeePeople) return [heading("Shelves", "Shelves need the full key")];
  const known = await get("shelf-settings");
  const saved = new Map(Object.entries(known.shelves));
  const name = address().has("new") ? "" : address().get("shelves") || ([...saved.keys()][0] ?? "");
  const draft = structuredClone(saved.get(name) ?? NEW);
  const shown = preview(draft);
  const nameInput = h("input", { value: name, readonly: saved.has(name), spellcheck: "false" });
  const problem = h("p", { class: "problem", role: "alert" });
  let timer;

  function changed() {
    clearTimeout(timer);
    timer = setTimeout(shown.load, PAUSE_MS);
  }

  const link = (fields) => addressWith({ shelves: "", ...fields, for: address().get("for"), about: address().get("about") });

  async function write(call, next, message, undo) {
    try {
      await call();
    } catch (error) {
      return problem.replaceChildren(error.message);
    }
    history.replaceState(null, "", link({ shelves: next }));
    toast(message, { undo });
    redraw();
  }

  const restore = () => write(() => put("shelf-settings", { name, settings: saved.get(name) }), name, "Put back as it was");
  const erase = () => write(() => remove("shelf-settings", { name }), "", `Deleted ${name}`, restore);
  function save() {
    const chosen = nameInput.value.trim();
    if (chosen !== name && saved.has(chosen)) return problem.replaceChildren("There is a shelf with this name already.");
    return write(() => put("shelf-settings", { name: chosen, settings: draft }), chosen, `Saved ${chosen}`, saved.has(name) && restore);
  }

  const tab = (fields, label, isCurrent) =>
    h("a", { href: link(fields), onclick: (event) => (event.target.href = link(fields)), "aria-current": isCurrent && "true" }, label);
  const buttons = canWrite
    ? [h("button", { class: "button", onclick: save }, "Save"), saved.has(name) && h("button", { class: "button", onclick: erase }, "Delete")]
    : h("p", { class: "hint" }, "Only a store saves from here. Change this model's shelves in its config file.");
  return [
    heading("Shelves", name || "A new shelf"),
    h("div", { class: "tabs", role: "group", "aria-label": "Shelves" }, [...saved.keys()].map((each) => tab({ shelves: each }, each, each === name)), tab({ new: "" }, "+ New", !name)),
    h(
      "div",
      { class: "columns aside" },
      card({ title: "Settings" }, h("div", { class: "editor" }, field("Name", nameInput, "wide")), editor(draft, known, changed), problem, h("div", { class: "editor" }, buttons)),
      shown.node,
    ),
  ];
}

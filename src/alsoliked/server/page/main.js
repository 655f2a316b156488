// Chooses the view from the address: #user=ID, #item=ID, #guest, #shelves, #report, #api, or else the overview.

import { address, addressOf } from "./address.js";
import { forgetKey, get, hasKey, useKey } from "./api.js";
import { h, ignoreDoubleClicks, present } from "./dom.js";
import { guestView } from "./guest.js";
import { itemView } from "./item.js";
import { overviewView } from "./overview.js";
import { heading } from "./panels.js";
import { personView } from "./person.js";
import { referenceView } from "./reference.js";
import { reportView } from "./report.js";
import { searchBox } from "./search.js";
import { shelvesView } from "./shelves.js";

const view = document.getElementById("view");
const search = document.getElementById("search");
const changeKey = document.getElementById("change-key");
let latest = 0;

async function content(fields) {
  if (fields.has("api")) return referenceView();
  const [status, { results: categories }] = await Promise.all([get("status"), get("categories")]);
  const canSeePeople = status.access === "full";
  const context = { status, categories, canSeePeople, canWrite: canSeePeople && status.store, redraw: draw };
  if (!search.firstChild) {
    const label = canSeePeople ? "Search for a person or an item" : "Search for an item";
    search.append(searchBox({ label, people: canSeePeople, choose: (row) => (location.hash = addressOf(row)) }));
  }
  if (fields.has("report")) return reportView(context);
  if (fields.has("shelves")) return shelvesView(context);
  if (fields.get("user")) return personView(fields.get("user"), context);
  if (fields.get("item")) return itemView(fields.get("item"), context);
  return fields.has("guest") ? guestView(context) : overviewView(context);
}

function keyForm(problem) {
  forgetKey();
  search.replaceChildren();
  const input = h("input", { id: "key", type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    useKey(input.value.trim());
    draw();
  };
  return [
    heading("Locked", "This service needs a key"),
    h(
      "form",
      { class: "panel key", onsubmit },
      h("label", { for: "key" }, "API key"),
      input,
      h("button", { class: "button" }, "Open"),
      problem && h("p", { class: "problem", role: "alert" }, problem),
      h("p", { class: "hint" }, "It is kept in this tab until you close it."),
    ),
  ];
}

function trouble(error) {
  if (error.status === 401 || (error.status === 403 && hasKey())) return keyForm(hasKey() && error.message);
  return [heading(error.status === 404 ? "Not found" : "Trouble", error.message, h("button", { class: "button", onclick: draw }, "Try again"))];
}

async function draw(event) {
  const mine = ++latest;
  const fields = address();
  view.setAttribute("aria-busy", "true");
  const outcome = await content(fields).catch((error) => error);
  if (mine !== latest) return;
  const isSearching = search.querySelector("input:focus")?.value;
  const isFirst = !view.querySelector("h1");
  view.replaceChildren(...present(outcome instanceof Error ? trouble(outcome) : outcome));
  view.removeAttribute("aria-busy");
  const title = view.querySelector("h1");
  document.title = `${title.textContent} · alsoliked`;
  const [current = "overview"] = fields.keys();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view === current ? "page" : null;
  changeKey.hidden = !hasKey();
  if (event?.type === "hashchange") scrollTo(0, 0);
  const next = view.querySelector("#key") ?? (isFirst || isSearching ? null : title);
  next?.focus({ preventScroll: true });
}

changeKey.addEventListener("click", () => {
  forgetKey();
  if (address().has("api")) location.hash = "";
  else draw();
});
addEventListener("hashchange", draw);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  search.querySelector("input")?.focus();
});
ignoreDoubleClicks();
draw();

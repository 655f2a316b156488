// Chooses the view from the address: #user=ID, #item=ID, #guest, or else the overview.

import { forgetKey, get, hasKey, useKey } from "./api.js";
import { addressOf, h, present } from "./dom.js";
import { guestView } from "./guest.js";
import { itemView } from "./item.js";
import { heading } from "./lists.js";
import { overviewView } from "./overview.js";
import { personView } from "./person.js";
import { searchBox } from "./search.js";

const view = document.getElementById("view");
const search = document.getElementById("search");
let latest = 0;

async function content(address) {
  const [status, { results: categories }] = await Promise.all([get("status"), get("categories")]);
  const canSeePeople = status.access === "full";
  const context = { status, categories, canSeePeople, canWrite: canSeePeople && status.store, redraw: draw };
  if (!search.firstChild) {
    const label = canSeePeople ? "Search for a person or an item" : "Search for an item";
    search.append(searchBox({ label, people: canSeePeople, choose: (row) => (location.hash = addressOf(row)) }));
  }
  if (address.get("user")) return personView(address.get("user"), context);
  if (address.get("item")) return itemView(address.get("item"), context);
  return address.has("guest") ? guestView(context) : overviewView(context);
}

function keyForm() {
  const wasWrong = hasKey();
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
      wasWrong && h("p", { class: "problem", role: "alert" }, "That key is not right."),
      h("p", { class: "hint" }, "It is kept in this tab until you close it."),
    ),
  ];
}

const trouble = (error) => [
  heading(error.status === 404 ? "Not found" : "Trouble", error.message, h("button", { class: "button", onclick: draw }, "Try again")),
];

async function draw(event) {
  const mine = ++latest;
  const address = new URLSearchParams(location.hash.slice(1));
  const nodes = await content(address).catch((error) => (error.status === 401 ? keyForm() : trouble(error)));
  if (mine !== latest) return;
  const isSearching = search.querySelector("input:focus")?.value;
  const isFirst = !view.querySelector("h1");
  view.replaceChildren(...present(nodes));
  const title = view.querySelector("h1");
  document.title = `${title.textContent} · alsoliked`;
  document.getElementById("to-overview").ariaCurrent = location.hash ? null : "page";
  document.getElementById("to-guest").ariaCurrent = address.has("guest") ? "page" : null;
  if (event?.type === "hashchange") scrollTo(0, 0);
  const next = view.querySelector("#key") ?? (isFirst || isSearching ? null : title);
  next?.focus({ preventScroll: true });
}

addEventListener("hashchange", draw);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  search.querySelector("input")?.focus();
});
draw();

// <also-liked shelf="home">. It takes no room until it has something to show.

import { STYLE, render } from "./cards.js";
import { ServiceError, warn } from "./http.js";
import { meta, pageVisitor, visitorChanges } from "./page.js";

const MOST_SHELVES_A_REQUEST = 20;
const MOST_EXCLUDED = 1000;
// Any later, a shelf would move what the person is already reading.
const LATEST = 5000;

const ASKING = ["shelf", "item", "items", "values"];
const SHOWING = ["heading", "level", "label", "link", "image", "price", "currency"];

/** @typedef {import("./types.js").Shelf} Shelf */

export function defineElement() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  /** @type {Set<AlsoLiked>} */
  const onPage = new Set();
  /** @type {Set<AlsoLiked>} */
  const stale = new Set();
  let loading = pageIsRead().then(recordView);

  class AlsoLiked extends HTMLElement {
    static observedAttributes = [...ASKING, ...SHOWING];
    #root = this.attachShadow({ mode: "open" });
    /** @type {Shelf | null} */
    loaded = null;

    connectedCallback() {
      this.#root.adoptedStyleSheets = [sheet];
      onPage.add(this);
      if (!this.loaded) this.reload();
      this.#draw();
    }

    disconnectedCallback() {
      onPage.delete(this);
    }

    /** @param {string} name @param {string | null} before @param {string | null} after */
    attributeChangedCallback(name, before, after) {
      if (before === after) return;
      if (ASKING.includes(name)) this.reload();
      else this.#draw();
    }

    /** Elements that change together are loaded together. */
    reload() {
      if (!stale.size) loading = loading.then(nextTask).then(loadStale);
      stale.add(this);
    }

    /** @param {Shelf | null} shelf */
    show(shelf) {
      this.loaded = shelf;
      this.#draw();
      this.dispatchEvent(new CustomEvent("also-liked-load", { detail: shelf, bubbles: true }));
    }

    #draw() {
      const shelf = this.loaded?.results.length ? this.loaded : null;
      /** @param {import("./types.js").Id} item */
      const click = (item) =>
        pageVisitor().record({ item, type: "click", recommendation: shelf?.id });
      this.#root.replaceChildren(...(shelf ? [render(shelf, this, click)] : []));
      this.toggleAttribute("shown", Boolean(shelf));
    }
  }

  async function loadStale() {
    const elements = [...stale].filter((element) => onPage.has(element)).sort(inPageOrder);
    for (const element of stale) if (!onPage.has(element)) element.loaded = null;
    stale.clear();
    const deadline = performance.now() + LATEST;
    const showing = new Set([...onPage].filter((element) => !elements.includes(element)));

    /** @param {AlsoLiked[]} group */
    async function load(group) {
      const shown = [...showing].flatMap((element) => element.loaded?.results ?? []);
      const exclude = shown.slice(0, MOST_EXCLUDED).map((result) => result.item);
      /** @type {Shelf[]} */
      let shelves = [];
      try {
        if (performance.now() < deadline) {
          shelves = await pageVisitor().shelves(group.map(nameOf), { ...about(group[0]), exclude });
        }
      } catch (error) {
        if (group.length > 1 && error instanceof ServiceError && !error.isTemporary) {
          // One mistyped shelf must not take the others with it.
          for (const element of group) await load([element]);
          return;
        }
        warn(/** @type {Error} */ (error));
      }
      const isInTime = performance.now() < deadline;
      group.forEach((element, place) => {
        // One that has changed again is about to be loaded again.
        if (!stale.has(element)) element.show((isInTime && shelves[place]) || null);
        showing.add(element);
      });
    }

    for (const group of grouped(elements)) await load(group);
  }

  visitorChanges.addEventListener("change", () => onPage.forEach((element) => element.reload()));
  customElements.define("also-liked", AlsoLiked);
}

/**
 * Neighbours that are about the same items share a request.
 * @template {Element} E @param {E[]} elements
 */
function grouped(elements) {
  /** @param {E} element */
  const subject = (element) => JSON.stringify(ASKING.slice(1).map((n) => element.getAttribute(n)));
  /** @type {E[][]} */
  const groups = [];
  for (const element of elements) {
    const last = groups.at(-1) ?? [];
    const fits = (/** @type {E} */ other) =>
      subject(other) === subject(element) && nameOf(other) !== nameOf(element);
    if (last.length && last.length < MOST_SHELVES_A_REQUEST && last.every(fits)) last.push(element);
    else groups.push([element]);
  }
  return groups;
}

/** @param {Element} element */
const nameOf = (element) => element.getAttribute("shelf") ?? "";

/** @param {Element} element */
function about(element) {
  /** @param {string} name */
  function parsed(name) {
    try {
      return JSON.parse(element.getAttribute(name) || "null") ?? undefined;
    } catch {
      throw new Error(`The ${name} of <also-liked shelf="${nameOf(element)}"> is not JSON.`);
    }
  }
  return { items: element.getAttribute("item") || parsed("items"), values: parsed("values") };
}

/** @param {Element} first @param {Element} second */
function inPageOrder(first, second) {
  return first.compareDocumentPosition(second) & Node.DOCUMENT_POSITION_PRECEDING ? 1 : -1;
}

function recordView() {
  const item = meta("view");
  try {
    if (item) pageVisitor().record({ item, type: "view" });
  } catch (error) {
    warn(/** @type {Error} */ (error));
  }
}

/** The page's own scripts have then had their turn to set the visitor or the attributes. */
async function pageIsRead() {
  const [timing] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  if (document.readyState !== "complete" && !timing?.domContentLoadedEventStart) {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  await nextTask();
}

const nextTask = () => new Promise((resolve) => setTimeout(resolve));

// A shelf as elements. A field only ever becomes text, or an http(s) address.

// Few rules, and none of colour or typeface, so that a shelf takes on the page's own.
export const STYLE = `
:host { display: block; margin-block: 1.5em }
:host(:not([shown])), :host([hidden]) { display: none !important }
[part=heading] { margin: 0 0 .75em; font-size: 1.25em }
[part=list] {
  display: grid; gap: var(--also-liked-gap, 1rem); margin: 0; padding: 0; list-style: none;
  grid-template-columns: repeat(auto-fill, minmax(min(var(--also-liked-width, 9rem), 100%), 1fr));
}
[part=card] {
  display: flex; flex-direction: column; gap: .3em; box-sizing: border-box; height: 100%;
  color: inherit; text-decoration: none; overflow-wrap: anywhere; outline-offset: 3px;
}
a:is(:hover, :focus-visible) [part=title] { text-decoration: underline }
[part=image] { width: 100%; aspect-ratio: var(--also-liked-ratio, 1); object-fit: contain }
[part=price] { font-weight: 600 }
`;

/**
 * @param {import("./types.js").Shelf} shelf
 * @param {Element} host Its attributes say what to show.
 * @param {(item: import("./types.js").Id) => void} onClick
 */
export function render(shelf, host, onClick) {
  const title = host.getAttribute("heading") ?? shelf.title;
  const section = part("section", "shelf");
  section.setAttribute("aria-label", title || host.getAttribute("label") || "Recommended");
  if (title) {
    const level = host.getAttribute("level") ?? "";
    section.append(part(/^[1-6]$/.test(level) ? `h${level}` : "h2", "heading", title));
  }
  const list = section.appendChild(part("ul", "list"));
  // Safari forgets that a list with no bullets is one.
  list.setAttribute("role", "list");
  for (const result of shelf.results) {
    const shown = list.appendChild(part("li", "item")).appendChild(card(result, host));
    // Enter on a link is a click too, and the middle button is an auxclick.
    shown.addEventListener("click", (event) => event.detail < 2 && onClick(result.item));
    shown.addEventListener("auxclick", (event) => event.button === 1 && onClick(result.item));
  }
  return section;
}

/** @param {import("./types.js").ShelfItem} result @param {Element} host */
function card({ item, title, fields }, host) {
  /** @type {import("./types.js").Fields} */
  const known = { item, title, ...fields };
  /** @param {string} name @param {string} usual */
  const template = (name, usual) => host.getAttribute(name) ?? usual;

  const link = address(fill(template("link", "{url}"), known, encodeURIComponent));
  const made = part(link ? "a" : "div", "card");
  if (link) made.setAttribute("href", link);

  const source = address(fill(template("image", "{image}"), known, encodeURIComponent));
  if (source) {
    // The title follows, so the picture needs no words. One that fails keeps its place.
    const image = Object.assign(part("img", "image"), { alt: "", loading: "lazy", src: source });
    image.addEventListener("error", () => (image.style.visibility = "hidden"));
    made.append(image);
  }
  made.append(part("span", "title", title ?? String(item)));
  const price = fill(template("price", "{price}"), known, String);
  if (price != null) made.append(part("span", "price", money(price, host)));
  return made;
}

/**
 * `{name}` alone is that field as it is. Null if the item lacks a field that is named.
 * @param {string} template
 * @param {import("./types.js").Fields} fields
 * @param {(value: string | number | boolean) => string} escape
 */
function fill(template, fields, escape) {
  const pieces = template.split(/\{([^{}]+)\}/);
  const values = pieces.map((piece, place) => (place % 2 ? valueOf(piece, fields) : piece));
  if (!template || values.includes(null)) return null;
  if (pieces.length === 3 && !pieces[0] && !pieces[2]) return values[1];
  return values.map((value, place) => (place % 2 ? escape(value ?? "") : value)).join("");
}

/**
 * Of a list, the first. `{price}` also finds a column called "Price".
 * @param {string} name
 * @param {import("./types.js").Fields} fields
 */
function valueOf(name, fields) {
  const names = Object.keys(fields);
  const found = names.includes(name)
    ? name
    : names.find((each) => each.toLowerCase() === name.toLowerCase());
  const [value = null] = found ? [fields[found]].flat() : [];
  return value === "" ? null : value;
}

/** @param {import("./types.js").Scalar} text */
function address(text) {
  if (text == null) return null;
  try {
    const url = new URL(String(text), document.baseURI);
    return ["http:", "https:"].includes(url.protocol) ? url.href : null;
  } catch {
    return null;
  }
}

/**
 * In the page's language.
 * @param {string | number | boolean} price
 * @param {Element} host
 */
function money(price, host) {
  if (typeof price !== "number") return String(price);
  const currency = host.getAttribute("currency");
  const options = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
  try {
    return price.toLocaleString(host.closest("[lang]")?.getAttribute("lang") || undefined, options);
  } catch {
    // A language or a currency that the browser does not know, such as "en_GB" or "€".
    return `${price.toFixed(2)} ${currency ?? ""}`.trim();
  }
}

/** @param {string} tag @param {string} name */
function part(tag, name, text = "") {
  const made = document.createElement(tag);
  made.setAttribute("part", name);
  made.textContent = text;
  return made;
}

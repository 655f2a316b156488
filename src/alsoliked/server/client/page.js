// The page's own visitor, set up by <meta name="alsoliked-..."> tags or by a script.

import { abortAfter } from "./http.js";
import { connectVisitor } from "./visitor.js";

const SITE_TIMEOUT = 5000;
const JSON_BODY = { "content-type": "application/json" };

/** Fires `change` when a script has replaced the visitor. */
export const visitorChanges = new EventTarget();
/** @type {import("./types.js").Visitor | undefined} */
let visitor;

/** @param {Parameters<typeof import("./types.js").pageVisitor>[0]} [options] */
export function pageVisitor(options) {
  if (visitor && !options) return visitor;
  const url = options?.url ?? meta("url") ?? servedFrom();
  visitor = connectVisitor(url, { ...optionsInPage(), ...options });
  if (options) visitorChanges.dispatchEvent(new Event("change"));
  return visitor;
}

/** @param {string} name */
export function meta(name) {
  const tag = globalThis.document?.querySelector(`meta[name="alsoliked-${name}"]`);
  return tag?.getAttribute("content") || undefined;
}

function servedFrom() {
  const [, service] = import.meta.url.match(/^(http.*)\/client\/page\.js$/) ?? [];
  if (service) return service;
  throw new Error('Say where the service is, with <meta name="alsoliked-url" content="...">.');
}

/** @returns {import("./types.js").VisitorOptions} */
function optionsInPage() {
  const [tokenUrl, mergeUrl] = [meta("token-url"), meta("merge-url")];
  return {
    token: tokenUrl ? async () => (await askSite(tokenUrl)).trim() : meta("token"),
    merge: mergeUrl ? (token) => askSite(mergeUrl, JSON.stringify({ token })) : undefined,
  };
}

/** @param {string} url @param {string} [body] */
async function askSite(url, body) {
  const post = body ? { method: "POST", body, headers: JSON_BODY } : {};
  const signal = abortAfter(SITE_TIMEOUT);
  // A redirect is most likely to a login page, which is no answer.
  const response = await fetch(url, { ...post, cache: "no-store", redirect: "error", signal });
  if (!response.ok) throw new Error(`${url} answered with status ${response.status}.`);
  return response.text();
}

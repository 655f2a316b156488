// The client for one person, who holds a token.

import { ServiceError, apiAt, call, warn } from "./http.js";
import { eventQueue } from "./queue.js";
import { tokensFor } from "./tokens.js";

/** @type {typeof import("./types.js").connectVisitor} */
export function connectVisitor(url, options = {}) {
  const { timeout = 5000, onError = warn } = options;
  const api = apiAt(url);
  const tokens = tokensFor(api, options, timeout, (error) => onError(error, []));

  /** @param {string} method @param {string} path @param {object} [fields] */
  async function request(method, path, fields) {
    const keepalive = path === "events";
    // The site's token may have expired, and after it a guest's that was kept.
    for (let tries = 1; ; tries++) {
      const bearer = await tokens.get();
      try {
        return await call(method, `${api}me/${path}`, fields, { bearer, timeout, keepalive });
      } catch (error) {
        if (!(error instanceof ServiceError && error.status === 401) || tries === 3) throw error;
        tokens.refuse(bearer, error);
      }
    }
  }

  /** @param {import("./types.js").VisitorEvent[]} events */
  const send = (events) => request("POST", "events", events);
  const queue = eventQueue(send, { batchSize: 50, delay: 1000, onError });

  // What the person has just done counts in the answer.
  /** @type {typeof request} */
  const afterEvents = (...given) => queue.sendNow().then(() => request(...given));

  /** @type {import("./types.js").Visitor["shelves"]} */
  const shelves = async (names, about) =>
    (await afterEvents("POST", "shelves", { names, ...about })).shelves;

  if (globalThis.document) {
    // A phone may end a hidden page with no further word.
    document.addEventListener("visibilitychange", () => document.hidden && queue.sendAllAtOnce());
    addEventListener("pagehide", queue.sendAllAtOnce);
  }

  return {
    record(event) {
      // Fetched now, so that it is at hand if the page closes. The queue reports any failure.
      tokens.get().catch(() => {});
      return queue.record(event);
    },
    flush: queue.flush,
    shelves,
    shelf: async (name, about) => (await shelves([name], about))[0],
    mark: (item, mark) => afterEvents("PUT", "marks", { item, mark }),
    unmark: (item, mark) => afterEvents("DELETE", "marks", { item, mark }),
    marks: (page) => afterEvents("GET", "marks", page),
    guestToken: tokens.guest,
  };
}

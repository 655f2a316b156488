// The client for a server, which holds a key.

import { apiAt, call, warn } from "./http.js";
import { eventQueue } from "./queue.js";

/** @type {typeof import("./types.js").connect} */
export function connect(url, { key, timeout = 30_000, onError = warn } = {}) {
  const api = apiAt(url);

  /** @type {import("./types.js").Service["request"]} */
  const request = (method, path, fields) =>
    call(method, api + path, fields, { bearer: key, timeout });
  /** @param {import("./types.js").ServerEvent[]} events */
  const send = (events) => request("POST", "events", events);
  const queue = eventQueue(send, { batchSize: 1000, delay: 50, onError });

  return {
    // Dated now, so that neither a batch nor an outage changes the order of events.
    record: (event) => queue.record({ ...event, time: event.time ?? Date.now() / 1000 }),
    flush: queue.flush,
    request,
    async ask(question, parameters) {
      await queue.sendNow();
      return request("POST", question.replaceAll("_", "-"), parameters);
    },
  };
}

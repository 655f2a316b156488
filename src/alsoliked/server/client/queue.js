// Events on their way: sent in batches and in order, and tried again under the same ids.

import { ServiceError } from "./http.js";

const MOST_WAITING = 10_000;
// Seconds before each new try. With the last, an outage of five minutes loses nothing.
const PAUSES = [0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60];

/**
 * @template {{id?: string | number}} Event
 * @param {(events: Event[]) => Promise<unknown>} send
 * @param {{batchSize: number, delay: number, onError(error: Error, events: Event[]): void}} options
 */
export function eventQueue(send, { batchSize, delay, onError }) {
  /** @typedef {{event: Event, settle(isSent: boolean): void}} Entry */
  /** @type {Entry[]} */
  const waiting = [];
  /** @type {Set<Promise<boolean>>} */
  const unsettled = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let isPaused = false;
  let failures = 0;
  let draining = Promise.resolve();

  /** @param {Event} given */
  function record(given) {
    const event = { ...given, id: given.id ?? newId() };
    /** @type {Promise<boolean>} */
    const outcome = new Promise((settle) => waiting.push({ event, settle }));
    unsettled.add(outcome);
    outcome.then(() => unsettled.delete(outcome));
    if (failures && waiting.length > MOST_WAITING) {
      giveUp(new Error(`Over ${MOST_WAITING} events are waiting.`), waiting.splice(-1));
    }
    timer ??= setTimeout(sendNow, delay);
    return outcome;
  }

  /** One try at all that waits, unless the pause after a failure is still running. */
  function sendNow() {
    clearTimeout(timer);
    timer = undefined;
    return (draining = draining.then(async () => {
      while (waiting.length && !isPaused) await deliver(waiting.splice(0, batchSize));
    }));
  }

  /** @type {(batch: Entry[]) => Promise<void>} */
  async function deliver(batch) {
    try {
      await send(batch.map((entry) => entry.event));
      for (const entry of batch) entry.settle(true);
    } catch (error) {
      const refusal = error instanceof ServiceError && !error.isTemporary ? error : null;
      if (!refusal) return tryLater(/** @type {Error} */ (error), batch);
      if (batch.length > 1 && [400, 413].includes(refusal.status)) {
        // The service takes all or nothing, and one bad event must not lose the rest.
        waiting.unshift(...batch.splice(Math.ceil(batch.length / 2)));
        return deliver(batch);
      }
      giveUp(refusal, batch);
    }
    failures = 0;
  }

  /** @param {Error & {retryAfter?: number}} error @param {Entry[]} batch */
  function tryLater(error, batch) {
    waiting.unshift(...batch);
    if (isPaused) return;
    if (failures === PAUSES.length) {
      failures = 0;
      return giveUp(error, waiting.splice(0));
    }
    // Spread out, so that every client does not come back at the same moment.
    const seconds = Math.max(PAUSES[failures++] * (1 + Math.random() / 2), error.retryAfter ?? 0);
    isPaused = true;
    setTimeout(() => {
      isPaused = false;
      sendNow();
    }, seconds * 1000);
  }

  /** @param {Error} error @param {Entry[]} entries */
  function giveUp(error, entries) {
    for (const entry of entries) entry.settle(false);
    // Apart from the queue, which must outlive a handler that throws.
    queueMicrotask(() => onError(error, entries.map((entry) => entry.event)));
  }

  async function flush() {
    const outcomes = Promise.all(unsettled);
    sendNow();
    return (await outcomes).every(Boolean);
  }

  /** A closing page cannot wait for one batch before it sends the next. */
  function sendAllAtOnce() {
    while (waiting.length) deliver(waiting.splice(0, batchSize)).then(sendNow);
  }

  return { record, flush, sendNow, sendAllAtOnce };
}

// It need only differ from other ids, and `crypto.randomUUID` is missing from plain HTTP pages.
function newId() {
  const parts = [Date.now(), Math.random() * 2 ** 52, Math.random() * 2 ** 52];
  return parts.map((part) => Math.floor(part).toString(36)).join("-");
}

// Which token a visitor calls with: the site's own, or else a guest's, which is fetched and kept.

import { call } from "./http.js";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

/**
 * @param {string} api
 * @param {import("./types.js").VisitorOptions} options
 * @param {number} timeout
 * @param {(error: Error) => void} report
 */
export function tokensFor(api, { token: given, merge, storage }, timeout, report) {
  const guest = keptGuest(`alsoliked-guest ${api}`, storage);
  /** @type {Promise<string> | undefined} */
  let current;
  let renewAt = Infinity;
  /** @type {string | undefined} */
  let inUse;

  function get() {
    if (Date.now() > renewAt) current = undefined;
    return (current ??= choose());
  }

  async function choose() {
    renewAt = Infinity;
    try {
      const own = typeof given === "function" ? await given() : given;
      if (own) await mergeGuest();
      inUse = own || (await guestToken());
      // Ahead of time, since a page that is closing cannot wait for a new one.
      if (typeof given === "function") {
        renewAt = Math.max(expiry(inUse) - MINUTE, Date.now() + MINUTE);
      }
      return inUse;
    } catch (error) {
      queueMicrotask(() => (current = undefined));
      throw error;
    }
  }

  /**
   * The service refused this token.
   * @param {string} token
   * @param {Error} error
   */
  function refuse(token, error) {
    if (token !== inUse) return;
    current = inUse = undefined;
    if (token === guest.get()?.token) guest.set(null);
    if (token === given) {
      given = null;
      report(new Error(`${error.message} Going on as a guest.`));
    }
  }

  async function guestToken() {
    const kept = guest.get();
    if (kept && Date.now() < kept.since + DAY) return kept.token;
    const { token } = await call("POST", `${api}guests`, { token: kept?.token }, { timeout });
    // Another tab may have been quicker, and both must be the same guest.
    const meanwhile = guest.get();
    if (meanwhile && meanwhile.token !== kept?.token) return meanwhile.token;
    guest.set({ token, since: Date.now() });
    return /** @type {string} */ (token);
  }

  async function mergeGuest() {
    const kept = guest.get();
    if (!kept || !merge) return;
    try {
      await merge(kept.token);
      guest.set(null);
    } catch (error) {
      report(/** @type {Error} */ (error));
    }
  }

  return { get, refuse, guest: () => guest.get()?.token ?? null };
}

/**
 * Storage may be forbidden or full. The guest then lasts as long as the page.
 * @typedef {{token: string, since: number}} Guest
 * @param {string} key
 * @param {import("./types.js").VisitorOptions["storage"]} given
 */
function keptGuest(key, given) {
  const storage = () => (given === undefined ? globalThis.window?.localStorage : given);
  /** @type {Guest | null} */
  let inMemory = null;
  return {
    /** @returns {Guest | null} */
    get() {
      try {
        return JSON.parse(storage()?.getItem(key) ?? "null") ?? inMemory;
      } catch {
        return inMemory;
      }
    },
    /** @param {Guest | null} guest */
    set(guest) {
      inMemory = guest;
      try {
        if (guest) storage()?.setItem(key, JSON.stringify(guest));
        else storage()?.removeItem(key);
      } catch {}
    },
  };
}

/**
 * In milliseconds since 1970.
 * @param {string} token
 */
function expiry(token) {
  try {
    const claims = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(claims).exp * 1000 || Infinity;
  } catch {
    return Infinity;
  }
}

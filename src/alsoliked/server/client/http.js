// One request to the service.

export class ServiceError extends Error {
  name = "ServiceError";

  /**
   * @param {string} message
   * @param {number} status
   * @param {string} [field]
   * @param {number} [retryAfter]
   */
  constructor(message, status, field, retryAfter) {
    super(message);
    this.status = status;
    this.field = field;
    this.retryAfter = retryAfter;
  }

  get isTemporary() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** @param {Error} error @param {unknown[]} [events] */
export function warn(error, events = []) {
  const lost = events.length ? ` ${events.length} event(s) may not be recorded.` : "";
  console.warn(`alsoliked: ${error.message}${lost}`);
}

/**
 * The address under which the routes are.
 * @param {string | URL} url
 */
export function apiAt(url) {
  return `${String(new URL(url, globalThis.location?.href)).replace(/\/+$/, "")}/v1/`;
}

/**
 * @param {string} method
 * @param {string} url
 * @param {object | undefined} fields
 * @param {{bearer?: string, timeout: number, keepalive?: boolean}} options
 */
export async function call(method, url, fields, { bearer, timeout, keepalive }) {
  const hasBody = method === "POST" || method === "PUT";
  const address = hasBody ? url : url + queryOf(fields ?? {});
  const body = hasBody ? JSON.stringify(fields ?? {}, finite) : undefined;
  const headers = new Headers(hasBody ? { "content-type": "application/json" } : {});
  if (bearer) headers.set("authorization", `Bearer ${bearer}`);

  const signal = abortAfter(timeout);
  let response, text;
  try {
    response = await fetch(address, { method, headers, body, keepalive, signal });
    text = await response.text();
  } catch {
    const hint = globalThis.document ? " Is it running, with this site in --allow-origin?" : "";
    const problem = signal.aborted ? `gave no answer in ${timeout} ms.` : `is out of reach.${hint}`;
    throw new ServiceError(`The service at ${new URL(url).origin} ${problem}`, 0);
  }
  const reply = objectIn(text);
  if (response.ok && reply) return reply;
  if (typeof reply?.error !== "string") {
    const problem = `Something answered in the service's place, with status ${response.status}.`;
    throw new ServiceError(problem, response.status === 413 ? 413 : 0);
  }
  const retryAfter = Number(response.headers.get("retry-after")) || undefined;
  throw new ServiceError(reply.error, response.status, reply.field, retryAfter);
}

/** @type {(milliseconds: number) => AbortSignal} */
export const abortAfter = (milliseconds) => /** @type {any} */ (AbortSignal).timeout(milliseconds);

/**
 * JSON would turn NaN into null, which stands for "not given".
 * @param {string} name
 * @param {unknown} value
 */
function finite(name, value) {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new ServiceError(`${name}: ${value} is not a number.`, 400, name);
  }
  return typeof value === "bigint" ? String(value) : value;
}

/** @param {object} fields */
function queryOf(fields) {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(fields)) {
    // Left out, an empty list would be no filter at all. A blank stands for one.
    const values = Array.isArray(given) ? (given.length ? given : [""]) : [given];
    for (const value of values) if (value != null) query.append(name, value);
  }
  return `?${query}`;
}

/** @param {string} text */
function objectIn(text) {
  try {
    const parsed = JSON.parse(text);
    return typeof parsed === "object" ? parsed : null;
  } catch {
    return null;
  }
}

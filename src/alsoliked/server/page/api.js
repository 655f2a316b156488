// Calls to the service. Paths are relative, so the page works wherever the app is mounted.

const KEY = "alsoliked key";
const IDS = new Set(["item", "user", "popular", "pin"]);
const PATIENCE_SECONDS = 15;

export class ApiError extends Error {
  // With `isInDoubt`, the service may have done what was asked all the same.
  constructor(status, message, isInDoubt = false) {
    super(message);
    Object.assign(this, { status, isInDoubt });
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const useKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

// An id such as 9007199254740993 does not survive as a number, so take its digits.
const idsAsText = (name, value, context) =>
  IDS.has(name) && typeof value === "number" ? (context?.source ?? String(value)) : value;

function parsed(text) {
  try {
    return JSON.parse(text, idsAsText);
  } catch {
    return null;
  }
}

async function call(method, path, body, seconds = PATIENCE_SECONDS) {
  const headers = hasKey() ? { authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  if (body) headers["content-type"] = "application/json";
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), seconds * 1000);
  let response, reply;
  try {
    response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal: waiting.signal });
    reply = parsed(await response.text());
  } catch {
    const problem = waiting.signal.aborted ? `gave no answer in ${seconds} seconds.` : "does not answer. Is it still running?";
    throw new ApiError(0, `The service ${problem}`, true);
  } finally {
    clearTimeout(timer);
  }
  if (response.ok && reply) return reply;
  if (typeof reply?.error === "string") throw new ApiError(response.status, reply.error, response.status >= 500);
  throw new ApiError(0, `Something in front of the service answered in its place, with status ${response.status}.`, true);
}

export const queryOf = (fields) =>
  new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one])));

export const get = (path, fields = {}) => call("GET", `v1/${path}?${queryOf(fields)}`);
export const remove = (path, fields) => call("DELETE", `v1/${path}?${queryOf(fields)}`);
export const post = (path, body, seconds) => call("POST", `v1/${path}`, body, seconds);
export const put = (path, body) => call("PUT", `v1/${path}`, body);
export const description = () => call("GET", "openapi.json");

// Calls to the service. Paths are relative, so the page works wherever the app is mounted.

const KEY = "alsoliked key";
const IDS = new Set(["item", "user", "popular"]);

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const useKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

// An id such as 9007199254740993 does not survive as a number, so take its digits.
const idsAsText = (name, value, context) =>
  IDS.has(name) && typeof value === "number" ? (context?.source ?? String(value)) : value;

async function call(method, path, body) {
  const headers = hasKey() ? { authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  if (body) headers["content-type"] = "application/json";
  let response, reply;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    reply = JSON.parse(await response.text(), idsAsText);
  } catch {
    throw new Refusal(0, "The service does not answer. Is it still running?");
  }
  if (!response.ok) throw new Refusal(response.status, reply.error);
  return reply;
}

function inQuery(path, ask) {
  const pairs = Object.entries(ask).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  return `${path}?${new URLSearchParams(pairs)}`;
}

export const get = (path, ask = {}) => call("GET", inQuery(path, ask));
export const remove = (path, ask) => call("DELETE", inQuery(path, ask));
export const post = (path, body) => call("POST", path, body);
export const put = (path, body) => call("PUT", path, body);

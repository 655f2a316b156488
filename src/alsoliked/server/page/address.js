// What a view shows is kept after the # of its address, so that Back, a reload and a link keep it.

import { queryOf } from "./api.js";

const written = (fields) => `#${fields}`.replace(/=(?=&|$)/g, "");

export const address = () => new URLSearchParams(location.hash.slice(1));
export const addressWith = (fields) => written(queryOf(fields));
export const addressOf = (row) => addressWith("item" in row ? { item: row.item } : { user: row.user });

// This draws nothing anew, and is no step for Back.
export function keepInAddress(name, values) {
  const fields = address();
  fields.delete(name);
  for (const value of values) fields.append(name, value);
  history.replaceState(null, "", written(fields));
}

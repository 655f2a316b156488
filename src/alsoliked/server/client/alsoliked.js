// The client's one entry. types.d.ts describes what it exports.

import { defineElement } from "./element.js";

export { ServiceError } from "./http.js";
export { pageVisitor } from "./page.js";
export { connect } from "./server.js";
export { connectVisitor } from "./visitor.js";

// Named here so that a browser asks for every file at once.
import "./queue.js";
import "./tokens.js";
import "./cards.js";

if (globalThis.customElements && !customElements.get("also-liked")) defineElement();

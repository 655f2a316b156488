// The API reference, drawn from the service's own OpenAPI description.

import { description, queryOf } from "./api.js";
import { h } from "./dom.js";
import { card, heading } from "./panels.js";

// By the access that a route needs: its section's title and hint, and the variable in its example.
const SECTIONS = {
  read: ["Lists and the catalogue", "The read-only key is enough.", "ALSOLIKED_API_KEY"],
  write: ["Recording", "The write-only key is enough.", "ALSOLIKED_API_KEY"],
  full: ["People, marks and upkeep", "These need the full key.", "ALSOLIKED_API_KEY"],
  stranger: ["Guests", "For a browser that has no token yet."],
  visitor: ["Visitors", "For a browser, with a visitor's token.", "TOKEN"],
};
const TYPES = { string: "text", integer: "whole number", boolean: "true or false" };

const quoted = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;

export function curl(method, path, { query = {}, body, secret }) {
  const url = new URL(`.${path}`, location);
  url.search = queryOf(query);
  const isImplied = method === (body ? "post" : "get");
  return [
    `curl ${isImplied ? "" : `-X ${method.toUpperCase()} `}${quoted(url)}`,
    secret && `-H "Authorization: Bearer $${secret}"`,
    body && `--json ${quoted(JSON.stringify(body))}`,
  ].filter(Boolean).join(" \\\n  ");
}

export async function referenceView() {
  const { paths, components } = await description();
  const resolved = (schema) => (schema.$ref ? { ...components.schemas[schema.$ref.split("/").at(-1)], ...schema } : schema);
  const content = (part) => part?.content["application/json"];

  function typeOf(given) {
    const schema = resolved(given);
    if (schema.enum) return schema.enum.join(", ");
    if (schema.anyOf) return [...new Set(schema.anyOf.map(typeOf))].filter((type) => type !== "null").join(" or ");
    return schema.type === "array" ? `list of ${typeOf(schema.items ?? {})}` : (TYPES[schema.type] ?? schema.type ?? "anything");
  }

  // Nested fields are named as in `results[].item`.
  function fieldsOf(given, place = "") {
    const { items, properties = {}, required = [] } = resolved(given);
    if (items) return fieldsOf(items, `${place}[]`);
    return Object.entries(properties).flatMap(([key, schema]) => {
      const name = place ? `${place}.${key}` : key;
      return [{ name, schema, required: required.includes(key), description: schema.description }, ...fieldsOf(schema, name)];
    });
  }

  function table(title, fields, isRequest) {
    const cells = ({ name, schema, required, description }) => [
      h("dt", {}, h("code", {}, name)),
      h("dd", { class: "hint" }, typeOf(schema)),
      h("dd", {}, isRequest && required && "Required. ", description, schema.default != null && ` By default ${JSON.stringify(schema.default)}.`),
    ];
    return fields.length > 0 && [h("h3", {}, title), h("dl", { class: "fields" }, fields.map(cells))];
  }

  function entry({ method, path, summary, parameters = [], requestBody, responses, security, ...rest }) {
    const body = content(requestBody);
    const query = Object.fromEntries(parameters.map(({ name, example }) => [name, example]));
    const secret = security && SECTIONS[rest["x-access"]][2];
    return h(
      "details",
      {},
      h("summary", {}, h("code", {}, `${method.toUpperCase()} ${path}`), summary),
      rest.description && h("p", {}, rest.description),
      h("pre", {}, curl(method, path, { query, body: body?.example, secret })),
      body ? table("Body", fieldsOf(body.schema), true) : table("Query", parameters, true),
      table("Reply", fieldsOf(content(responses[200]).schema)),
    );
  }

  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method, path, ...operation })),
  );
  const sections = Object.entries(SECTIONS).map(([access, [title, hint]]) => {
    const theirs = routes.filter((route) => route["x-access"] === access);
    return theirs.length > 0 && card({ title, hint }, theirs.map(entry));
  });
  return [
    heading("Reference", "The API", h("p", { class: "summary" }, "Open a route for its example. For tools: ", h("a", { class: "unfold", href: "openapi.json" }, "openapi.json"))),
    h("div", { class: "stack reference" }, sections),
  ];
}

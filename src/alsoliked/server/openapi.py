"""The OpenAPI description, made from the same classes that check the requests."""

import inspect
from collections.abc import Sequence
from typing import Any

import msgspec

import alsoliked
from alsoliked.ranking.parameters import singular
from alsoliked.server.access import Access
from alsoliked.server.operations import Operation
from alsoliked.server.replies import Problem

_ERRORS = {
    "4XX": "400: a bad request. 401: no key, or a wrong one. 403: not allowed. "
    "404: an unknown item or category. 413: a body over the limit. "
    "429: too often; see Retry-After.",
    "503": "The database cannot be reached, or the service is not ready. Try again.",
}
# An example gives the user and each required field these values.
_SAMPLES = {
    "user": "ada",
    "item": "Doom",
    "items": ["Doom"],
    "name": "home",
    "shelf": "home",
    "names": ["home"],
    "mark": "like",
    "guest": "visit-7",
    "account": "ada",
}
_PREFIX = "#/components/schemas/"


def describe(operations: Sequence[Operation], has_keys: bool) -> dict[str, Any]:
    kinds = [Problem, *(kind for each in operations for kind in (each.request, each.reply))]
    (problem, *schemas), components = msgspec.json.schema_components(
        kinds, ref_template=_PREFIX + "{name}"
    )
    paths: dict[str, dict[str, Any]] = {}
    for operation, request, reply in zip(operations, schemas[::2], schemas[1::2], strict=True):
        summary, _, details = (inspect.getdoc(operation.answer) or "").partition("\n\n")
        entry = paths.setdefault(operation.path, {})[operation.method.lower()] = {
            "operationId": f"{operation.method.lower()}_{operation.answer.__name__}",
            "summary": summary,
            "description": details,
            "responses": {
                "200": _json(reply, description="The answer."),
                "414": {"description": "The URL is over 64 KB. Send long lists by POST."},
                "431": {"description": "The URL and the headers together are far too long."},
                **{code: _json(problem, description=text) for code, text in _ERRORS.items()},
            },
        }
        fields = components.get(request.get("$ref", "").removeprefix(_PREFIX))
        example = operation.example or _example(fields)
        if operation.has_body:
            entry["requestBody"] = _json(request, required=True)
            entry["requestBody"]["content"]["application/json"]["example"] = example
        else:
            entry["parameters"] = _parameters(fields, example)
        entry["x-access"] = operation.access.value
        if operation.access is Access.VISITOR:
            entry["security"] = [{"token": []}]
        elif has_keys and operation.access is not Access.STRANGER:
            entry["security"] = [{"key": []}]
    return {
        "openapi": "3.1.0",
        "info": {"title": "alsoliked", "version": alsoliked.__version__},
        # Relative, so that it is right wherever the app is mounted.
        "servers": [{"url": "."}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer"},
                "token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
            },
        },
    }


def _json(schema: dict[str, Any], **rest: object) -> dict[str, Any]:
    return {**rest, "content": {"application/json": {"schema": schema}}}


def _example(request: Any) -> dict[str, Any]:
    wanted = [name for name in request["properties"] if name in ("user", *request["required"])]
    return {name: _SAMPLES[name] for name in wanted}


def _parameters(request: Any, example: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "name": singular(name),
            "in": "query",
            "required": name in request["required"],
            "description": schema.get("description", ""),
            "schema": _in_a_query(schema) | _default(schema),
            **({"example": example[name]} if name in example else {}),
        }
        for name, schema in request["properties"].items()
    ]


def _in_a_query(schema: dict[str, Any]) -> dict[str, Any]:
    """A query has no null, its ids are text, and one value is a list of one."""
    options = {option.get("type"): option for option in schema.get("anyOf", ())}
    if "object" in options:
        return {"type": "array", "items": {"type": "string", "pattern": "^[^=]+="}}
    for kind in ("array", "string", "integer", "number"):
        if (option := options.get(kind)) is not None:
            return {**option, "items": _in_a_query(option["items"])} if kind == "array" else option
    if None in options:
        return dict(options[None])
    return {key: value for key, value in schema.items() if key != "description"}


def _default(schema: dict[str, Any]) -> dict[str, Any]:
    return {} if schema.get("default") is None else {"default": schema["default"]}

"""From a query string or a JSON body to a checked request, or an error that names the field."""

import functools
import re
from codecs import BOM_UTF8
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from alsoliked.errors import InputError, suggestion
from alsoliked.ranking.parameters import named_values, singular
from alsoliked.server.asgi import Incoming
from alsoliked.server.errors import HTTPError

MAX_BODY_BYTES = 8 * 2**20
# All that a browser will send as its page closes.
MAX_BROWSER_BYTES = 64 * 2**10

_REPEATED = {msgspec.inspect.ListType: list, msgspec.inspect.DictType: dict}
_PLACE = re.compile(r"(.*) - at `\$\.?([^`]*)`", re.DOTALL)
_NAMED = re.compile(r"(?:unknown|required) field `(.*)`", re.DOTALL)


def from_query(query: bytes, kind: type) -> Any:
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise HTTPError(400, "The query is not UTF-8. Percent-encode ids as UTF-8.") from None
    fields = _fields(kind)
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name not in fields:
            hint = suggestion(name[:100], fields) if fields else "This takes none."
            raise HTTPError(400, f'Unknown parameter "{name[:100]}". {hint}', name[:100])
        field, container = fields[name]
        if container:
            values.setdefault(field, []).append(value)
        elif field in values:
            raise HTTPError(400, f"{name}: give it once.", name)
        else:
            values[field] = value
    for field in [field for field in values if fields[field][1] is dict]:
        try:
            values[field] = named_values(values[field])
        except InputError as error:
            raise HTTPError(400, f"{singular(field)}: {error}", singular(field)) from None
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, place = _problem(error)
        name = singular(place.partition("[")[0])
        raise HTTPError(400, f"{name or 'The query'}: {problem}.", name or None) from None


async def read_body(incoming: Incoming, limit: int) -> bytes:
    # Beside a body, a filter in the query would otherwise be passed over in silence.
    if query := incoming.scope["query_string"].lstrip(b"&"):
        name = query[:100].decode(errors="replace").partition("=")[0]
        raise HTTPError(400, f"{name}: this takes its fields in a JSON body.", name)
    body = bytearray()
    while True:
        message = await incoming.receive()
        if message["type"] != "http.request":
            raise HTTPError(400, "The body did not arrive whole.")
        body += message.get("body", b"")
        if len(body) > limit:
            raise HTTPError(413, f"The body is over {limit:,} bytes. Send less at once.")
        if not message.get("more_body"):
            return bytes(body)


def read_query(incoming: Incoming) -> bytes:
    # Likewise: a DELETE that passed over the `type` in its body would remove too much.
    headers = incoming.headers
    if b"transfer-encoding" in headers or headers.get(b"content-length", b"0") != b"0":
        raise HTTPError(400, "This takes its fields in the query, and no body.")
    return bytes(incoming.scope["query_string"])


def from_body(body: bytes, kind: Any) -> Any:
    if not body and not isinstance(kind, type):
        raise HTTPError(400, "The body is empty. Send a JSON array.")
    try:
        return msgspec.json.decode(body.removeprefix(BOM_UTF8) or b"{}", type=kind)
    except msgspec.ValidationError as error:
        problem, place = _problem(error)
        raise HTTPError(400, f"{place or 'The body'}: {problem}.", place or None) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HTTPError(400, f"The body is not JSON in UTF-8. {error}.") from None


@functools.cache
def _fields(kind: type) -> dict[str, tuple[str, type | None]]:
    """For each name that a query may use, its field and, if it repeats, what that makes."""
    fields: dict[str, tuple[str, type | None]] = {}
    for field in msgspec.inspect.type_info(kind).fields:  # type: ignore[attr-defined]
        inner = getattr(field.type, "type", field.type)
        options = getattr(inner, "types", ())
        kinds = {type(getattr(option, "type", option)) for option in options}
        container = next((made for each, made in _REPEATED.items() if each in kinds), None)
        fields[field.name] = fields[singular(field.name)] = field.name, container
    return fields


def _problem(error: msgspec.ValidationError) -> tuple[str, str]:
    """What is wrong and where, as in `[3].value`.

    msgspec gives the place only in its message. One that is worded otherwise is passed on whole.
    """
    match = _PLACE.fullmatch(str(error))
    problem, place = match.groups() if match else (str(error), "")
    if named := _NAMED.search(problem):
        place = f"{place}.{named[1][:100]}".removeprefix(".")
        problem = "no such field" if "unknown field" in problem else "this is required"
    return problem[:1].lower() + problem[1:200].replace("`", ""), place

"""The table of routes: the API's operations, the health checks, the metrics and the page."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from importlib.resources import files
from typing import NamedTuple

import msgspec

from alsoliked.live.store import Store
from alsoliked.ranking.recommender import Recommender
from alsoliked.server import asgi, metrics, parsing, privacy, replies, requests
from alsoliked.server.access import Access, Caller, Guard
from alsoliked.server.asgi import Incoming
from alsoliked.server.errors import HTTPError
from alsoliked.server.explore_routes import EXPLORE_ROUTES
from alsoliked.server.openapi import describe
from alsoliked.server.operations import Operation, Operations
from alsoliked.server.outcome_routes import OUTCOME_ROUTES
from alsoliked.server.read_routes import READ_ROUTES
from alsoliked.server.service import Service
from alsoliked.server.shelf_routes import SHELF_ROUTES, SHELF_WRITES
from alsoliked.server.store_routes import STORE_ROUTES
from alsoliked.server.visitor_routes import VISITOR_ROUTES

Content = Callable[[Incoming, Caller], Awaitable[bytes]]

SHELF_PATHS = frozenset({"/v1/shelf", "/v1/shelves", "/v1/me/shelves"})
MEDIA_TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}
# The browser itself then refuses any outside request, and any text that is used as markup.
PAGE_POLICY = asgi.encoded(
    {
        "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    }
)
# Any site may load the client. It holds no data, and what it asks for is checked as ever.
CLIENT_HEADERS = asgi.encoded(
    {
        "content-type": MEDIA_TYPES["js"],
        "cache-control": "max-age=600",
        "access-control-allow-origin": "*",
    }
)


class Route(NamedTuple):
    method: str
    path: str
    access: Access
    content: Content
    headers: asgi.Headers = asgi.JSON


class Routes:
    def __init__(
        self, service: Service, counts: metrics.Metrics, guard: Guard, has_visitors: bool
    ) -> None:
        self._service, self._metrics = service, counts
        self._has_keys, self._has_visitors = guard.has_keys, has_visitors
        self._may_write = guard.lets_anyone_write or has_visitors

    def __iter__(self) -> Iterator[Route]:
        operations = [*READ_ROUTES, *SHELF_ROUTES, *EXPLORE_ROUTES, *self._own_operations()]
        if isinstance(self._service.recommender, Store):
            operations += [*STORE_ROUTES, *SHELF_WRITES, *OUTCOME_ROUTES, *VISITOR_ROUTES]
        else:
            for each in [*STORE_ROUTES, *SHELF_WRITES, *OUTCOME_ROUTES, *VISITOR_ROUTES]:
                yield Route(each.method, each.path, each.access, _needs_a_store)
        for each in operations:
            answer = self._answer_body if each.has_body else self._answer_query
            yield Route(each.method, each.path, each.access, partial(answer, each))
        shown = [o for o in operations if self._has_visitors or not o.access.is_for_browsers]
        description = msgspec.json.encode(describe(shown, self._has_keys))
        yield Route("GET", "/openapi.json", Access.PUBLIC, _fixed(description))
        yield Route("GET", "/health/live", Access.PUBLIC, _fixed(b'{"status":"live"}'))
        yield Route("GET", "/health/ready", Access.PUBLIC, self._ready)
        yield Route("GET", "/metrics", Access.READ, self._measure, metrics.HEADERS)
        for file in (files(__package__) / "page").iterdir():
            if media_type := MEDIA_TYPES.get(file.name.rpartition(".")[2]):
                path = "/" if file.name == "index.html" else f"/page/{file.name}"
                headers = asgi.headers_for(media_type) + PAGE_POLICY
                yield Route("GET", path, Access.PUBLIC, _fixed(file.read_bytes()), headers)
        for file in (files(__package__) / "client").iterdir():
            if file.name.endswith(".js"):
                script = _fixed(file.read_bytes())
                yield Route("GET", f"/client/{file.name}", Access.PUBLIC, script, CLIENT_HEADERS)

    def _own_operations(self) -> Operations:
        operations = Operations()

        @operations.on("GET", "/v1/status", Access.READ)
        def status(_: Recommender, request: requests.Request) -> replies.Status:
            """What is being served, and how fresh it is."""
            return self._service.status()

        return operations

    def _answer_query(
        self, operation: Operation, incoming: Incoming, caller: Caller
    ) -> Awaitable[bytes]:
        work = partial(self._reply, operation, parsing.read_query(incoming), caller)
        return self._service.run(operation.pool, work)

    async def _answer_body(self, operation: Operation, incoming: Incoming, caller: Caller) -> bytes:
        is_browser = operation.access.is_for_browsers
        limit = parsing.MAX_BROWSER_BYTES if is_browser else parsing.MAX_BODY_BYTES
        work = partial(self._reply, operation, await parsing.read_body(incoming, limit), caller)
        return await self._service.run(operation.pool, work)

    def _reply(self, operation: Operation, given: bytes, caller: Caller) -> bytes:
        parse = parsing.from_body if operation.has_body else parsing.from_query
        request = parse(given, operation.request)
        if caller.access is Access.READ:
            privacy.check(request, self._service.recommender)
        visitor = [caller] if operation.access.is_for_browsers else []
        reply = operation.answer(self._service.recommender, request, *visitor)
        if operation.reply is replies.Status:
            reply |= {"access": caller.access.value, "keys": self._has_keys}
        if caller.access is Access.READ:
            privacy.redact(request, reply)
        if getattr(request, "fallback", False):
            self._metrics.count_results(reply)
        elif operation.path in SHELF_PATHS:
            for shelf in reply.get("shelves", [reply]):
                self._metrics.count_results(shelf)
        return msgspec.json.encode(reply)

    async def _ready(self, incoming: Incoming, caller: Caller) -> bytes:
        if not self._service.is_warm():
            raise HTTPError(503, "Still warming up.")
        source = self._service.recommender
        await self._service.run("health", source.snapshot)
        if self._may_write and isinstance(source, Store):
            await self._service.run("health", source.check_writable)
        return b'{"status":"ready"}'

    async def _measure(self, incoming: Incoming, caller: Caller) -> bytes:
        service = self._service
        return await service.run("health", lambda: self._metrics.page(service.status_if_ready()))


def _fixed(body: bytes) -> Content:
    async def content(incoming: Incoming, caller: Caller) -> bytes:
        return body

    return content


async def _needs_a_store(incoming: Incoming, caller: Caller) -> bytes:
    raise HTTPError(
        405, "This needs a store, and the source is read-only. Make one with `alsoliked import`."
    )

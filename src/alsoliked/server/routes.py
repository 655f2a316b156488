"""The routes: every request is admitted, checked, answered in its lane, and timed."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from importlib.resources import files
from time import perf_counter
from typing import Any

import msgspec
from litestar import Request, route
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse

from alsoliked.live.errors import StoreError
from alsoliked.live.store import Store
from alsoliked.ranking.recommender import Recommender
from alsoliked.server import asks, metrics, parsing, privacy, replies
from alsoliked.server.access import Access, Guard
from alsoliked.server.exploring import EXPLORING
from alsoliked.server.openapi import describe
from alsoliked.server.operations import Operation, Operations
from alsoliked.server.reads import READS
from alsoliked.server.refusal import HEADERS, JSON, Refusal
from alsoliked.server.service import Service
from alsoliked.server.storing import STORING

Call = Request[Any, Any, Any]
Reply = Callable[[Call, Access], Awaitable[bytes]]

MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
# The browser itself then refuses any outside request, and any text that is used as markup.
PAGE_HEADERS = HEADERS | {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "referrer-policy": "same-origin",
}


class Routes:
    def __init__(self, service: Service, guard: Guard) -> None:
        self._service, self._guard, self._metrics = service, guard, metrics.Metrics()

    def __iter__(self) -> Iterator[HTTPRouteHandler]:
        operations = [*READS, *EXPLORING, *self._own_operations()]
        if isinstance(self._service.recommender, Store):
            operations += STORING
        else:
            for each in STORING:
                yield self._route(each.method, each.path, each.access, _needs_a_store)
        for each in operations:
            yield self._route(each.method, each.path, each.access, partial(self._answer, each))
        description = msgspec.json.encode(describe(operations, self._guard.has_keys))
        yield self._route("GET", "/openapi.json", Access.PUBLIC, _fixed(description))
        yield self._route("GET", "/health/live", Access.PUBLIC, _fixed(b'{"status":"live"}'))
        yield self._route("GET", "/health/ready", Access.PUBLIC, self._ready)
        yield self._route("GET", "/metrics", Access.READ, self._measure, metrics.MEDIA_TYPE)
        for file in (files(__package__) / "page").iterdir():
            if media_type := MEDIA_TYPES.get(file.name.rpartition(".")[2]):
                path = "/" if file.name == "index.html" else f"/page/{file.name}"
                content = _fixed(file.read_bytes())
                yield self._route("GET", path, Access.PUBLIC, content, media_type, PAGE_HEADERS)

    def _own_operations(self) -> Operations:
        operations = Operations()

        @operations.on("GET", "/v1/status", Access.READ)
        def status(_: Recommender, ask: asks.Ask) -> replies.Status:
            """What is being served, and how fresh it is."""
            return self._service.status()

        return operations

    def _route(
        self,
        method: Any,
        path: str,
        needed: Access,
        reply: Reply,
        media_type: str = JSON,
        headers: dict[str, str] = HEADERS,
    ) -> HTTPRouteHandler:
        admit, observe = self._guard.admit, self._metrics.observe

        async def handle(request: Request) -> ASGIResponse:  # type: ignore[type-arg]
            started, scope = perf_counter(), request.scope
            try:
                client = scope.get("client")
                access = admit(dict(scope["headers"]), client[0] if client else None, needed)
                body = await reply(request, access)
                response = ASGIResponse(body=body, media_type=media_type, headers=headers)
            except Exception as error:
                if isinstance(error, StoreError):
                    self._service.complain(error)
                response = Refusal.of(error).response()
            observe(method, path, response.status_code, perf_counter() - started)
            return response

        return route(path, http_method=method, status_code=200)(handle)

    async def _answer(self, operation: Operation, request: Call, access: Access) -> bytes:
        query, service = request.scope["query_string"], self._service
        if operation.has_body:
            parsing.refuse_query(query)
            body = await request.body()
            return await service.run(operation.lane, self._of_body, operation, body, access)
        ask = parsing.from_query(query, operation.ask)
        if service.answers_at_once and isinstance(ask, asks.ItemListing) and ask.is_plain:
            return self._of(operation, ask, access)
        return await service.run(operation.lane, self._of, operation, ask, access)

    def _of_body(self, operation: Operation, body: bytes, access: Access) -> bytes:
        return self._of(operation, parsing.from_body(body or b"{}", operation.ask), access)

    def _of(self, operation: Operation, ask: object, access: Access) -> bytes:
        if access is Access.READ:
            privacy.check(ask)
        reply = operation.answer(self._service.recommender, ask)
        if operation.reply is replies.Status:
            reply["access"] = access.name.lower()
        if access is Access.READ:
            privacy.veil(ask, reply)
        return msgspec.json.encode(reply)

    async def _ready(self, request: Call, access: Access) -> bytes:
        if not self._service.is_warm():
            raise Refusal(503, "Still warming up.")
        await self._service.run("read", self._service.recommender._current)
        return b'{"status":"ready"}'

    async def _measure(self, request: Call, access: Access) -> bytes:
        service = self._service
        return await service.run("read", lambda: self._metrics.page(service.status_if_ready()))


def _fixed(content: bytes) -> Reply:
    async def reply(request: Call, access: Access) -> bytes:
        return content

    return reply


async def _needs_a_store(request: Call, access: Access) -> bytes:
    raise Refusal(
        405, "This needs a store, and the source is read-only. Make one with `alsoliked import`."
    )

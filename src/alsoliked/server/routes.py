"""The routes: every request is admitted, checked, answered in its lane, and timed."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from importlib.resources import files
from time import perf_counter
from typing import Any, NamedTuple

import msgspec
from litestar import Request

from alsoliked.live.errors import StoreError
from alsoliked.live.store import Store
from alsoliked.ranking.recommender import Recommender
from alsoliked.server import metrics, parsing, privacy, replies, sending
from alsoliked.server import requests as asks
from alsoliked.server.access import Access, Guard
from alsoliked.server.exploring import EXPLORING
from alsoliked.server.openapi import describe
from alsoliked.server.operations import Operation, Operations
from alsoliked.server.reads import READS
from alsoliked.server.refusal import Refusal
from alsoliked.server.sending import Reply
from alsoliked.server.service import Service
from alsoliked.server.storing import STORING

Call = Request[Any, Any, Any]
Content = Callable[[Call, Access], Awaitable[bytes]]

MEDIA_TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}
# The browser itself then refuses any outside request, and any text that is used as markup.
PAGE_POLICY = (
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)


class Route(NamedTuple):
    method: str
    path: str
    handle: Callable[[Call], Awaitable[Reply]]


class Routes:
    def __init__(self, service: Service, guard: Guard) -> None:
        self._service, self._guard, self._metrics = service, guard, metrics.Metrics()

    def __iter__(self) -> Iterator[Route]:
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
        yield self._route("GET", "/metrics", Access.READ, self._measure, metrics.HEADERS)
        for file in (files(__package__) / "page").iterdir():
            if media_type := MEDIA_TYPES.get(file.name.rpartition(".")[2]):
                path = "/" if file.name == "index.html" else f"/page/{file.name}"
                headers = sending.headers(media_type, content_security_policy=PAGE_POLICY)
                yield self._route("GET", path, Access.PUBLIC, _fixed(file.read_bytes()), headers)

    def _own_operations(self) -> Operations:
        operations = Operations()

        @operations.on("GET", "/v1/status", Access.READ)
        def status(_: Recommender, ask: asks.Ask) -> replies.Status:
            """What is being served, and how fresh it is."""
            return self._service.status()

        return operations

    def _route(
        self,
        method: str,
        path: str,
        needed: Access,
        content: Content,
        headers: sending.Headers = sending.JSON,
    ) -> Route:
        admit, observe = self._guard.admit, self._metrics.observe

        async def handle(request: Call) -> Reply:
            started, scope = perf_counter(), request.scope
            try:
                client = scope.get("client")
                access = admit(dict(scope["headers"]), client[0] if client else None, needed)
                reply = Reply(200, headers, await content(request, access))
            except Exception as error:
                if isinstance(error, StoreError):
                    self._service.complain(error)
                reply = Refusal.of(error).reply()
            observe(method, path, reply.status, perf_counter() - started)
            return reply

        return Route(method, path, handle)

    async def _answer(self, operation: Operation, request: Call, access: Access) -> bytes:
        query, service = request.scope["query_string"], self._service
        if operation.has_body:
            parsing.refuse_query(query)
            body = await request.body()
            return await service.run(operation.lane, self._of_body, operation, body, access)
        parsing.refuse_body(request.scope["headers"])
        ask = parsing.from_query(query, operation.ask)
        if (
            service.answers_at_once
            and isinstance(ask, asks.Listing)
            and ask.arguments().keys() <= {"user", "n"}
        ):
            return self._of(operation, ask, access)
        return await service.run(operation.lane, self._of, operation, ask, access)

    def _of_body(self, operation: Operation, body: bytes, access: Access) -> bytes:
        return self._of(operation, parsing.from_body(body, operation.ask), access)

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
        await self._service.run("read", self._service.recommender.snapshot)
        return b'{"status":"ready"}'

    async def _measure(self, request: Call, access: Access) -> bytes:
        service = self._service
        return await service.run("read", lambda: self._metrics.page(service.status_if_ready()))


def _fixed(body: bytes) -> Content:
    async def content(request: Call, access: Access) -> bytes:
        return body

    return content


async def _needs_a_store(request: Call, access: Access) -> bytes:
    raise Refusal(
        405, "This needs a store, and the source is read-only. Make one with `alsoliked import`."
    )

"""The ASGI app: every request is admitted, checked, answered in its lane, and timed."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from time import perf_counter
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, route
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse

from alsoliked.errors import AlsolikedError, InputError, UnknownIdError
from alsoliked.notices import log
from alsoliked.ranking.recommender import Recommender
from alsoliked.server import asks, metrics, parsing, privacy, replies
from alsoliked.server.access import Access, Guard, NoGuard
from alsoliked.server.exploring import EXPLORING
from alsoliked.server.openapi import describe
from alsoliked.server.operations import Operation, Operations
from alsoliked.server.reads import READS
from alsoliked.server.refusal import Refusal
from alsoliked.server.service import Crew, Service

Call = Request[Any, Any, Any]
Reply = Callable[[Call, Access], Awaitable[bytes]]

JSON = "application/json"
MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
# The browser itself then refuses any outside request, and any text that is used as markup.
PAGE_HEADERS = HEADERS | {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "referrer-policy": "same-origin",
}
HEADERS_OF_REFUSALS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}


def create_app(
    recommender: Recommender,
    *,
    api_key: str | None = None,
    read_key: str | None = None,
    guarded: bool = True,
) -> Litestar:
    """The service as an ASGI app, to run or to mount, for a fitted model or a store.

    Keys default to ALSOLIKED_API_KEY and ALSOLIKED_READ_KEY. With neither, only this machine is
    answered. `guarded=False` lets everyone do everything, for use behind checks of your own.
    """
    if not isinstance(recommender, Recommender):
        raise InputError("Give create_app the result of alsoliked.fit, load or connect.")
    if not guarded and (api_key or read_key):
        raise InputError("With guarded=False no key is checked. Leave out one or the other.")
    return assemble(recommender, Guard(api_key, read_key) if guarded else NoGuard())


def assemble(recommender: Recommender, guard: Guard, crew: Crew | None = None) -> Litestar:
    service = Service(recommender, crew)
    return Litestar(
        _Routes(service, guard).handlers(),
        on_startup=[service.start],
        on_shutdown=[service.stop],
        exception_handlers={HTTPException: _no_such_route},
        request_max_body_size=asks.MAX_BODY_BYTES,
        openapi_config=None,
        logging_config=None,
    )


class _Routes:
    def __init__(self, service: Service, guard: Guard) -> None:
        self._service, self._guard, self._metrics = service, guard, metrics.Metrics()

    def handlers(self) -> list[HTTPRouteHandler]:
        operations = [*READS, *EXPLORING, *self._own_operations()]
        description = msgspec.json.encode(describe(operations, self._guard.has_keys))
        handlers = [
            self._route(each.method, each.path, each.access, partial(self._answer, each))
            for each in operations
        ]
        handlers += [
            self._route("GET", "/health/live", Access.PUBLIC, _fixed(b'{"status":"live"}')),
            self._route("GET", "/health/ready", Access.PUBLIC, self._ready),
            self._route("GET", "/metrics", Access.READ, self._measure, metrics.MEDIA_TYPE),
            self._route("GET", "/openapi.json", Access.PUBLIC, _fixed(description)),
        ]
        for file in (files(__package__) / "page").iterdir():
            if media_type := MEDIA_TYPES.get(file.name.rpartition(".")[2]):
                path = "/" if file.name == "index.html" else f"/page/{file.name}"
                content = _fixed(file.read_bytes())
                handlers.append(
                    self._route("GET", path, Access.PUBLIC, content, media_type, PAGE_HEADERS)
                )
        return handlers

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
                refusal = _as_refusal(error)
                response = ASGIResponse(
                    body=_problem(refusal),
                    status_code=refusal.status,
                    media_type=JSON,
                    headers=HEADERS | HEADERS_OF_REFUSALS.get(refusal.status, {}),
                )
            observe(method, path, response.status_code, perf_counter() - started)
            return response

        return route(path, http_method=method, status_code=200)(handle)

    async def _answer(self, operation: Operation, request: Call, access: Access) -> bytes:
        query, service = request.scope["query_string"], self._service
        if operation.has_body:
            parsing.from_query(query, asks.Ask)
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
        if access is Access.READ:
            privacy.veil(ask, reply)
        if operation.reply is replies.Status:
            reply["access"] = access.name.lower()
        return msgspec.json.encode(reply)

    async def _ready(self, request: Call, access: Access) -> bytes:
        self._service.start()
        if not self._service.is_warm():
            raise Refusal(503, "Still warming up.")
        return b'{"status":"ready"}'

    async def _measure(self, request: Call, access: Access) -> bytes:
        return await self._service.run("read", lambda: self._metrics.page(self._service.readings()))


def _fixed(content: bytes) -> Reply:
    async def reply(request: Call, access: Access) -> bytes:
        return content

    return reply


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case UnknownIdError():
            return Refusal(404, str(error))
        case InputError():
            return Refusal(400, str(error))
        case HTTPException(status_code=413):
            return Refusal(
                413, f"The body is over {asks.MAX_BODY_BYTES:,} bytes. Send less at once."
            )
        case HTTPException():
            return Refusal(400, "The body did not arrive whole.")
        case AlsolikedError():
            log.error("%s", error)
            return Refusal(503, "The store cannot be used just now. Try again.")
    log.error("A request failed.", exc_info=error)
    return Refusal(500, "The service failed. Its log has the cause.")


def _problem(refusal: Refusal) -> bytes:
    field = {"field": refusal.field} if refusal.field else {}
    return msgspec.json.encode({"error": str(refusal), **field})


def _no_such_route(request: Call, error: HTTPException) -> Response[bytes]:
    refusal = Refusal(error.status_code, f"{error.detail}. See /openapi.json.")
    return Response(
        _problem(refusal), status_code=refusal.status, headers=HEADERS | (error.headers or {})
    )

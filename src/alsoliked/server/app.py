"""The ASGI app: every request is routed, admitted, answered and timed here.

It uses no web framework. Every path is fixed and msgspec checks the requests, so one would do
little, and the published ratio to FastAPI depends on not paying for it.
"""

import logging
from collections.abc import Iterable
from time import perf_counter
from typing import Any

from alsoliked.errors import InputError
from alsoliked.live.errors import StoreError
from alsoliked.ranking.recommender import Recommender
from alsoliked.server.access import Guard, NoGuard
from alsoliked.server.asgi import Incoming, Response, lifespan
from alsoliked.server.errors import HTTPError
from alsoliked.server.metrics import Metrics
from alsoliked.server.routes import Route, Routes
from alsoliked.server.service import Service
from alsoliked.server.visitors import GUEST_RATE, VISITOR_RATE, Visitors

ACCESS_LOG = logging.getLogger("alsoliked.access")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class App:
    def __init__(
        self, service: Service, guard: Guard, visitors: Visitors, access_log: bool
    ) -> None:
        self._service, self._guard, self._visitors = service, guard, visitors
        self._metrics, self._logs = Metrics(), access_log
        self._paths: dict[str, dict[str, Route]] = {}
        for route in Routes(service, self._metrics, guard, visitors.are_welcome):
            self._paths.setdefault(route.path, {})[route.method] = route
        if access_log:
            ACCESS_LOG.setLevel(logging.INFO)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            await lifespan(receive, send, self._service.start, self._service.stop)
            return
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        started, incoming = perf_counter(), Incoming(scope, receive)
        methods = self._paths.get(incoming.path, {})
        route = methods.get("GET" if incoming.method == "HEAD" else incoming.method)
        try:
            if route is None:
                response = self._without_a_route(incoming, methods)
            else:
                guard = self._visitors if route.access.is_for_browsers else self._guard
                caller = guard.admit(incoming, route.access)
                response = Response(200, route.headers, await route.content(incoming, caller))
        except Exception as error:
            if isinstance(error, StoreError):
                self._service.complain(error)
            response = HTTPError.of(error).response()
        if b"origin" in incoming.headers and _for_browsers(methods):
            response = response.with_headers(self._visitors.cors_headers(incoming))
        seconds = perf_counter() - started
        if route is not None:
            self._metrics.observe(route.method, route.path, response.status, seconds)
        if self._logs:
            # Only our own words: a query, or an unknown path, may hold a key or a person's id.
            method = incoming.method if incoming.method in _METHODS else "-"
            path = incoming.path if methods else "-"
            ACCESS_LOG.info("%s %s %d %.1f ms", method, path, response.status, seconds * 1000)
        await response.send_by(send)

    def _without_a_route(self, incoming: Incoming, methods: dict[str, Route]) -> Response:
        if not methods:
            raise HTTPError(404, "There is no such path. See /openapi.json.")
        allowed = ", ".join(methods)
        if incoming.method == "OPTIONS" and _for_browsers(methods):
            return self._visitors.preflight(incoming, allowed)
        raise HTTPError(405, f"This path takes {allowed}.", headers={"allow": allowed})


def _for_browsers(methods: dict[str, Route]) -> bool:
    return any(route.access.is_for_browsers for route in methods.values())


def create_app(
    recommender: Recommender,
    *,
    api_key: str | None = None,
    read_key: str | None = None,
    write_key: str | None = None,
    guarded: bool = True,
    token_secret: str | None = None,
    allow_origins: Iterable[str] = (),
    trusted_proxies: Iterable[str] = (),
    visitor_rate: int = VISITOR_RATE,
    guest_rate: int = GUEST_RATE,
    access_log: bool = False,
) -> App:
    """The service as an ASGI app, to run or to mount, for a fitted model or a store.

    The keys and the token secret default to ALSOLIKED_API_KEY, ALSOLIKED_READ_KEY,
    ALSOLIKED_WRITE_KEY and ALSOLIKED_TOKEN_SECRET. With no key, only this machine is answered.
    `guarded=False` asks for no key, for use behind checks of your own. The rest are the options of
    `alsoliked serve`.
    """
    if not isinstance(recommender, Recommender):
        raise InputError("Give create_app the result of alsoliked.fit, load or connect.")
    if not guarded and (api_key or read_key or write_key):
        raise InputError("With guarded=False no key is checked. Leave out one or the other.")
    guard = Guard(api_key, read_key, write_key) if guarded else NoGuard()
    visitors = Visitors(token_secret, allow_origins, trusted_proxies, visitor_rate, guest_rate)
    visitors.check_beside(guard)
    return App(Service(recommender), guard, visitors, access_log)

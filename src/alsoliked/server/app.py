"""The ASGI app."""

from typing import Any, cast

from litestar import Litestar, Request, Response, route
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Method

from alsoliked.errors import InputError
from alsoliked.ranking.recommender import Recommender
from alsoliked.server.access import Guard, NoGuard
from alsoliked.server.refusal import MAX_BODY_BYTES, Refusal
from alsoliked.server.routes import Call, Route, Routes
from alsoliked.server.service import Service


class App:
    def __init__(self, service: Service, guard: Guard) -> None:
        routes = list(Routes(service, guard))
        self._gets = {each.path: each.handle for each in routes if each.method == "GET"}
        self._litestar = Litestar(
            list(map(_handler, routes)),
            on_startup=[service.start],
            on_shutdown=[service.stop],
            exception_handlers={HTTPException: _no_such_route},
            request_max_body_size=MAX_BODY_BYTES,
            openapi_config=None,
            logging_config=None,
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # A GET of an exact path needs nothing of the framework, which costs a fifth of its time.
        if scope.get("method") in ("GET", "HEAD") and (handle := self._gets.get(scope["path"])):
            await (await handle(Request(scope)))(scope, receive, send)
        else:
            await self._litestar(scope, receive, send)


def create_app(
    recommender: Recommender,
    *,
    api_key: str | None = None,
    read_key: str | None = None,
    guarded: bool = True,
) -> App:
    """The service as an ASGI app, to run or to mount, for a fitted model or a store.

    Keys default to ALSOLIKED_API_KEY and ALSOLIKED_READ_KEY. With neither, only this machine is
    answered. `guarded=False` lets everyone do everything, for use behind checks of your own.
    """
    if not isinstance(recommender, Recommender):
        raise InputError("Give create_app the result of alsoliked.fit, load or connect.")
    if not guarded and (api_key or read_key):
        raise InputError("With guarded=False no key is checked. Leave out one or the other.")
    return App(Service(recommender), Guard(api_key, read_key) if guarded else NoGuard())


def _handler(each: Route) -> HTTPRouteHandler:
    async def handle(request: Request) -> ASGIApp:  # type: ignore[type-arg]
        return await each.handle(request)

    return route(each.path, http_method=cast(Method, each.method), status_code=200)(handle)


def _no_such_route(request: Call, error: HTTPException) -> Response[bytes]:
    body = Refusal(error.status_code, f"{error.detail}. See /openapi.json.").body
    return Response(body, status_code=error.status_code, headers=error.headers)

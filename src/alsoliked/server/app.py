"""The ASGI app."""

from typing import Any

from litestar import Litestar, Request, Response
from litestar.exceptions import HTTPException

from alsoliked.errors import InputError
from alsoliked.ranking.recommender import Recommender
from alsoliked.server.access import Guard, NoGuard
from alsoliked.server.refusal import HEADERS, JSON, MAX_BODY_BYTES, Refusal
from alsoliked.server.routes import Routes
from alsoliked.server.service import Service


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
    return assemble(Service(recommender), Guard(api_key, read_key) if guarded else NoGuard())


def assemble(service: Service, guard: Guard) -> Litestar:
    return Litestar(
        list(Routes(service, guard)),
        on_startup=[service.start],
        on_shutdown=[service.stop],
        exception_handlers={HTTPException: _no_such_route},
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=None,
        logging_config=None,
    )


def _no_such_route(request: Request[Any, Any, Any], error: HTTPException) -> Response[bytes]:
    body = Refusal(error.status_code, f"{error.detail}. See /openapi.json.").body
    headers = HEADERS | (error.headers or {})
    return Response(body, status_code=error.status_code, media_type=JSON, headers=headers)

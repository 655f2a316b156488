"""An error reply, and which status each kind of error gets."""

from collections.abc import Mapping

import msgspec

from alsoliked.errors import InputError, UnknownIdError
from alsoliked.live.errors import EventError, StoreError
from alsoliked.notices import log
from alsoliked.server.asgi import JSON, Response

_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}


class HTTPError(Exception):
    """Becomes a reply with this status and the body `{"error": ..., "field": ...}`."""

    def __init__(
        self,
        status: int,
        message: str,
        field: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.field, self.headers = status, field, headers or _HEADERS.get(status, {})

    @classmethod
    def of(cls, error: Exception) -> "HTTPError":
        match error:
            case HTTPError():
                return error
            case EventError(field=field, position=position):
                place = field if position is None else f"[{position}].{field}"
                return cls(400, f"{place}: {error.problem}", place)
            case UnknownIdError():
                return cls(404, str(error))
            case InputError():
                return cls(400, str(error))
            case StoreError():
                # Its own message tells where the database is, which is for the log alone.
                return cls(503, "The store cannot be used just now. Try again.")
        log.error("A request failed.", exc_info=error)
        return cls(500, "The service failed. Its log has the cause.")

    def response(self) -> Response:
        field = {"field": self.field} if self.field else {}
        body = msgspec.json.encode({"error": str(self), **field})
        return Response(self.status, JSON, body).with_headers(self.headers)

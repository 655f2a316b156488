"""Saying no to a request, and which status each kind of error gets."""

import msgspec
from litestar.exceptions import HTTPException

from alsoliked.errors import InputError, UnknownIdError
from alsoliked.live.errors import EventError, StoreError
from alsoliked.notices import log
from alsoliked.server.sending import JSON, Reply

MAX_BODY_BYTES = 8 * 2**20
_HEADERS = {401: [*JSON, (b"www-authenticate", b"Bearer")], 503: [*JSON, (b"retry-after", b"1")]}


class Refusal(Exception):
    """Becomes a reply with this status and the body `{"error": ..., "field": ...}`."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.field = status, field

    @classmethod
    def of(cls, error: Exception) -> "Refusal":
        match error:
            case Refusal():
                return error
            case EventError(field=field, position=position):
                place = field if position is None else f"[{position}].{field}"
                return cls(400, f"{place}: {error.problem}", place)
            case UnknownIdError():
                return cls(404, str(error))
            case InputError():
                return cls(400, str(error))
            case HTTPException(status_code=413):
                return cls(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send less at once.")
            case HTTPException():
                return cls(400, "The body did not arrive whole.")
            case StoreError():
                # Its own message tells where the database is, which is for the log alone.
                return cls(503, "The store cannot be used just now. Try again.")
        log.error("A request failed.", exc_info=error)
        return cls(500, "The service failed. Its log has the cause.")

    @property
    def body(self) -> bytes:
        field = {"field": self.field} if self.field else {}
        return msgspec.json.encode({"error": str(self), **field})

    def reply(self) -> Reply:
        return Reply(self.status, _HEADERS.get(self.status, JSON), self.body)

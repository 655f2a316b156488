"""The little of ASGI that the service needs: a request, a response and the lifespan."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

Headers = list[tuple[bytes, bytes]]


def encoded(named: Mapping[str, str]) -> Headers:
    return [(name.encode(), value.encode("latin-1")) for name, value in named.items()]


def headers_for(media_type: str) -> Headers:
    always = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    return encoded({"content-type": media_type, **always})


JSON = headers_for("application/json")


class Incoming:
    """A request as it arrives, before its fields are parsed."""

    __slots__ = ("headers", "method", "path", "receive", "scope")

    def __init__(self, scope: Any, receive: Any) -> None:
        self.scope, self.receive = scope, receive
        self.method: str = scope["method"]
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        # Of the apps that mount this one, some leave their prefix on, and some add a slash.
        path, root = scope["path"], scope.get("root_path", "").rstrip("/")
        if root and f"{path}/".startswith(f"{root}/"):
            path = path[len(root) :]
        self.path: str = "/" + path.strip("/")

    @property
    def client(self) -> str:
        """The address at the other end of the connection; empty if there is none."""
        return str((self.scope.get("client") or [""])[0])

    @property
    def bearer(self) -> bytes | None:
        scheme, _, token = self.headers.get(b"authorization", b"").partition(b" ")
        return token.strip() if scheme.lower() == b"bearer" else None

    @property
    def is_from_another_site(self) -> bool:
        """Whether a browser says that a page from elsewhere made the request."""
        origin, host = self.headers.get(b"origin"), self.headers.get(b"host", b"").lower()
        return origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host)


class Response(msgspec.Struct):
    status: int
    headers: Headers
    body: bytes

    def with_headers(self, more: Mapping[str, str]) -> "Response":
        return Response(self.status, self.headers + encoded(more), self.body)

    async def send_by(self, send: Any) -> None:
        sized = [*self.headers, (b"content-length", b"%d" % len(self.body))]
        await send({"type": "http.response.start", "status": self.status, "headers": sized})
        await send({"type": "http.response.body", "body": self.body})


async def lifespan(
    receive: Any, send: Any, start: Callable[[], None], stop: Callable[[], None]
) -> None:
    for step in (start, stop):
        message = await receive()
        step()
        await send({"type": f"{message['type']}.complete"})

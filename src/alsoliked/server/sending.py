"""A reply, as an ASGI app whose headers were put together once."""

from typing import Any

import msgspec

Headers = list[tuple[bytes, bytes]]


def headers(media_type: str, **more: str) -> Headers:
    always = {"cache_control": "no-store", "x_content_type_options": "nosniff"}
    named = {"content_type": media_type, **always, **more}
    return [(name.replace("_", "-").encode(), value.encode()) for name, value in named.items()]


JSON = headers("application/json")


class Reply(msgspec.Struct):
    status: int
    headers: Headers
    body: bytes

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        sized = [*self.headers, (b"content-length", b"%d" % len(self.body))]
        await send({"type": "http.response.start", "status": self.status, "headers": sized})
        await send({"type": "http.response.body", "body": self.body})

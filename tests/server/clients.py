"""Calling an ASGI app in this process, with no start-up, as a mounted app is called."""

import asyncio
import time

import httpx


class _InProcess(httpx.BaseTransport):
    def __init__(self, app, caller):
        self._transport = httpx.ASGITransport(app, client=(caller, 50_000))

    def handle_request(self, request):
        async def exchange():
            response = await self._transport.handle_async_request(request)
            content = await response.aread()
            return httpx.Response(response.status_code, headers=response.headers, content=content)

        request.read()
        return asyncio.run(exchange())


def client_of(app, key=None, caller="127.0.0.1", path=""):
    return httpx.Client(
        transport=_InProcess(app, caller), base_url=f"http://localhost{path}", headers=bearer(key)
    )


def bearer(key):
    return {"authorization": f"Bearer {key}"} if key else {}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def ready(client):
    wait_until(lambda: client.get("/health/ready").status_code == 200)
    return client


def results(response):
    assert response.status_code == 200, response.text
    return response.json()["results"]


def ids(response, kind="item"):
    return [row[kind] for row in results(response)]

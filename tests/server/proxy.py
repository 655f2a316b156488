"""A reverse proxy on a loopback port, which can be told to fail as real ones do."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

PREFIX = "/taste"


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        proxy.flowing.wait(60)
        if proxy.error_status or not self.path.startswith(PREFIX):
            status, headers = proxy.error_status or 200, {"content-type": "text/html"}
            content = proxy.own_page
        else:
            url = proxy.upstream + self.path.removeprefix(PREFIX)
            # With a connection for each request, every worker gets some.
            sent = {**self.headers, "x-forwarded-for": "192.0.2.1", "Connection": "close"}
            response = proxy.client.request(self.command, url, headers=sent, content=body)
            status, headers, content = response.status_code, response.headers, response.content
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = do_OPTIONS = answer


class Proxy(ThreadingHTTPServer):
    """Serves `upstream` under PREFIX, and a page of its own elsewhere."""

    request_queue_size = 64
    own_page = b"<title>Proxy</title><h1>The proxy's own page</h1>"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url, self.upstream = f"{self.origin}{PREFIX}/", None
        self.client, self.flowing, self.error_status = (
            httpx.Client(timeout=60),
            threading.Event(),
            0,
        )
        self.flowing.set()

    def handle_error(self, request, client_address):
        """A browser that has given up is no fault."""


@contextmanager
def proxying():
    with Proxy() as proxy, proxy.client:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.flowing.set()
            proxy.shutdown()

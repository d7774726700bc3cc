"""Serves the example pages on loopback until the user stops it."""

import sys
import webbrowser
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlsplit

from amdbot.demo.history import record_example
from amdbot.history import History, health_of
from amdbot.service.http.web import Site
from amdbot.service.http.web.markup import headers


def serve() -> None:
    with TemporaryDirectory(prefix="amdbot-demo-") as folder, suppress(KeyboardInterrupt):
        file = Path(folder) / "history.db"
        with History(file) as history:
            record_example(history)
        with ThreadingHTTPServer(("127.0.0.1", 0), _handler(file)) as server:
            address = f"http://127.0.0.1:{server.server_port}/"
            print(f"The example pages are at {address} (Ctrl-C stops)", flush=True)
            if sys.stdout.isatty():
                webbrowser.open(address)
            server.serve_forever()


def _handler(file: Path) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            address = urlsplit(self.path)
            typed = parse_qs(address.query).get("q", [""])[0]
            with History(file) as history, health_of(history) as health:
                status, page = Site(health).answer(address.path[1:] or "index.html", typed)
            self.send_response(status)
            for header in (headers() | {"Content-Type": "text/html; charset=utf-8"}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, format: str, *args: object) -> None:
            """Requests are not printed."""

    return Handler

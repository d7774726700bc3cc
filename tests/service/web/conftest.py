import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from fastapi import FastAPI

from amdbot.config import Settings
from amdbot.demo.history import record_example
from amdbot.history import History
from amdbot.service.http.web import write_site
from amdbot.service.http.web.router import pages_router


@contextmanager
def serving():
    app = FastAPI()
    app.include_router(pages_router(Settings.load()))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture
def serve(monkeypatch):
    """Starts a server of the pages on loopback, and gives its address."""
    with ExitStack() as servers:

        def start(password=None):
            monkeypatch.setenv("AMDBOT_WEB_PASSWORD", password or "")
            return servers.enter_context(serving())

        yield start


@pytest.fixture
def history(tmp_path):
    with History(tmp_path / "history.db") as opened:
        yield opened


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    """The folder of the demo's pages, exported."""
    folder = tmp_path_factory.mktemp("example")
    with History(folder / "history.db") as history:
        record_example(history)
        return write_site(history, folder / "site").parent

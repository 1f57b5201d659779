"""Keys for tests, and a server on a real port for the clients that need one."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import uvicorn

from dragoman import Settings, Translator
from dragoman.http.app import create_app
from dragoman.keys import Grant
from dragoman.keys.store import opened
from tests.service.jobs.calls import until


def make_key(home, name=None, database_url=None, **grant):
    """Makes it as `dragoman keys create` does, and returns it."""
    with opened(Settings(home=home, database_url=database_url)) as keys:
        return asyncio.run(keys.create(Grant(name=name or grant.get("scope", "test"), **grant)))


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@contextmanager
def listening(home):
    """Yields the URL."""
    with (
        Translator(Settings(home=home, workers=1)) as translator,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        server = uvicorn.Server(uvicorn.Config(create_app(translator), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()

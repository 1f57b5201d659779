"""Fixtures that run a test on SQLite and on a real PostgreSQL."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from dragoman import Settings, Translator
from dragoman.http.app import create_app


class PostgreSQL:
    """Listens only on a socket in its own folder."""

    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self):
        options = f"-k {self._folder} -c listen_addresses= -c fsync=off"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self):
        """The URL of an empty schema, which is a thousand files cheaper than a database."""
        name = f"test_{secrets.token_hex(4)}"
        url = f"postgresql://test@/postgres?host={self._folder}&options=-csearch_path%3D{name}"
        self._run("psql", url, "--no-psqlrc", "-c", f"CREATE SCHEMA {name}")
        return url

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, timeout=120)


@pytest.fixture(scope="session")
def postgresql():
    pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if found is None:
        pytest.skip("needs PostgreSQL's initdb, on PATH or under /usr/lib/postgresql")
    # Not pytest's folder, which is closed to other users and too long for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        server = PostgreSQL(Path(found).resolve().parent, folder)
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "sqlite":
        return None
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def serve(home):
    """Gives a context manager that runs a server with these settings, and yields its client."""

    @contextmanager
    def serving(**values):
        with (
            Translator(Settings(**{"home": home, "workers": 1} | values)) as translator,
            TestClient(create_app(translator), base_url="http://127.0.0.1") as client,
        ):
            yield client

    return serving


@pytest.fixture
def either_client(serve, database_url):
    with serve(database_url=database_url) as client:
        yield client

import shutil

import pytest
from fastapi.testclient import TestClient

from dragoman import Settings, Translator
from dragoman.http.app import create_app
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore
from tests.models.tiny import add_cipher_model
from tests.service.databases import database_url, either_client, postgresql, serve  # noqa: F401
from tests.service.fakes import ScriptedEngine


@pytest.fixture(scope="session")
def cipher_home(tmp_path_factory):
    """English to and from German and French, all by the cipher. Not to be changed: use `home`."""
    routes = RouteStore(ModelStore(tmp_path_factory.mktemp("cipher")))
    add_cipher_model(routes.models)
    for source, target in ("en", "de"), ("de", "en"), ("en", "fr"), ("fr", "en"):
        routes.set(Route(source=source, target=target, forward=("cipher",)))
    return routes.models.home


@pytest.fixture
def home(cipher_home, tmp_path):
    """A copy of `cipher_home` at DRAGOMAN_HOME."""
    return shutil.copytree(cipher_home, tmp_path / "home")


@pytest.fixture
def routes(home):
    return RouteStore(ModelStore(home))


@pytest.fixture
def engine(monkeypatch):
    """Puts a scripted engine in the place of every model's own."""
    scripted = ScriptedEngine()
    monkeypatch.setattr("dragoman_models.model.load_engine", lambda *arguments: scripted)
    return scripted


@pytest.fixture
def translator(home):
    with Translator(Settings(home=home, workers=1)) as translator:
        yield translator


@pytest.fixture
def client(translator):
    with TestClient(create_app(translator), base_url="http://127.0.0.1") as client:
        yield client

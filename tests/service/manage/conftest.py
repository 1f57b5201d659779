import json
import shutil

import pytest
from fastapi.testclient import TestClient

from dragoman.http.app import create_app
from tests.models import mock_hub
from tests.models.tiny import add_cipher_model
from tests.service.keys import bearer, make_key


@pytest.fixture
def swapcase(routes):
    """The folder of a second model."""
    return routes.models.folder(add_cipher_model(routes.models, "swapcase", spell=str.swapcase))


@pytest.fixture
def key(home):
    return make_key(home, scope="admin")


@pytest.fixture
def admin(key, translator):
    with TestClient(create_app(translator), "http://127.0.0.1", headers=bearer(key)) as client:
        yield client


@pytest.fixture
def hub(home, tmp_path, monkeypatch):
    """Has the cipher, as a ready engine, in the place of OPUS-MT from German to French."""
    folder = shutil.copytree(home / "models/cipher/1/engine", tmp_path / "published")
    shutil.copy(home / "models/cipher/1/pieces.model", folder / "sentencepiece.model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"add_source_eos": True}))
    with mock_hub.serving(monkeypatch, tmp_path / "cache") as hub:
        hub.folders["Helsinki-NLP/opus-mt-de-fr"] = folder
        yield hub

import re
from pathlib import Path

import dragoman_models
from dragoman.wording import _OVER_HTTP


def test_a_missing_route_names_a_request(client):
    reply = client.post("/v1/translate", json={"text": "Hi", "source": "en", "target": "hu"})
    assert reply.json()["error"].endswith('POST {"directions": ["en-hu"]} to /v1/models/pull.')
    assert client.get("/v1/models/none").json()["error"].endswith("GET /v1/models shows them all.")


def test_every_rewording_still_has_its_message():
    files = Path(dragoman_models.__file__).parent.rglob("*.py")
    source = "".join(file.read_text("utf-8") for file in files).replace("{direction}", "en-de")
    assert [command for command in _OVER_HTTP if not re.search(command, source)] == []

"""For a longer run: FUZZING_EXAMPLES=50 pytest tests/service/http/test_fuzzing.py -s"""

import os
import subprocess
import sys

from tests.models import mock_hub
from tests.service.jobs.calls import HELLO, finished, submit
from tests.service.keys import bearer, make_key
from tests.service.servers import served

EXAMPLES = os.environ.get("FUZZING_EXAMPLES")

# Random names find nothing, so most are drawn from those that exist.
CONFIGURATION = """
[dictionaries]
ids.values = ["{job}", "{glossary}"]
languages.values = ["en", "de", "fr"]
directions.values = ["en-de", "en-fr", "de-fr"]
models.values = ["cipher", "cipher@1"]

[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.8 }}
"path.direction" = {{ dictionary = "directions", probability = 0.8 }}
"path.model" = {{ dictionary = "models", probability = 0.8 }}
"body.forward[*]" = {{ dictionary = "models", probability = 0.8 }}
"body.source" = {{ dictionary = "languages", probability = 0.8 }}
"body.target" = {{ dictionary = "languages", probability = 0.8 }}
"body.source_lang" = {{ dictionary = "languages", probability = 0.8 }}
"body.target_lang" = {{ dictionary = "languages", probability = 0.8 }}
"""


def prepare(client, folder):
    job = finished(client, submit(client, {"a.txt": HELLO}))["id"]
    dictionary = {"source": "en", "target": "de", "entries": {"cart": "Korb"}}
    glossary = client.post("/v1/glossaries", json={"name": "Shop", "dictionaries": [dictionary]})
    configuration = CONFIGURATION.format(job=job, glossary=glossary.json()["id"])
    (folder / "schemathesis.toml").write_text(configuration)
    # The same characters, in a spelling from which Python can generate text.
    schema = client.get("/openapi.json").text.replace(r"\\P{Cc}", r"[^\\x00-\\x1f\\x7f-\\x9f]")
    (folder / "openapi.json").write_text(schema)


def test_schemathesis_finds_no_server_error(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    key = make_key(home, scope="admin")
    phases = "examples,coverage,fuzzing" if EXAMPLES else "examples,fuzzing"
    with mock_hub.serving(monkeypatch, tmp_path / "hub"), served(tmp_path / "log") as server:
        server.client.headers.update(bearer(key))
        prepare(server.client, tmp_path)
        command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json"]
        command += ["--url", str(server.client.base_url), "--max-redirects", "0"]
        command += ["--header", f"Authorization: Bearer {key}", "--checks", "not_a_server_error"]
        command += ["--phases", phases, "--max-examples", EXAMPLES or "2", "--seed", "0"]
        command += ["--generation-database", "none", "--suppress-health-check", "all"]
        # With every route dropped, which an admin may do, 503 is the right answer there.
        command += ["--exclude-path", "/readyz", "--warnings", "off"]
        run = subprocess.run(command, cwd=tmp_path)
    events = [event for event in server.events() if event.get("path") != "/readyz"]
    assert [event for event in events if event.get("status", 0) >= 500] == []
    assert [event for event in events if "traceback" in event] == []
    assert run.returncode == 0
    answered = {event["path"] for event in events if event.get("status") in (200, 202)}
    assert {"/v1/translate", "/v2/translate", "/v1/documents/{id}", "/v1/models/pull"} <= answered
    assert key not in server.log.read_text()

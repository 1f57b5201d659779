import json
import socket
import threading
import time

import pytest
import uvicorn
from fastapi.testclient import TestClient

from dragoman.http.app import create_app
from tests.models.tiny import cipher

ENGLISH = "The library is open every day of the week."


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_translation_says_how_it_was_made(client):
    reply = client.post("/v1/translate", json={"text": ENGLISH, "target": "DE", "alternatives": 1})
    (translation,) = reply.json()["translations"]
    expected = {"text": cipher(ENGLISH), "source": "en", "target": "de", "route": "en-de@1"}
    assert expected.items() <= translation.items()
    assert translation["warnings"] == []
    (alternative,) = translation["alternatives"]
    assert alternative["scores"]["forward"] < translation["scores"]["forward"] < 0


def test_every_documented_example_works(client):
    operation = client.get("/openapi.json").json()["paths"]["/v1/translate"]["post"]
    examples = operation["requestBody"]["content"]["application/json"]["examples"]
    statuses = [
        client.post("/v1/translate", json=one["value"]).status_code for one in examples.values()
    ]
    assert statuses == [200] * 4


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"target": "de"}', "text: Field required"),
        ('{"text": 5, "target": "de"}', "text: Give a string, or a list"),
        ('{"text": null, "target": "de"}', "text: Give a string, or a list"),
        ('{"text": "a", "glossary": {" ": "b"}}', "glossary: A term is empty"),
        ('{"text": "a", "glossary": {"a": ""}}', "glossary.a: A term is empty"),
        ('{"text": "a", "glossary": {"a\\nb": "c"}}', "glossary: The term 'a\\nb' has a line"),
        ('{"text": "a", "do_not_translate": ["a\\rb"]}', "has a line break"),
        ('{"text": "a", "target": "de", "qualty": "best"}', "qualty"),
        ('{"text": "a", "target": "de", "quality": "great"}', "'fast', 'balanced' or 'best'"),
        ('{"text": "a", "target": "de", "alternatives": 99}', "less than or equal to 15"),
        ('{"text": "a", "target": "\\ud83d"}', "target"),
        ('{"text": "\\ud83d", "target": "de"}', "surrogate"),
        ('{"text": "a", "target": "hu"}', "/v1/models/pull"),
        ('{"text": ', "not JSON"),
        ("[]", "JSON object"),
    ],
)
def test_bad_input_gets_a_400_with_its_cause(client, body, cause):
    reply = client.post("/v1/translate", content=body, headers={"content-type": "application/json"})
    assert reply.status_code == 400
    assert cause in reply.json()["error"]


def test_too_much_text_and_too_large_a_body_get_a_413(serve):
    with serve(max_characters=10) as client:
        long_text = client.post("/v1/translate", json={"text": ENGLISH, "target": "de"})
        declared = client.post("/v1/translate", content=b" " * 5 * 2**20)
        streamed = client.post("/v1/translate", content=(b" " * 2**20 for _ in range(5)))
    assert [reply.status_code for reply in (long_text, declared, streamed)] == [413] * 3
    assert "10 characters" in long_text.json()["error"]


def test_a_full_queue_gets_a_429_with_retry_after(client, translator):
    with translator._admissions["interactive"].holding(translator.settings.queue_characters):
        reply = client.post("/v1/translate", json={"text": ENGLISH, "target": "de"})
    assert reply.status_code == 429
    assert int(reply.headers["retry-after"]) > 0


def test_hanging_up_drops_the_work(engine, translator):
    released = threading.Event()
    engine.script = lambda text: (text != "Hold" or released.wait(30)) and cipher(text)
    count = translator.backend.metrics.registry.get_sample_value
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(translator), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()

        def send(text):
            body = json.dumps({"text": text, "source": "en", "target": "de"})
            connection = socket.create_connection(listener.getsockname())
            connection.sendall(
                "POST /v1/translate HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json"
                f"\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
            )
            return connection

        try:
            with send("Hold") as holder:
                eventually(lambda: "Hold" in engine.seen)
                with send("Gone"):
                    eventually(lambda: count("dragoman_queue_depth", {"traffic": "interactive"}))
                left = {"path": "/v1/translate", "status": "499"}
                eventually(lambda: count("dragoman_requests_total", left))
                released.set()
                assert holder.recv(12) == b"HTTP/1.1 200"
            with send("Last") as last:
                assert last.recv(12) == b"HTTP/1.1 200"
        finally:
            released.set()
            server.should_exit = True
            thread.join()
    assert "Gone" not in engine.seen


def test_languages_include_pivots(client):
    languages = client.get("/v1/languages").json()["languages"]
    assert {"code": "de", "name": "German", "targets": ["en", "fr"]} in languages


def test_readiness_waits_for_the_models(client):
    assert client.get("/healthz").status_code == 200
    eventually(lambda: client.get("/readyz").status_code == 200)


def test_a_damaged_model_keeps_the_server_from_being_ready(home, translator):
    (home / "models/cipher/1/engine/model.bin").write_bytes(b"damaged")
    with TestClient(create_app(translator), base_url="http://127.0.0.1") as client:
        eventually(lambda: "cipher@1 does not load" in client.get("/readyz").text)
        assert client.get("/readyz").status_code == 503


def test_metrics_count_by_route_template_and_hold_no_text(client):
    client.post("/v1/translate", json={"text": "Secret words", "source": "en", "target": "de"})
    client.get("/Secret")
    metrics = client.get("/metrics").text
    assert 'dragoman_requests_total{path="/v1/translate",status="200"} 1.0' in metrics
    assert 'dragoman_words_total{direction="en-de",quality="balanced"} 2.0' in metrics
    assert "Secret" not in metrics

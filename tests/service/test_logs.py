import asyncio
import io
import json
import logging

import pytest

from dragoman import logs
from dragoman.logs import JsonLines, Text

SECRET = "".join(reversed("laitnedifnoc"))


@pytest.fixture
def logged(caplog):
    """Gives the events so far, as the server would have written them."""
    caplog.set_level(logging.INFO, "dragoman")
    output = io.StringIO()
    handler = logging.StreamHandler(output)
    handler.setFormatter(JsonLines())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in output.getvalue().splitlines()]
    logging.root.removeHandler(handler)
    assert SECRET not in output.getvalue()


def translate(client, **more):
    body = {"text": f"A {SECRET} text", "source": "en", "target": "de"}
    return client.post("/v1/translate", json=body, **more)


def test_a_request_is_logged_by_its_route_and_id(logged, client):
    reply = client.post("/translate", params={"q": SECRET, "source": "en", "target": "de"})
    client.get(f"/v1/documents/{SECRET}")
    client.get(f"/{SECRET}")
    client.get("/healthz")
    events = [event for event in logged() if event["logger"] == "dragoman.requests"]
    assert [(event["message"], event["status"]) for event in events] == [
        ("POST", 200),
        ("GET", 404),
        ("GET", 404),
    ]
    assert events[0]["path"] == "/translate"
    assert events[0]["request_id"] == reply.headers["x-request-id"] != events[1]["request_id"]


def test_a_proxys_id_is_kept_and_any_other_is_replaced(logged, client):
    uuid = "0f8fad5b-d9cb-469f-a165-70867728950e"
    assert translate(client, headers={"x-request-id": uuid}).headers["x-request-id"] == uuid
    assert translate(client, headers={"x-request-id": SECRET}).headers["x-request-id"] != SECRET


def test_an_engines_complaint_goes_to_the_caller_alone(logged, engine, client):
    engine.script = lambda text: {"OK": "OK"}[text]
    reply = translate(client)
    assert reply.status_code == 500 and SECRET in reply.json()["error"]
    assert "cipher failed on a sentence with a KeyError." in [e["message"] for e in logged()]


def test_a_fault_in_the_code_is_logged_by_its_place(logged, client, monkeypatch):
    def faulty(segment):
        try:
            int(segment.text)
        except ValueError as error:
            raise ExceptionGroup(segment.text, [KeyError(segment.text)]) from error

    monkeypatch.setattr("dragoman.pipeline.lift", faulty)
    reply = translate(client)
    (event,) = [event for event in logged() if "traceback" in event]
    assert reply.status_code == 500 and event["request_id"] in reply.json()["error"]
    assert {"ExceptionGroup", "ValueError", "KeyError"} < set(event["traceback"])
    assert any(frame.endswith("in faulty") for frame in event["traceback"])


def test_other_libraries_cannot_quote(logged):
    async def fail_in_a_callback():
        asyncio.get_running_loop().call_soon(int, SECRET)
        await asyncio.sleep(0)

    asyncio.run(fail_in_a_callback())
    logging.getLogger("library").warning("Cannot read %s", SECRET)
    logging.getLogger("dragoman").error("Failed: %s", OSError(28, "No space left", SECRET))
    assert [event["message"] for event in logged()] == [
        "Exception in callback int",
        "Cannot read",
        "Failed: OSError: No space left",
    ]


def test_text_has_the_same_fields():
    record = logging.makeLogRecord(
        {"name": "dragoman", "levelname": "INFO", "msg": "GET", "fields": {"status": 200}}
    )
    token = logs.request_id.set("abc")
    line = Text().format(record)
    logs.request_id.reset(token)
    assert line.endswith("Z info GET status=200 request_id=abc")

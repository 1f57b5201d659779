"""Real servers, really told to stop or killed."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI

from dragoman import Settings
from dragoman.http.server import Server
from dragoman_models.errors import InvalidInput
from tests.models.tiny import cipher
from tests.service.jobs.calls import Gate, finished, submit, unpack, until
from tests.service.servers import served

HELD = "This one is held."


def hanging(tmp_path):
    """The module of a server whose engine hangs at HELD, and a way to see that it has."""
    seen = tmp_path / "seen"
    return ("tests.service.jobs.server", seen, HELD), lambda: HELD in seen.read_text()


def test_sigterm_fails_readiness_then_lets_a_request_finish(home, tmp_path):
    body = {"text": "The confidential plan.", "source": "en", "target": "de"}
    with served(tmp_path / "log", "--drain-seconds", "20") as server:
        client = server.client
        content = client.build_request("POST", "/", json=body).read()
        with socket.create_connection((client.base_url.host, client.base_url.port)) as slow:
            slow.sendall(
                b"POST /v1/translate?api_key=confidential HTTP/1.1\r\nhost: 127.0.0.1\r\n"
                b"content-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(content)
            )
            server.process.terminate()
            until(lambda: "shutting down" in client.get("/readyz").text)
            assert client.post("/v1/translate", json=body).is_success
            until(lambda: not accepts(client.base_url))
            slow.sendall(content)
            assert cipher(body["text"]).encode() in slow.makefile("rb").read()
        assert server.process.wait(60) == 0
    assert server.events()[-1]["message"] == "Stopped."
    assert "confidential" not in server.log.read_text()


def accepts(url):
    with socket.socket() as probe:
        return probe.connect_ex((url.host, url.port)) == 0


def test_a_request_that_outlasts_the_drain_is_told_to_come_again(home, tmp_path):
    module, is_held = hanging(tmp_path)
    body = {"text": HELD, "source": "en", "target": "de"}
    with (
        served(tmp_path / "log", "--drain-seconds", "0", module=module) as server,
        ThreadPoolExecutor() as threads,
    ):
        reply = threads.submit(server.client.post, "/v1/translate", json=body)
        until(is_held)
        server.process.terminate()
        assert reply.result().status_code == 503
        assert "stopped before it could answer" in reply.result().json()["error"]


def test_when_one_of_two_replicas_is_killed_the_other_finishes_its_job(
    serve, engine, postgresql, tmp_path
):
    url = postgresql.new_database()
    module, is_held = hanging(tmp_path)
    files = {"held.txt": HELD} | {f"{n}.txt": f"This is file number {n}." for n in range(30)}
    engine.script = gate = Gate("number")
    flags = "--database-url", url, "--job-lease-seconds", "1"
    with served(tmp_path / "log", *flags, module=module) as victim:
        job = submit(victim.client, files)
        until(is_held)
        with serve(database_url=url) as survivor:
            assert gate.reached.wait(60)
            victim.process.kill()
            gate.opened.set()
            assert finished(survivor, job)["counts"] == {"done": len(files)}
            result = unpack(survivor.get(f"{job}/download").content)
    assert result == {name: cipher(text) for name, text in files.items()}
    assert HELD in engine.seen


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InvalidInput, match=f"port {port}: Address already in use"):
            Server(FastAPI(), Settings(port=port)).listen()

"""Real processes, really killed."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from dragoman.jobs import translation
from tests.models.tiny import cipher
from tests.service.jobs.calls import HELLO, Gate, finished, paragraphs, submit, unpack, until


@pytest.fixture
def start(home, tmp_path):
    started = []

    def start(database_url=None, hang_at="nothing"):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-m", "tests.service.jobs.server", tmp_path / "log", hang_at]
        command += ["serve", "--port", str(port), "--workers", "1", "--job-lease-seconds", "1"]
        environment = os.environ | {"DRAGOMAN_DATABASE_URL": database_url or ""}
        started.append(subprocess.Popen(command, cwd=Path(__file__).parents[3], env=environment))
        return started[-1], httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)

    yield start
    for process in started:
        process.kill()
        process.wait()


def is_ready(client):
    with suppress(httpx.TransportError):
        return client.get("/readyz").is_success


def test_a_job_survives_kill_9_and_resumes_where_it_was(
    start, serve, engine, database_url, monkeypatch
):
    page = "".join(f"<p>This is <b>line</b> number {n}.</p>\n" for n in range(100))
    process, client = start(database_url, hang_at="This is line number 70.")
    until(lambda: is_ready(client))
    url = submit(client, {"long.html": page})
    until(lambda: client.get(url).json()["progress"] > 0.55)
    assert client.get(url).json()["seconds_left"] is not None
    process.kill()
    assert process.wait() == -signal.SIGKILL

    monkeypatch.setattr(translation, "CHUNK_CHARACTERS_PER_BATCH_PIECE", 0.1)
    with serve(database_url=database_url, cache_characters=0) as successor:
        assert finished(successor, url)["status"] == "done"
        assert "This is line number 70." in engine.seen
        assert len([text for text in engine.seen if "number" in text]) < 50
        assert "dragoman_job_resumptions_total 1.0" in successor.get("/metrics").text
        unbroken = submit(successor, {"long.html": page})
        expected = successor.get(f"{unbroken}/download?wait=60").text
        assert expected.count("<b>") == 100 and cipher("number 99") in expected
        assert successor.get(f"{url}/download").text == expected


def test_a_file_that_kills_every_server_fails_alone(start, serve, engine):
    engine.script = gate = Gate(" is ")  # In every file, whichever comes first.
    with serve() as client:
        files = {"a.txt": HELLO, "bad.txt": "This is poison to a server.", "c.txt": HELLO}
        url = submit(client, files)
        assert gate.reached.wait(60)
        # Stopping hands the files back, before the engine can finish any.
        client.portal.call(client.app.state.storage.close)
        gate.opened.set()
    for _ in range(3):
        process, _ = start()
        assert process.wait(60) == -signal.SIGKILL
    with serve() as client:
        job = finished(client, url)
        assert [file["status"] for file in job["files"]] == ["done", "failed", "done"]
        assert "bad.txt: The server stopped 3 times" in job["files"][1]["error"]
        assert list(unpack(client.get(f"{url}/download").content)) == ["a.txt", "c.txt"]


def test_a_job_outlasts_a_restart_of_the_database(serve, engine, postgresql, caplog):
    engine.script = gate = Gate("number")
    with serve(database_url=postgresql.new_database()) as client:
        url = submit(client, {"a.txt": paragraphs(3)})
        assert gate.reached.wait(60)
        postgresql.stop()
        try:
            gate.opened.set()
            until(lambda: "A job is waiting" in caplog.text)
            refusal = client.get(url)
            assert refusal.status_code == 503 and "database failed" in refusal.json()["error"]
            assert client.post("/v1/translate", json={"text": HELLO, "target": "de"}).is_success
        finally:
            postgresql.start()
        assert client.get(f"{url}/download?wait=60").text == cipher(paragraphs(3))


def test_replicas_share_the_work_and_do_nothing_twice(serve, engine, postgresql):
    url = postgresql.new_database()
    engine.script = gate = Gate("number")
    files = {f"{number}.txt": f"This is file number {number}." for number in range(40)}
    with serve(database_url=url) as first, serve(database_url=url) as second:
        job = submit(first, files)
        until(lambda: second.get(job).json()["counts"].get("running") == 32)  # Sixteen each.
        gate.opened.set()
        result = unpack(second.get(f"{job}/download?wait=60").content)
    assert result == {name: cipher(text) for name, text in files.items()}
    assert sorted(text for text in engine.seen if "number" in text) == sorted(files.values())

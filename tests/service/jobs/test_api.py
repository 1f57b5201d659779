import io
import subprocess
import sys
from urllib.parse import unquote

import docx
import pytest

from dragoman.jobs import translation, worker
from tests.models.tiny import cipher
from tests.service.jobs.calls import (
    HELLO,
    Gate,
    finished,
    pack,
    paragraphs,
    send,
    submit,
    unpack,
    until,
)


def test_a_document_goes_in_and_comes_out(either_client):
    client, original, data = either_client, docx.Document(), io.BytesIO()
    original.add_paragraph("The library is ").add_run("open every day.").bold = True
    original.save(data)
    url = submit(client, {"Bücher.docx": data.getvalue()}, source="auto")

    job = finished(client, url)
    assert (job["status"], job["progress"], job["counts"]) == ("done", 1, {"done": 1})
    assert (job["files"][0]["source"], job["files"][0]["route"]) == ("en", "en-de@1")
    reply = client.get(f"{url}/download")
    assert unquote(reply.headers["content-disposition"]).endswith("UTF-8''Bücher.docx")
    runs = docx.Document(io.BytesIO(reply.content)).paragraphs[0].runs
    assert "".join(run.text for run in runs if run.bold).strip() == cipher("open every day.")
    assert client.get("/v1/documents").json()["jobs"] == [
        {name: value for name, value in job.items() if name != "files"}
    ]
    assert client.delete(url).status_code == 204
    assert client.get(url).status_code == client.get(f"{url}/download").status_code == 404
    assert client.get("/v1/documents/%00").status_code == 404


def test_bad_files_fail_alone(engine, either_client):
    def script(text):
        if "trouble" in text:
            raise RuntimeError("out of memory")
        return cipher(text)

    engine.script, client = script, either_client
    archive = pack({"docs/a.txt": HELLO, "b.pdf": "", "in.zip": "", "__MACOSX/._a.txt": ""})
    files = {"all.zip": archive, "c.docx": "no zip", "d.zip": "no zip", "e.txt": "Some trouble."}
    url = submit(client, files, target="de,FR")

    job = finished(client, url)
    assert (job["status"], job["counts"]) == ("done", {"done": 2, "failed": 10})
    errors = {file["name"]: file["error"] for file in job["files"]}
    causes = {"b.pdf": ".docx", "in.zip": "zip in a zip", "d.zip": "damaged", "e.txt": "memory"}
    assert all(cause in errors[name] for name, cause in causes.items()), errors
    assert unpack(client.get(f"{url}/download").content) == {
        "de/docs/a.txt": cipher(HELLO),
        "fr/docs/a.txt": cipher(HELLO),
    }
    assert client.get(f"{url}/files/2").text == cipher(HELLO)
    assert client.get(f"{url}/files/3").status_code == 409
    assert client.get(f"{url}/files/99").status_code == 404


def test_content_of_several_pieces_comes_back_whole(engine, either_client):
    page = f"<p>Good morning.</p><!--{'0123456789' * 250_000}-->"
    url = submit(either_client, {"a.html": page})
    translated = either_client.get(f"{url}/download?wait=60").text
    assert translated == page.replace("Good morning.", cipher("Good morning."))


def test_names_stay_harmless_and_distinct(engine, client):
    names = ["../../a.txt", "A.txt", "a.txt", "x\\..\\b\u202e.txt"]
    url = submit(client, [(name, HELLO) for name in names])
    entries = unpack(client.get(f"{url}/download?wait=60").content)
    assert list(entries) == ["a.txt", "A (2).txt", "a (3).txt", "x/b_.txt"]

    url = submit(client, {"a.zip": pack({'a"\r\nSet-Cookie: b;.txt': HELLO})})
    finished(client, url)
    disposition = client.get(f"{url}/files/1").headers["content-disposition"]
    assert disposition.startswith('attachment; filename="a___Set-Cookie_ b_.txt"; ')


@pytest.mark.parametrize(
    ("files", "form", "cause"),
    [
        ({"a.pdf": "x"}, {}, "not supported"),
        ({"a.zip": pack({"../a.txt": HELLO})}, {}, "leads out of the archive"),
        ({"a.zip": pack({})}, {}, "no files"),
        ({"a.txt": HELLO}, {"target": "hu"}, "No route"),
        ({"a.txt": HELLO}, {"target": ","}, "target languages"),
        ({"a.txt": HELLO}, {"glossary": "{"}, "Send JSON"),
        ({"a.txt": HELLO}, {"qualty": "fast"}, "qualty"),
        ({}, {}, "file"),
    ],
)
def test_a_hopeless_job_is_refused_at_once(engine, client, files, form, cause):
    reply = send(client, files, **form)
    assert reply.status_code == 400 and cause in reply.json()["error"]
    assert client.get("/v1/documents").json() == {"jobs": []}


def test_the_queue_is_bounded(serve, engine):
    engine.script = gate = Gate("library")
    with serve(max_jobs=1, max_upload_mib=1, job_storage_mib=1) as client:
        assert send(client, {"a.txt": "a" * 2**20}).status_code == 413
        assert "with its translations" in send(client, {"a.txt": "a" * 600_000}).text
        large = {"a.html": f"{HELLO}<!--{'a' * 300_000}-->"}
        url = submit(client, large)
        refusal = send(client, {"b.txt": HELLO})
        gate.opened.set()
        assert refusal.status_code == 429 and "retry-after" in refusal.headers
        finished(client, url)
        assert "storage for jobs is full" in send(client, large).text
        client.delete(url)
        submit(client, large)


def test_cancelling_keeps_what_is_done(engine, either_client):
    client = either_client
    engine.script = gate = Gate("number")
    url = submit(client, {"empty.txt": "", "b.txt": paragraphs(3)})
    until(lambda: client.get(url).json()["counts"].get("done"))
    assert client.get(f"{url}/download").status_code == 409
    assert client.get(f"{url}/files/1").status_code == 200
    job = client.post(f"{url}/cancel").json()
    gate.opened.set()
    assert (job["status"], job["counts"]) == ("cancelled", {"done": 1, "cancelled": 1})
    finished(client, submit(client, {"later.txt": HELLO}))
    assert client.post(f"{url}/cancel").json() == job
    assert list(unpack(client.get(f"{url}/download").content)) == ["empty.txt"]


def test_an_expired_job_is_erased(serve, engine, home, monkeypatch):
    monkeypatch.setattr(worker, "_SWEEP_SECONDS", 0)
    with serve(job_hours=0.0003) as client:
        url = submit(client, {"secret-name.txt": HELLO})
        until(lambda: client.get(url).status_code == 404)
        submit(client, {"b.txt": "This wakes the worker."})
        until(lambda: 'dragoman_job_files_total{status="done"} 2' in client.get("/metrics").text)
    stored = b"".join(path.read_bytes() for path in home.glob("dragoman.sqlite*"))
    assert b"job_files" in stored
    assert not any(text.encode() in stored for text in ("secret-name", HELLO, cipher(HELLO)))


def test_a_job_belongs_to_its_owner(engine, client, monkeypatch):
    url = submit(client, {"a.txt": HELLO})
    finished(client, url)
    monkeypatch.setattr("dragoman.http.documents.owner_of", lambda request: "another")
    replies = [client.get(url + tail) for tail in ("", "/download", "/files/1")]
    replies += [client.post(f"{url}/cancel"), client.delete(url)]
    assert {reply.status_code for reply in replies} == {404}
    assert client.get("/v1/documents").json() == {"jobs": []}


def test_a_small_job_does_not_wait_for_a_large_one(engine, client, monkeypatch):
    monkeypatch.setattr(translation, "CHUNK_CHARACTERS_PER_BATCH_PIECE", 0.1)
    engine.script = gate = Gate("number")
    large = submit(client, {f"{n}.txt": paragraphs(20, f"line {n}") for n in range(30)})
    small = submit(client, {"a.txt": HELLO})
    until(lambda: client.get(small).json()["status"] == "running")
    gate.opened.set()
    finished(client, large)
    assert engine.seen.index(HELLO.strip()) < len(engine.seen) / 3


def test_a_document_has_one_source_and_lists_its_faults(engine, client, monkeypatch):
    monkeypatch.setattr(translation, "CHUNK_CHARACTERS_PER_BATCH_PIECE", 0.01)
    engine.script = lambda text: "ab " * 200 if "Bibliothek" in text else cipher(text)
    text = f"{HELLO}\n" * 10 + "Die Bibliothek ist jeden Tag für alle geöffnet."
    (file,) = finished(client, submit(client, {"a.txt": text}, target="fr", source=""))["files"]
    assert (file["source"], file["route"]) == ("en", "en-fr@1")
    assert {warning["sentence"] for warning in file["warnings"]} == {text.splitlines()[-1]}


def test_serving_text_opens_no_database(home):
    program = """
import sys
from fastapi.testclient import TestClient
from dragoman import Translator
from dragoman.http.app import create_app
with Translator() as translator, TestClient(create_app(translator), "http://127.0.0.1") as client:
    assert client.post("/v1/translate", json={"text": "Good morning", "target": "de"}).is_success
assert not {"sqlalchemy", "alembic"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)

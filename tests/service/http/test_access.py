import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from fastapi import Depends
from typer.testing import CliRunner

from dragoman import Settings
from dragoman.cli.keys import app as keys_command
from dragoman.database import Unavailable
from dragoman.http.callers import require_admin
from dragoman.keys.exposure import check_exposure
from dragoman.keys.store import Keys
from dragoman_models.errors import Conflict, InvalidInput, NotFound
from tests.service.jobs.calls import HELLO, finished, send, submit, until
from tests.service.keys import bearer, make_key

OPEN_TO_ALL = {
    *("/healthz", "/readyz", "/metrics", "/v1/access"),
    *("/health", "/languages", "/frontend/settings", "/download_file/{name}"),
}
KEY_IN_THE_BODY = {"/translate", "/detect", "/translate_file"}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Stands still, so that no minute or month ends during a test."""
    now = [datetime(2030, 1, 31, 23, 59, 45, tzinfo=UTC)]
    monkeypatch.setattr("dragoman.keys._now", lambda: now[0])
    monkeypatch.setattr("dragoman.keys.ring.REFRESH_SECONDS", 0.05)
    return now


def keys(*arguments):
    return CliRunner().invoke(keys_command, arguments, catch_exceptions=False).stdout.strip()


def translate(client, key=None, text="Hello", target="de"):
    body = {"text": text, "source": "en", "target": target}
    return client.post("/v1/translate", json=body, headers=bearer(key) if key else {})


def used(client, key):
    return client.get("/v1/access", headers=bearer(key)).json()["key"]["characters"]


def test_a_server_without_keys_is_open_and_makes_no_database(client, home):
    assert translate(client, "anything").status_code == 200
    assert client.get("/v1/access").json() == {
        "key_required": False,
        "management": False,
        "key": None,
    }
    assert not list(home.glob("*.sqlite*"))


def test_a_running_server_follows_the_command_line(client, home):
    key = keys("create", "shop")
    until(lambda: translate(client).status_code == 401)
    assert translate(client, key).status_code == 200
    assert translate(client, key + "0").status_code == 401
    until(lambda: json.loads(keys("list", "--json"))[0]["characters"] == 5)
    assert all(key.encode() not in file.read_bytes() for file in home.glob("*.sqlite*"))

    keys("limit", "shop", "--characters-per-month", "5")
    until(lambda: translate(client, key).status_code == 402)
    keys("revoke", "shop")
    until(lambda: translate(client, key).status_code == 401)
    assert translate(client).status_code == 401
    assert "revoked" in keys("list")


def test_the_command_refuses_what_makes_no_sense(home):
    keys("create", "shop")
    for arguments, error in [
        (("create", "shop"), Conflict),
        (("create", "[red]"), InvalidInput),
        (("limit", "shop"), InvalidInput),
        (("revoke", "other"), NotFound),
    ]:
        with pytest.raises(error):
            keys(*arguments)


def test_every_route_needs_a_key_unless_it_is_known_to_be_open(serve, home):
    make_key(home)
    with serve() as client:
        schema = client.get("/openapi.json").json()
        assert schema["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
        paths = schema["paths"]
        for path in paths.keys() - OPEN_TO_ALL - KEY_IN_THE_BODY:
            for method in paths[path]:
                reply = client.request(method, re.sub(r"{\w+}", "1", path))
                assert reply.status_code == (401 if path.startswith("/v1") else 403), path
                assert "needs an API key" in reply.text


def test_managing_takes_an_admin_key(client, home):
    def status(key):
        return client.post("/v1/managed", headers=bearer(key)).status_code

    client.app.post("/v1/managed", dependencies=[Depends(require_admin)])(lambda: None)
    assert status("anything") == 403
    plain, admin = make_key(home), make_key(home, scope="admin")
    until(lambda: status(admin) == 200)
    assert [status(plain), status("anything")] == [403, 401]


def test_jobs_and_glossaries_belong_to_their_key_and_outlast_its_rotation(serve, home):
    mine, other = make_key(home, "mine"), make_key(home, "other", scope="admin")
    with serve() as client:
        client.headers.update(bearer(mine))
        id = client.post("/v1/glossaries", json={"name": "Mine"}).json()["id"]
        urls = f"/v1/glossaries/{id}", submit(client, {"a.txt": HELLO})
        assert [client.get(url, headers=bearer(other)).status_code for url in urls] == [404] * 2
        new = keys("rotate", "mine")
        until(lambda: client.get(urls[0]).status_code == 401)
        assert [client.get(url, headers=bearer(new)).status_code for url in urls] == [200] * 2


def test_what_was_stored_before_any_key_goes_to_the_admin(client, home):
    url = "/v1/glossaries/" + client.post("/v1/glossaries", json={"name": "Old"}).json()["id"]
    plain, admin = make_key(home), make_key(home, scope="admin")
    until(lambda: client.get("/v1/access").json()["management"])
    assert [client.get(url, headers=bearer(key)).status_code for key in (plain, admin)] == [
        404,
        200,
    ]


def test_replicas_share_the_limits_which_end_with_their_period(serve, home, database_url, clock):
    key = make_key(home, database_url=database_url, requests_per_minute=3, characters_per_month=12)
    with serve(database_url=database_url) as one, serve(database_url=database_url) as two:
        assert [translate(one, key).status_code for _ in range(2)] == [200, 200]
        until(lambda: used(two, key) == 10)
        assert "2 of its 12 characters left" in translate(two, key).text
        refused = translate(two, key, "Hi")
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "15")
        clock[0] = datetime(2030, 2, 1, tzinfo=UTC)
        assert translate(two, key).status_code == 200
        until(lambda: used(one, key) == 5)


def test_parallel_requests_cannot_overdraw_and_a_failure_costs_nothing(serve, home):
    key = make_key(home, characters_per_month=15)
    with serve() as client, ThreadPoolExecutor(8) as threads:
        assert translate(client, key, target="es").status_code == 400
        statuses = threads.map(lambda _: translate(client, key).status_code, range(8))
        assert sorted(statuses) == [200] * 3 + [402] * 5
    assert json.loads(keys("list", "--json"))[0]["characters"] == 15


def test_documents_count_against_the_quota(serve, home, database_url):
    size = len(HELLO.strip())
    key = make_key(home, database_url=database_url, characters_per_month=2 * size)
    with serve(database_url=database_url) as client:
        client.headers.update(bearer(key))
        job = finished(client, submit(client, {"a.txt": HELLO, "long.txt": HELLO * 3}))
        assert [file["status"] for file in job["files"]] == ["done", "failed"]
        assert "Quota exceeded" in job["files"][1]["error"]
        assert finished(client, submit(client, {"b.txt": HELLO}))["status"] == "done"
        until(lambda: used(client, key) == 2 * size)
        assert send(client, {"c.txt": HELLO}).status_code == 402


def test_checking_a_key_does_not_ask_the_database(serve, home, monkeypatch):
    monkeypatch.setattr("dragoman.keys.ring.REFRESH_SECONDS", 600)
    key, statements = make_key(home, requests_per_minute=9, characters_per_month=99), []
    with serve() as client:
        until(lambda: client.app.state.storage._stores)
        engine = client.app.state.storage._database._engine
        sa.event.listen(engine, "before_cursor_execute", lambda *event: statements.append(event[2]))
        assert translate(client, key).status_code == 200
        assert not [one for one in statements if "api_keys" in one or "key_usage" in one]
    assert [one for one in statements if "key_usage" in one]


def test_an_outage_never_opens_the_server_and_loses_no_count(serve, home, postgresql):
    url = postgresql.new_database()
    key = make_key(home, database_url=url)
    with serve(database_url=url) as running:
        assert translate(running, key).status_code == 200
        postgresql.stop()
        try:
            assert [translate(running, one).status_code for one in (key, None)] == [200, 401]
            with serve(database_url=url) as started:
                assert [translate(started, one).status_code for one in (key, None)] == [503, 503]
                postgresql.start()
                until(lambda: translate(started).status_code == 401)
                until(lambda: used(started, key) == 10)
        except BaseException:
            postgresql.start()
            raise


def test_a_database_that_appears_and_cannot_be_read_closes_the_server(client, home):
    assert translate(client).status_code == 200
    (home / "dragoman.sqlite").write_bytes(b"Not a database. " * 100)
    until(lambda: translate(client).status_code == 503)


def test_a_key_is_revoked_even_if_counts_cannot_be_written(serve, home, monkeypatch):
    async def refuse(*arguments):
        raise Unavailable("The disk is full.")

    key = make_key(home)
    monkeypatch.setattr(Keys, "count", refuse)
    with serve() as client:
        assert translate(client, key).status_code == 200
        keys("revoke", "test")
        until(lambda: translate(client, key).status_code == 401)


def test_listening_beyond_loopback_takes_a_key_or_a_setting(home):
    for host in "127.0.0.1", "::1", "localhost":
        check_exposure(Settings(host=host))
    for host in "0.0.0.0", "::", "", "server.example":
        with pytest.raises(InvalidInput, match="open-access"):
            check_exposure(Settings(host=host))
    check_exposure(Settings(host="0.0.0.0", open_access=True))
    make_key(home)
    check_exposure(Settings(host="0.0.0.0"))


def test_an_exposed_application_without_keys_admits_nobody(serve):
    with serve(host="0.0.0.0") as client:
        assert translate(client).status_code == 401


def test_other_sites_cannot_drive_a_server_without_keys(serve):
    def statuses(**headers):
        text = {"q": "Hi", "source": "en", "target": "de", "text": "Hi", "target_lang": "de"}
        replies = [
            client.post(url, data=text, headers=headers) for url in ("/translate", "/v2/translate")
        ]
        replies.append(client.get("/v1/languages", headers=headers))
        return {reply.status_code for reply in replies}

    with serve(allowed_origins="https://App.example:443/, http://translate.example") as client:
        for origin in "https://other.example", "null", "http://127.0.0.1:81", "http://app.example":
            assert statuses(origin=origin) == {403}
        for host in "rebound.example:8000", "127.0.0.1.rebound.example":
            assert statuses(host=host) == statuses(host=host, origin=f"http://{host}") == {403}
        for host in "localhost:8000", "[::1]:8000", "dragoman", "translate.example":
            assert statuses(host=host, origin=f"http://{host}") == {200}
        assert statuses(origin="https://app.example") == {200}

        asking = {"access-control-request-method": "POST", "origin": "https://app.example"}
        allowed = client.options("/v1/translate", headers=asking).headers
        refused = client.options("/v1/translate", headers=asking | {"origin": "null"}).headers
        assert allowed["access-control-allow-origin"] == "https://app.example"
        assert "access-control-allow-origin" not in refused


def test_an_origin_without_a_scheme_is_a_bad_setting():
    with pytest.raises(InvalidInput, match="allowed_origins"):
        Settings.given(allowed_origins="app.example")


def test_neither_keys_nor_text_reach_the_log_or_the_metrics(serve, home, caplog):
    key = make_key(home)
    caplog.set_level(logging.DEBUG, "dragoman")
    with serve() as client:
        for sent in key, "dgm_wrong":
            query = {"q": "Confidential", "source": "en", "target": "de", "api_key": sent}
            client.post("/translate", params=query)
            translate(client, sent, "Confidential")
        written = client.get("/metrics").text + str([vars(record) for record in caplog.records])
    assert "/v1/translate" in written
    assert not re.search("dgm_|Confidential", written)

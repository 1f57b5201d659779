from urllib.error import HTTPError

import pytest
from libretranslatepy import LibreTranslateAPI

from tests.models.tiny import cipher
from tests.service.keys import listening, make_key

ENGLISH = "The library is open every day of the week."
BODY = {"q": ENGLISH, "source": "en", "target": "de"}


def test_libretranslatepy_works_by_changing_its_url(home):
    key = make_key(home)
    with listening(home) as url:
        api = LibreTranslateAPI(url, key)
        assert api.translate(ENGLISH, "en", "de") == cipher(ENGLISH)
        assert api.detect("Die Bibliothek ist täglich geöffnet.")[0]["language"] == "de"
        assert {"code": "de", "name": "German", "targets": ["de", "en", "fr"]} in api.languages()
        for wrong, status in (None, 400), ("wrong", 403):
            with pytest.raises(HTTPError) as translating:
                LibreTranslateAPI(url, wrong).translate(ENGLISH, "en", "de")
            with pytest.raises(HTTPError) as detecting:
                LibreTranslateAPI(url, wrong).detect(ENGLISH)
            with translating.value, detecting.value:
                assert translating.value.code == detecting.value.code == status


def test_it_takes_json_a_form_or_a_query(client):
    for way in "json", "data", "params":
        reply = client.post("/translate", **{way: BODY | {"api_key": "", "unknown": "1"}})
        assert reply.json() == {"translatedText": cipher(ENGLISH)}
    both = client.post("/translate", params={"q": "Query"}, data=BODY)
    assert both.json() == {"translatedText": cipher("Query")}


def test_an_array_is_answered_with_arrays(client):
    body = {"q": [ENGLISH], "source": "auto", "target": "de", "alternatives": 2, "api_key": None}
    reply = client.post("/translate", json=body).json()
    assert reply["translatedText"] == [cipher(ENGLISH)]
    assert reply["detectedLanguage"] == [{"confidence": 100.0, "language": "en"}]
    assert len(reply["alternatives"][0]) == 2


def test_html_and_target_tags_follow_our_own_rules(client):
    def translate(**body):
        return client.post("/translate", json=BODY | body).json()

    assert translate(q="<p>A <b>cat</b></p>", format="html") == {
        "translatedText": "<p>N <b>png</b></p>"
    }
    assert translate(q="<2de> A cat") == {"translatedText": "N png"}
    assert "tag asks for fr" in translate(q="<2fr> A cat")["error"]


def test_errors_have_its_statuses_and_words(serve):
    with serve(max_characters=50) as client:
        for change, message in [
            ({"q": None}, "Invalid request: missing q parameter"),
            ({"q": ""}, "Invalid request: missing q parameter"),
            ({"target": ""}, "Invalid request: missing target parameter"),
            ({"source": "xx"}, "xx is not supported"),
            ({"target": "es"}, "es is not supported"),
            ({"format": "pdf"}, "Invalid request: format"),
            ({"q": 1}, "Invalid request: q"),
            ({"q": "a" * 51}, "A request may hold 50 characters"),
        ]:
            reply = client.post("/translate", json=BODY | change)
            assert reply.status_code == 400
            assert reply.json()["error"].startswith(message)
        assert client.post("/translate", json=[]).status_code == 400


def test_detection_names_a_language_that_is_not_served_only_if_that_is_clear(client):
    def detect(text):
        (found,) = client.post("/detect", json={"q": text}).json()
        return found

    assert detect("123") == {"confidence": 0, "language": "en"}
    assert detect(["Good", "morning"])["language"] == "en"
    assert detect("Библиотека открыта каждый день недели, кроме воскресенья.")["language"] == "ru"


def test_a_file_takes_a_key_and_its_address_does_not(serve, home):
    form = {"source": "auto", "target": "de", "api_key": make_key(home)}

    def send(name="a.txt", content=ENGLISH, **changes):
        return client.post("/translate_file", data=form | changes, files={"file": (name, content)})

    with serve() as client:
        url = send().json()["translatedFileUrl"]
        assert url.startswith("http://127.0.0.1/download_file/")
        assert client.get(url).text == cipher(ENGLISH)
        assert [send(api_key=key).status_code for key in ("", "wrong")] == [400, 403]
        assert [send(name).status_code for name in ("a.exe", "damaged.docx")] == [400, 400]
        assert "missing file" in client.post("/translate_file", data=form).text

        headers = {"authorization": f"Bearer {form['api_key']}"}
        (job,) = client.get("/v1/documents", headers=headers).json()["jobs"]
        assert client.get(f"/download_file/{job['id']}.txt").status_code == 404
        settings = client.get("/frontend/settings").json()
        assert settings["keyRequired"] and ".txt" in settings["supportedFilesFormat"]
        assert client.get("/health").json() == {"status": "ok"}

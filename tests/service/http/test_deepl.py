"""With DeepL's own client, against a server on a real port."""

import os
import shutil
import subprocess
import sys

import deepl
import pytest
from deepl.api_data import MultilingualGlossaryDictionaryEntries

from tests.models.tiny import cipher
from tests.service.jobs.calls import Gate, until
from tests.service.keys import listening, make_key

ENGLISH = "The library is open every day of the week."
EN_DE = {"source_lang": "EN", "target_lang": "DE"}


@pytest.fixture(scope="module")
def server(cipher_home, tmp_path_factory):
    home = shutil.copytree(cipher_home, tmp_path_factory.mktemp("deepl") / "home")
    keys = {
        "free": make_key(home, "free"),
        "metered": make_key(home, "metered", characters_per_month=50),
        "hasty": make_key(home, "hasty", requests_per_minute=1),
    }
    with listening(home) as url:
        yield url, keys


@pytest.fixture
def connect(server, monkeypatch):
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)
    url, keys = server
    return lambda name: deepl.DeepLClient(keys.get(name, name), server_url=url)


@pytest.fixture
def api(connect):
    return connect("free")


def test_text(api):
    one, two = api.translate_text([ENGLISH, ""], target_lang="DE", formality="prefer_more")
    assert (one.text, one.detected_source_lang) == (cipher(ENGLISH), "EN")
    assert (one.billed_characters, two.text) == (len(ENGLISH), "")
    best = api.translate_text(
        "Hallo", source_lang="DE", target_lang="EN-GB", model_type="prefer_quality_optimized"
    )
    assert (best.text, best.model_type_used) == ("Unyyb", "quality_optimized")


def test_a_form_may_repeat_text_and_lists_tags_with_commas(client):
    form = {"text": ["My <x>cat</x>", "My <y>dog</y>"], "tag_handling": "xml", "ignore_tags": "x,y"}
    reply = client.post("/v2/translate", data=form | EN_DE).json()
    assert [one["text"] for one in reply["translations"]] == ["Zl <x>cat</x>", "Zl <y>dog</y>"]


def test_tags_and_newlines(api):
    def translate(text, **options):
        return api.translate_text(text, **EN_DE, **options).text

    assert translate('<p title="A cat">A <b>cat</b></p>', tag_handling="html") == (
        '<p title="N png">N <b>png</b></p>'
    )
    assert translate("A <b>cat</b> in <k>Rome</k>", tag_handling="xml", ignore_tags=["k"]) == (
        "N <b>png</b> va <k>Rome</k>"
    )
    lines = "One\n    two\nthree.\nFour\n\nFive"
    assert translate(lines) == cipher(lines)
    assert translate(lines, split_sentences="nonewlines") == cipher("One two three.\nFour\n\nFive")


@pytest.mark.parametrize(
    "options",
    [
        {"formality": "more"},
        {"split_sentences": "0"},
        {"split_sentences": "1", "tag_handling": "html"},
        {"ignore_tags": ["x"], "tag_handling": "html"},
        {"custom_instructions": ["Be brief"]},
        {"target_lang": "XX"},
    ],
)
def test_what_cannot_be_honoured_is_refused(api, options):
    message = f"Value for '{next(iter(options))}' not supported"
    with pytest.raises(deepl.DeepLException, match=message) as refusal:
        api.translate_text("One\ntwo", **EN_DE | options)
    assert refusal.value.http_status_code == 400


def test_languages(api):
    assert [one.code for one in api.get_source_languages()] == ["DE", "EN", "FR"]
    assert [one.code for one in api.get_target_languages()] == ["DE", "EN-GB", "EN-US", "FR"]
    assert ("de", "fr") in [(p.source_lang, p.target_lang) for p in api.get_glossary_languages()]


def test_keys_limits_and_usage(connect):
    with pytest.raises(deepl.AuthorizationException):
        connect("wrong").get_usage()
    with pytest.raises(deepl.TooManyRequestsException):
        for _ in range(3):  # A minute may end between two of them.
            connect("hasty").get_usage()
    metered = connect("metered")
    metered.translate_text(ENGLISH, **EN_DE)
    with pytest.raises(deepl.QuotaExceededException):
        metered.translate_text(ENGLISH, **EN_DE)
    usage = metered.get_usage().character
    assert (usage.count, usage.limit) == (len(ENGLISH), 50)


def test_documents(api, connect, tmp_path):
    source, output = tmp_path / "in.txt", tmp_path / "out.txt"
    source.write_text(ENGLISH)
    glossary = api.create_glossary("Shop", "EN", "DE", {"library": "Bücherei"})
    status = api.translate_document_from_filepath(source, output, **EN_DE, glossary=glossary)
    assert output.read_text() == cipher(ENGLISH).replace(cipher("library"), "Bücherei")
    assert status.billed_characters == len(ENGLISH)

    handle = api.translate_document_upload(b"PK", filename="damaged.docx", **EN_DE)
    assert "damaged.docx" in api.translate_document_wait_until_done(handle).error_message
    for caller, key in (api, "WRONG"), (connect("metered"), handle.document_key):
        with pytest.raises(deepl.DeepLException, match="no job with this id"):
            caller.translate_document_get_status(deepl.DocumentHandle(handle.document_id, key))
    with pytest.raises(deepl.DeepLException, match="output_format"):
        api.translate_document_upload(b"Hi", filename="a.txt", output_format="docx", **EN_DE)


def test_an_unfinished_document_is_not_ready(engine, client, monkeypatch):
    monkeypatch.setattr("dragoman.http.deepl.documents._WAIT_SECONDS", 0)
    engine.script = gate = Gate("library")
    handle = client.post("/v2/document", data=EN_DE, files={"file": ("a.txt", ENGLISH)}).json()
    url = f"/v2/document/{handle['document_id']}"
    assert gate.reached.wait(30)
    status, result = client.post(url, data=handle), client.post(f"{url}/result", data=handle)
    gate.opened.set()
    assert (status.json()["status"], result.status_code) == ("translating", 503)


def test_bilingual_glossaries(api):
    made = api.create_glossary_from_csv("Pets", "EN", "DE", 'cat,"Katze, klein"\r\nit,es,en,fr\r\n')
    assert (made.source_lang, made.entry_count, made.ready) == ("EN", 1, True)
    assert api.get_glossary(made.glossary_id).creation_time == made.creation_time
    assert made.glossary_id in [one.glossary_id for one in api.list_glossaries()]
    assert api.get_glossary_entries(made) == {"cat": "Katze, klein"}
    assert api.translate_text("The cat", **EN_DE, glossary=made).text == "Gur Katze, klein"
    api.delete_glossary(made)
    with pytest.raises(deepl.GlossaryNotFoundException):
        api.get_glossary(made.glossary_id)
    for entries in "cat,Katze\ncat,Kater", "cat", '"cat,Katze':
        with pytest.raises(deepl.DeepLException, match="Bad request"):
            api.create_glossary_from_csv("Pets", "EN", "DE", entries)


def test_multilingual_glossaries(api):
    def dictionary(target, **entries):
        return MultilingualGlossaryDictionaryEntries("EN", target, entries)

    def entries(target):
        return api.get_multilingual_glossary_entries(made, "EN", target).dictionaries[0].entries

    made = api.create_multilingual_glossary("Pets", [dictionary("DE", cat="Katze")])
    api.update_multilingual_glossary_dictionary(made, dictionary("DE", dog="Hund"))
    replaced = api.replace_multilingual_glossary_dictionary(made, dictionary("FR", cat="chat"))
    assert (entries("DE"), replaced.entry_count) == ("cat\tKatze\ndog\tHund", 1)
    french = api.translate_text(
        "The cat", source_lang="EN", target_lang="FR", glossary=made.glossary_id
    )
    assert french.text == "Gur chat"
    assert made.glossary_id not in [one.glossary_id for one in api.list_glossaries()]

    assert api.update_multilingual_glossary_name(made, "Animals").name == "Animals"
    api.delete_multilingual_glossary_dictionary(made, source_lang="EN", target_lang="DE")
    (left,) = api.get_multilingual_glossary(made.glossary_id).dictionaries
    assert left.target_lang.lower() == "fr"
    api.delete_multilingual_glossary(made)
    assert made.glossary_id not in [one.glossary_id for one in api.list_multilingual_glossaries()]


def test_what_the_node_client_asks_in_its_own_way(client):
    fields = {"source_lang": "en", "target_lang": "de", "entries": "cat\tKatze"}
    form = {f"dictionaries[0].{name}": value for name, value in fields.items()}
    made = client.post("/v3/glossaries", data=form | {"name": "Pets"}).json()
    assert made["dictionaries"] == [{"source_lang": "en", "target_lang": "de", "entry_count": 1}]
    for resource, english in ("translate_text", ["en-GB", "en-US"]), ("glossary", ["en"]):
        listed = client.get("/v3/languages", params={"resource": resource}).json()
        assert [one["lang"] for one in listed if one["usable_as_source"]] == ["de", "en", "fr"]
        assert [one["lang"] for one in listed if one["usable_as_target"]] == ["de", *english, "fr"]


def test_its_command_line(server):
    url, keys = server
    command = [sys.executable, "-m", "deepl", "--server-url", url, "text", "--to", "DE", ENGLISH]
    variables = os.environ | {"DEEPL_AUTH_KEY": keys["free"]}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert done.stdout.strip() == cipher(ENGLISH), done.stderr


def test_a_request_that_is_given_up_and_sent_again_is_counted_once(engine, home, monkeypatch):
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)
    monkeypatch.setattr(deepl.http_client, "min_connection_timeout", 1)
    engine.script = gate = Gate("library")
    key = make_key(home)
    with listening(home) as url:
        api = deepl.DeepLClient(key, server_url=url)
        try:
            with pytest.raises(deepl.ConnectionException):
                api.translate_text(ENGLISH, **EN_DE)
            monkeypatch.setattr(deepl.http_client, "min_connection_timeout", 60)
            until(lambda: api.get_usage().character.count == 0)
        finally:
            gate.opened.set()
        assert api.translate_text(ENGLISH, **EN_DE).text == cipher(ENGLISH)
        assert api.get_usage().character.count == len(ENGLISH)

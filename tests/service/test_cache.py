import asyncio
import json

import pytest

from dragoman import Settings, Translator
from dragoman.options import Options
from dragoman.text.segments import Segment
from dragoman_models.routes import Route

TEXT = "The <b>library</b> is open. It has 35 rooms."
BASE = {"target": "de", "source": "en"}
OTHER_VALUES = {
    "target": "fr",
    "source": None,
    "format": "html",
    "quality": "fast",
    "alternatives": 2,
    "sentences": True,
    "glossary": {"library": "Bücherei"},
    "do_not_translate": ["library"],
}


def count(translator, name, **labels):
    return translator.backend.metrics.registry.get_sample_value(f"dragoman_{name}", labels)


def prepared(translator):
    return count(translator, "stage_seconds_count", stage="split")


def test_every_option_keeps_answers_apart(translator, home):
    assert OTHER_VALUES.keys() == Options.model_fields.keys()
    requests = [BASE, *(BASE | {name: value} for name, value in OTHER_VALUES.items())]
    requests.append(BASE | {"glossary": {"library": "Bibliothek"}})
    with Translator(Settings(home=home, cache_characters=0)) as uncached:
        expected = [uncached.translate(TEXT, **request).text for request in requests]
    first = [translator.translate(TEXT, **request) for request in requests]
    assert [translator.translate(TEXT, **request) for request in requests] == first
    assert [one.text for one in first] == expected
    assert prepared(translator) == len(requests)


def test_a_repeated_request_is_counted_again(engine, translator):
    engine.script = lambda text: "Hier steht keine Zahl."
    for times in 1, 2:
        translation = translator.translate("It has 35 rooms.", **BASE)
        assert [fault.check for fault in translation.warnings] == ["number"]
        assert count(translator, "words_total", direction="en-de", quality="balanced") == 4 * times
        assert count(translator, "failed_checks_total", check="number") == times
        translation.warnings.clear()  # The caller's own list, not the cache's.
    assert count(translator, "cache_lookups_total", result="hit") == 1
    assert prepared(translator) == 1


def test_a_change_to_any_route_makes_detection_run_again(translator, routes):
    french = "La bibliothèque est ouverte tous les jours de la semaine."
    assert translator.translate(french, "de").route == "fr-en@1+en-de@1"
    routes.set(Route(source="fr", target="de", forward=("cipher",)))
    translator.backend.live.refresh()
    assert translator.translate(french, "de").route == "fr-de@1"


def test_an_edited_glossary_applies_at_once(client):
    def dictionaries(translation):
        return [{"source": "en", "target": "de", "entries": {"library": translation}}]

    def translated():
        body = BASE | {"text": "The library is open.", "glossary_id": id}
        return client.post("/v1/translate", json=body)

    glossary = {"name": "Terms", "dictionaries": dictionaries("Lesesaal")}
    id = client.post("/v1/glossaries", json=glossary).json()["id"]
    assert "Lesesaal" in translated().text and "Lesesaal" in translated().text
    client.patch(f"/v1/glossaries/{id}", json={"dictionaries": dictionaries("Archiv")})
    assert "Archiv" in translated().text
    client.delete(f"/v1/glossaries/{id}")
    assert translated().status_code == 404


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_short_way_and_fastapis_give_the_same_reply(client, encoding):
    """Only FastAPI reads these encodings."""
    body, headers = BASE | {"text": TEXT, "alternatives": 1}, {"content-type": "application/json"}
    short = client.post("/v1/translate", json=body)
    usual = client.post("/v1/translate", content=json.dumps(body).encode(encoding), headers=headers)
    assert (usual.status_code, usual.content) == (200, short.content)
    assert usual.headers["content-type"] == short.headers["content-type"]


def test_a_text_has_scores_after_a_document_went_without(translator):
    options = Options(**BASE, quality="fast")
    document = asyncio.run(translator.translate_segments([Segment("Good day.")], options))
    text = translator.translate("Good day.", **BASE, quality="fast")
    assert text.text == document.segments[0].text
    assert text.scores.forward < 0

"""What the page relies on to tell which sentence was picked."""

import pytest

from tests.models.tiny import cipher


def translate(client, text, **options):
    body = {"text": text, "source": "en", "target": "de"} | options
    return client.post("/v1/translate", json=body).json()["translations"][0]


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("One cat.  Two dogs!\n\n- A bird", ["One cat.", "Two dogs!", "A bird"]),
        ("The same. 42\nThe same.", ["The same.", "The same."]),
        ("See **the cat** now. Go [home](/a).", ["See **the cat** now.", "Go [home](/a)."]),
        ("**One _red_ cat. Two dogs.** A bird.", ["One _red_ cat.", "Two dogs.", "A bird."]),
        (
            "Good day. We saw {n, plural, one {a cat} other {# cats}} there.",
            ["Good day.", "We saw {n, plural, one {a cat} other {# cats}} there."],
        ),
        ("12 + 30", []),
    ],
)
def test_each_sentence_is_a_stretch_of_the_translation(client, text, sources):
    translation = translate(client, text, sentences=True)
    assert [pair["source"] for pair in translation["sentences"]] == sources
    cursor = 0
    for pair in translation["sentences"]:
        assert pair["text"] == translate(client, pair["source"])["text"] != pair["source"]
        cursor = translation["text"].index(pair["text"], cursor) + len(pair["text"])


def test_sentences_of_html_come_without_its_markup(client):
    html = "<p>One <b>cat</b>.</p><p>Two dogs.</p>"
    assert translate(client, html, format="html", sentences=True)["sentences"] == [
        {"source": source, "text": cipher(source)} for source in ("One cat.", "Two dogs.")
    ]


def test_no_sentences_unless_asked_for_and_translated(client):
    assert translate(client, "One cat.")["sentences"] == []
    assert translate(client, "One cat.", target="en", sentences=True)["sentences"] == []

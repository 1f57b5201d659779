import asyncio
import subprocess
import sys

import pytest

from dragoman import Settings, Translator
from dragoman_models.errors import InvalidInput, ModelError, TooLarge
from dragoman_models.routes import Route
from tests.models.tiny import add_cipher_model, cipher

ENGLISH = "The library is open every day of the week."
GERMAN = "Die Bibliothek ist an jedem Tag der Woche geöffnet."


def test_a_string_gives_one_translation_and_a_list_gives_a_list(translator):
    one = translator.translate(ENGLISH, "de", source="en")
    assert (one.text, one.source, one.target, one.route) == (cipher(ENGLISH), "en", "de", "en-de@1")
    assert one.warnings == []
    many = translator.translate(["Good day", "", "Good night"], "de", source="en")
    assert [each.text for each in many] == [cipher("Good day"), "", cipher("Good night")]


def test_both_forms_work_inside_an_event_loop(translator):
    async def both():
        awaited = await translator.translate_async(ENGLISH, "de", source="en")
        return awaited.text, translator.translate(ENGLISH, "de", source="en").text

    assert asyncio.run(both()) == (cipher(ENGLISH), cipher(ENGLISH))


@pytest.mark.parametrize("target", ["de", "DE", "de-DE", "de_AT", "deu", "ger"])
def test_a_language_has_many_spellings(translator, target):
    assert translator.translate("Good day", target, source="ENG").route == "en-de@1"


def test_each_text_is_routed_by_its_own_tag_and_language(translator):
    texts = [f"<2de> {ENGLISH}", f"<2fr>{ENGLISH}", f"<2en> {GERMAN}"]
    translations = translator.translate(texts)
    assert [one.route for one in translations] == ["en-de@1", "en-fr@1", "de-en@1"]
    assert [one.text for one in translations] == [cipher(ENGLISH)] * 2 + [cipher(GERMAN)]


def test_a_tag_cannot_overrule_the_target(translator):
    with pytest.raises(InvalidInput, match="asks for fr, but the target is de"):
        translator.translate(f"<2fr> {ENGLISH}", "de")


def test_tags_elsewhere_are_only_text(translator):
    translation = translator.translate("Type <2fr> or <BT> and </s> here", "de", source="en")
    assert translation.text == f"{cipher('Type')} <2fr> be <BT> naq </s> {cipher('here')}"


def test_a_direction_without_a_route_goes_through_english(translator):
    translation = translator.translate(GERMAN, "fr")
    assert (translation.route, translation.text) == ("de-en@1+en-fr@1", cipher(cipher(GERMAN)))


def test_text_in_the_target_language_is_returned_as_it_is(translator):
    translation = translator.translate(GERMAN, "de")
    assert (translation.text, translation.source, translation.route) == (GERMAN, "de", None)


def test_a_message_that_is_all_icu_is_detected_by_its_branches(translator):
    message = f"{{n, plural, other {{{ENGLISH}}}}}"
    assert translator.translate(message, "fr").source == "en"


@pytest.mark.parametrize(
    ("text", "target", "source", "message"),
    [
        (ENGLISH, None, None, "Name a target"),
        (ENGLISH, "klingon!", None, "not a language code"),
        (ENGLISH, "hu", None, "The targets are: de, en, fr.*models pull en-hu"),
        (ENGLISH, "de", "hu", "No route translates hu-de"),
        ("Библиотека открыта каждый день недели, кроме воскресенья.", "de", None, "be Russian"),
        ([ENGLISH, "Библиотека открыта каждый день недели."], "de", None, "Text 2: .*Russian"),
        ([ENGLISH, None], "de", "en", "a list of strings"),
        ("half \ud83d", "de", "en", "surrogate"),
    ],
)
def test_a_refusal_names_its_cause(translator, text, target, source, message):
    with pytest.raises(InvalidInput, match=message):
        translator.translate(text, target, source=source)


def test_text_past_the_limit_is_refused(home):
    with Translator(Settings(max_characters=10)) as translator:
        assert translator.translate("Ten letter", "de", source="en").text == cipher("Ten letter")
        with pytest.raises(TooLarge, match="10 characters"):
            translator.translate(["Ten letter", "s"], "de", source="en")


def test_a_long_text_keeps_its_order_across_windows(translator):
    text = "".join(f"Line {'a' * (number % 17)}b {number} is here.\n" for number in range(300))
    assert translator.translate(text, "de", source="en").text == cipher(text)


def test_alternatives_are_distinct_and_ranked(translator):
    translation = translator.translate("Good day", "de", source="en", alternatives=3)
    ranked = [translation, *translation.alternatives]
    assert len({one.text for one in ranked}) == 4
    totals = [one.scores.total for one in ranked]
    assert totals == sorted(totals, reverse=True)


def test_repeated_sentences_are_decoded_once_for_each_effort(engine, translator):
    translator.translate("Good day. Good day.", "de", source="en")
    translator.translate("Good day.", "de", source="en")
    assert engine.seen == ["Good day."]
    translator.translate("Good day.", "de", source="en", quality="fast")
    assert engine.seen == ["Good day."] * 2


def test_the_cache_forgets_the_least_recently_used(engine, home):
    with Translator(Settings(cache_characters=250)) as translator:
        for text in "First", "Second", "First", "Third", "First", "Second":
            translator.translate(text.ljust(300), "de", source="en")  # Too long to keep whole.
    assert engine.seen == ["First", "Second", "Third", "Second"]


def test_a_new_route_version_is_followed_and_not_answered_from_the_cache(routes):
    with Translator() as translator:
        assert translator.translate("Good day", "de", source="en").text == cipher("Good day")
        add_cipher_model(routes.models, "swapcase", spell=str.swapcase)
        routes.set(Route(source="en", target="de", forward=("swapcase",)))
        translator.backend.live.refresh()
        translation = translator.translate("Good day", "de", source="en")
    assert (translation.text, translation.route) == ("gOOD DAY", "en-de@2")


def test_a_damaged_model_is_named(home, translator):
    (home / "models/cipher/1/engine/model.bin").write_bytes(b"damaged")
    with pytest.raises(ModelError, match="cipher@1 does not load"):
        translator.translate(ENGLISH, "de", source="en")


def test_serving_imports_neither_torch_nor_transformers(home):
    program = (
        "import sys, dragoman, dragoman.http.app, dragoman.cli.serve, dragoman.cli.startup\n"
        f"print(dragoman.Translator().translate({ENGLISH!r}, 'de', quality='best').text)\n"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == [cipher(ENGLISH), "set()"]

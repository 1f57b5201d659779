"""Nothing is lost, whatever the model does."""

import random
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dragoman.options import Options
from dragoman.text.segments import OBJECT, Mark, Segment
from tests.models.tiny import cipher

PROTECTED = [
    "https://example.org/a_b?c=1&d=(2)",
    "www.example.org/path",
    "lost.and-found@example.com",
    "%1$s",
    "%(name)s",
    "%2$.2f",
    "{name}",
    "{{user.name}}",
    "{total, number, ::currency/EUR}",
    "${HOME}",
    "$PATH",
    "%TEMP%",
    "`make clean`",
    "snake_case_name",
    "getUserName",
    "setup.py",
    "/usr/local/bin",
    "C:\\Program Files\\My App\\read me.txt",
    "\\\\server\\share\\files",
    "%APPDATA%\\Settings\\cache",
    "assets/images/icons",
    ".env",
    "%%first name%%",
    "[/quote]",
    "--dry-run",
    "QX0044477700019",
    "3f9a2c1d",
    "192.168.0.1",
    "👩‍👩‍👧",
    "🇩🇪",
    "Þórshöfn",
    "漢字",
    "<br/>",
    "&nbsp;",
    "~",
]
WORDS = ["the", "ferry", "leaves", "early", "Monday", "and", "we", "wait", "there", "today"]
many_examples = settings(
    max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def damaging(text):
    """Drops, repeats, garbles and reorders words, the same way for the same text."""
    chance = random.Random(text)
    words = []
    for word in cipher(text).split():
        words += chance.choices(
            [[word], [], [word, word], [word.lower()], [word.replace("X", "X ")], [word[:-1]]],
            weights=[10, 2, 1, 1, 1, 1],
        )[0]
    if chance.random() < 0.5:
        chance.shuffle(words)
    return " ".join(words) if chance.random() < 0.97 else ""


def translate(translator, text, **options):
    return translator.translate(text, "de", source="en", **options)


@pytest.mark.parametrize("span", PROTECTED)
def test_a_protected_span_keeps_its_place(translator, span):
    translation = translate(translator, f"We saw {span} there.")
    assert translation.text == f"{cipher('We saw')} {span} {cipher('there.')}"
    assert translation.warnings == []


@many_examples
@given(
    st.lists(st.sampled_from(PROTECTED), min_size=1, max_size=5, unique=True),
    st.lists(st.sampled_from(WORDS), min_size=2, max_size=8),
    st.randoms(use_true_random=False),
)
def test_each_span_survives_a_damaging_model_once(engine, translator, spans, words, chance):
    engine.script = damaging
    parts = [*spans, *words]
    chance.shuffle(parts)
    output = translate(translator, " ".join(parts) + " now.").text
    assert all(span in output for span in spans)
    # A word-like span is shown to the model as it is, which may then repeat it like any word.
    hidden = set(spans) - {"getUserName", "192.168.0.1"}
    assert all(output.count(span) == 1 for span in hidden)
    assert not re.search(r"\bX ?\d", output)


@many_examples
@given(st.lists(st.sampled_from([*WORDS, ".", "!", "🍲", "7", " ", "   ", "\t", "\n", "\r\n"])))
def test_line_ends_and_indentation_survive_a_damaging_model(engine, translator, parts):
    engine.script = damaging
    text = " ".join(parts)

    def outline(text):
        return re.sub(r"\S([^\r\n\t]*\S)?", "x", text)

    assert outline(translate(translator, text).text) == outline(text)


@st.composite
def marked_segments(draw):
    parts = st.sampled_from([*WORDS, *WORDS, "Stop.", "%s", "🍲", "\n", "www.example.org", OBJECT])
    text = " ".join(draw(st.lists(parts, min_size=1, max_size=14)))
    names = iter(range(1000))

    def marks(start, end, depth):
        count = draw(st.integers(0, 3 - depth))
        edges = sorted(draw(st.integers(start, end)) for _ in range(2 * count))
        return tuple(
            Mark(
                first,
                last,
                next(names),
                draw(st.integers(0, 3)) == 0,
                marks(first, last, depth + 1),
            )
            for first, last in zip(edges[::2], edges[1::2], strict=True)
        )

    return Segment(text, marks(0, len(text), 0))


def tree(marks):
    return {mark.payload: tree(mark.children) for mark in marks}


def assert_nested(marks, start, end):
    for mark in marks:
        assert start <= mark.start <= mark.end <= end
        assert_nested(mark.children, mark.start, mark.end)
        start = mark.end


def translated(translator, segment):
    work = translator.translate_segments([segment], Options(source="en", target="de"))
    return translator._background.wait_for(work).segments[0]


@settings(many_examples, max_examples=400)
@given(marked_segments())
def test_marks_keep_their_tree_under_a_damaging_model(engine, translator, source):
    engine.script = damaging
    target = translated(translator, source)
    assert tree(target.marks) == tree(source.marks)
    assert_nested(target.marks, 0, len(target.text))
    assert target.text.count("\n") == source.text.count("\n")
    verbatim = [
        {mark.payload: one.text[mark.start : mark.end] for mark in one.all_marks() if mark.verbatim}
        for one in (source, target)
    ]
    assert verbatim[0] == verbatim[1]


@many_examples
@given(marked_segments())
def test_a_model_that_copies_changes_no_mark(engine, translator, source):
    engine.script = lambda text: text
    assert translated(translator, source) == source


@pytest.mark.parametrize(
    "text",
    ["", " \n", "... ?!", "🎈🎈 🪁", "12:30 - 14:00", "https://example.org", "{a} %s", "x = 1"],
)
def test_text_with_nothing_to_translate_never_reaches_the_model(engine, translator, text):
    assert translate(translator, text).text == text
    assert engine.seen == []


def test_capitals_are_lowered_for_the_model_and_raised_again(engine, translator):
    output = translate(translator, "PLEASE CLOSE {door} NOW").text
    assert engine.seen == ["Please close X1 now"]
    assert output == f"{cipher('PLEASE CLOSE')} {{door}} {cipher('NOW')}"


def test_a_text_s_own_names_are_not_taken_for_stand_ins(translator):
    assert translate(translator, "Set x 1 to {b} now").text == "Frg x 1 gb {b} abj"


def test_a_span_that_touches_a_word_touches_it_again(translator):
    assert translate(translator, "Good🎉day for %dpm").text == "Tbbq🎉qnl sbe %dcz"


def test_a_sound_candidate_is_taken_before_decoding_again(engine, translator):
    engine.script = lambda text: ["Zug ist hier", "Zug 207 ist hier"]
    assert translate(translator, "Train 207 is here").text == "Zug 207 ist hier"
    assert len(engine.batches) == 1


def test_a_number_that_the_model_keeps_changing_is_hidden_from_it(engine, translator):
    engine.script = lambda text: cipher(text).replace("7000012", "700012")
    translation = translate(translator, "Call 7000012 today")
    assert (translation.text, translation.warnings) == ("Pnyy 7000012 gbqnl", [])


def test_a_lost_span_is_put_back_and_reported(engine, translator):
    engine.script = lambda text: cipher(text.replace("X1 ", ""))
    translation = translate(translator, "We wrote to {name} just today.")
    assert translation.text == "Jr jebgr gb {name} whfg gbqnl."
    assert [fault.check for fault in translation.warnings] == ["span"]


def test_unnumbered_placeholders_never_change_places(engine, translator):
    engine.script = lambda text: " ".join(reversed(cipher(text).split()))
    translation = translate(translator, "Give %s some %d apples")
    assert re.findall("%.", translation.text) == ["%s", "%d"]
    assert [fault.check for fault in translation.warnings] == ["order"]
    assert re.findall(r"%\d", translate(translator, "Give %1$s some %2$d").text) == ["%2", "%1"]


@pytest.mark.parametrize(
    ("check", "text", "output"),
    [
        ("empty", "The door is locked", ""),
        ("repetition", "registered", "registriert registriert"),
        ("repetition", "The door is locked", "Die Tür ist ist ist ist zu"),
        ("untranslated", "The door is locked", "Die door is locked"),
        ("length", "The door is locked, and the key is lost", "Tür"),
        ("garbled", "The door is locked", "Die Tür <extra_id_0> ist zu"),
    ],
)
def test_a_fault_that_stays_is_reported_and_counted(engine, translator, check, text, output):
    engine.script = lambda text: output
    translation = translate(translator, text)
    assert [(fault.check, fault.sentence) for fault in translation.warnings] == [(check, text)]
    assert translation.text == (output or text)
    count = translator.backend.metrics.registry.get_sample_value
    assert count("dragoman_failed_checks_total", {"check": check}) == 1


@pytest.mark.parametrize(
    ("text", "expected", "seen"),
    [
        ("## Go **right now** to [the map](a_b.md)", "## Tb **evtug abj** gb [gur znc](a_b.md)", 1),
        ("Go <b>right <i>now</i></b> then", "Tb <b>evtug <i>abj</i></b> gura", 1),
        ("Go [url=/a]right now[/url] then", "Tb [url=/a]evtug abj[/url] gura", 1),
        ("Save &As", "Fnir &Nf", 1),
        ("Go\n```sh\nmake it\n```\nthen", "Tb\n```sh\nmake it\n```\ngura", 2),
        ("---\ntitle: Go\n---\nGo", "---\ntitle: Go\n---\nTb", 1),
        ("Run <code>make it</code> now", "Eha <code>make it</code> abj", 1),
        ("{n, plural, one {# day} other {# days}}", "{n, plural, one {# qnl} other {# qnlf}}", 2),
    ],
)
def test_markup_in_plain_text_stays_around_its_words(engine, translator, text, expected, seen):
    assert translate(translator, text).text == expected
    assert len(engine.seen) == seen


def test_marks_follow_the_engine_s_attention(translator):
    html = "<p>We <b>do not</b> open the <a href='/d'>red door</a><sup>1</sup> at night.</p>"
    expected = "<p>Jr <b>qb abg</b> bcra gur <a href='/d'>erq qbbe</a><sup>1</sup> ng avtug.</p>"
    assert translate(translator, html, format="html").text == expected


def test_terms_are_translated_as_told_within_a_whole_sentence(engine, translator):
    engine.script = lambda text: re.sub(r"(?i)open|the|in|with", lambda m: cipher(m[0]), text)
    translation = translate(
        translator,
        "Open the main window in Night Owl with IT. Window",
        glossary={"window": "Fenster", "main window": "Hauptfenster", "it": "es"},
        do_not_translate=["Night Owl", "IT"],
    )
    assert translation.text == "Bcra gur Hauptfenster va Night Owl jvgu IT. Fenster"
    assert engine.seen == ["Open the Hauptfenster in Night Owl with IT."]


def test_a_term_that_the_model_translates_again_is_hidden_from_it(translator):
    translation = translate(translator, "Open the window now", glossary={"window": "Luke"})
    assert (translation.text, translation.warnings) == ("Bcra gur Luke abj", [])


def test_terms_match_however_they_were_typed(engine, translator):
    glossary = {"user's café": "Kantine", "mail": "Post", "save": "sichern"}
    engine.script = lambda text: text.replace("by", "per")
    translation = translate(translator, "Save user’s cafe\u0301 by e-mail", glossary=glossary)
    assert translation.text == "Sichern Kantine per e-mail"


def test_capitals_within_a_sentence_are_lowered_and_raised_again(engine, translator):
    text = "We said DO NOT TOUCH to him"
    assert translate(translator, text).text == cipher(text)
    assert engine.seen == ["We said Do not touch to him"]


def test_a_number_stays_bound_to_its_unit(translator):
    assert translate(translator, "Just 10\u00a0tons").text == "Whfg 10\u00a0gbaf"


def test_an_escaped_apostrophe_is_part_of_its_word(engine, translator):
    translate(translator, "Don&#39;t go")
    assert engine.seen == ["Don't go"]


def test_a_sentence_that_loses_a_part_is_decoded_in_parts(engine, translator):
    engine.script = lambda text: cipher(re.sub(r"\. .*\)", ")", text))
    text = "Pay it (see <b>the table. It is last</b>) by Monday."
    translation = translate(translator, text, format="html")
    assert translation.text == "Cnl vg (frr <b>gur gnoyr. Vg vf ynfg</b>) ol Zbaqnl."
    assert translation.warnings == []


def test_a_mark_across_sentences_ends_at_the_right_word(translator):
    html = "<p>Go <b>now. <i>Run.</i> Then</b> rest</p>"
    expected = "<p>Tb <b>abj. <i>Eha.</i> Gura</b> erfg</p>"
    assert translate(translator, html, format="html").text == expected

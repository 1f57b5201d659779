import pytest

from dragoman.text.sentences import MAX_PIECES, find_sentences
from dragoman.text.spans import pattern_spans


def sentences(text, language="en"):
    spans = list(pattern_spans(text))
    found = find_sentences(text, spans, language, lambda part: len(part.split()))
    return [text[start:end] for start, end, _ in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Lee is in.  Come now!", ["Dr. Lee is in.", "Come now!"]),
        ("One line\r\n\tand another  \n", ["One line", "and another"]),
        ("Note: it is so. At 5: no.", ["Note:", "it is so.", "At 5: no."]),
        ("Now translate this to French: yes", ["Now translate this to French:", "yes"]),
        ("Name\tAge    Town", ["Name", "Age", "Town"]),
        ("- [x] Buy milk\n2. Go home\n## Title", ["Buy milk", "Go home", "Title"]),
        ("Ready. 🍲 Bring bowls 🎉", ["Ready.", "Bring bowls"]),
        ("Run `a. B! C` now. Then stop.", ["Run `a. B! C` now.", "Then stop."]),
        ("1\n00:00:03,120 --> 00:00:05,480\nWhere?", ["Where?"]),
    ],
)
def test_only_prose_is_a_sentence(text, expected):
    assert sentences(text) == expected


def test_a_german_ordinal_is_neither_a_bullet_nor_a_sentence_s_end():
    text = "Im 18. Jahrhundert war es so, siehe Seite 18. Dann nicht."
    assert sentences(text, "de") == [text.removesuffix(" Dann nicht."), "Dann nicht."]
    assert sentences("3. Oktober ist Feiertag", "de") == ["3. Oktober ist Feiertag"]


@pytest.mark.parametrize("joint", [", ", "; ", " and ", " "])
def test_a_long_sentence_is_broken_at_clauses_and_loses_no_word(joint):
    text = joint.join(["we walked along the narrow river for hours"] * 200)
    parts = sentences(text)
    assert " ".join(parts) == text
    assert max(len(part.split()) for part in parts) <= MAX_PIECES
    assert joint == " " or all(part.rstrip(",;").endswith("hours") for part in parts)


def test_text_without_any_break_is_still_divided():
    text = "字" * 1000
    found = list(find_sentences(text, [], "zh", len))
    assert "".join(text[start:end] for start, end, _ in found) == text
    assert max(end - start for start, end, _ in found) <= MAX_PIECES
    assert [one.continued for one in found] == [True] * (len(found) - 1) + [False]


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 or 50% more, e.g. 3.5 and/or 1.000.000 on 05.03.2019.",
        "The 3rd run in the 1990s took 10km at 5pm in the U.S. (see p. 4).",
        "McDonald's staff-room is a<b and 100%ig sure, à 20h30.",
    ],
)
def test_ordinary_prose_has_no_spans(text):
    assert [span.output for span in pattern_spans(text)] == []

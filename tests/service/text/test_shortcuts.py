"""Each quick look that spares a costly pattern agrees with that pattern."""

import random

import regex

from dragoman.text import checks, spans

PARTS = [
    *["www", "mailto", "HKLM", "WEBVTT", "a", "f", "dead", "Ab", "AB", "Über", "я", "ℹ", "s"],
    *["1", "1234", "3.5", "-->", "---", "```", "\ufe0f\u20e3", "😀"],
    *"..,:;!?()\"“”„’'--–/\\%{}[]<>$&#@_`\n",
    *" " * 22,
]


def test_passing_over_plain_words_loses_no_span(monkeypatch):
    draw = random.Random(0)
    texts = ["".join(draw.choices(PARTS, k=draw.randint(1, 9))) for _ in range(10_000)]
    found = [list(spans.pattern_spans(text)) for text in texts]
    thorough = spans._PATTERN.pattern.replace(spans._PLAIN_WORD, "(*FAIL)")
    monkeypatch.setattr(spans, "_PATTERN", regex.compile(thorough, spans._PATTERN.flags))
    assert [list(spans.pattern_spans(text)) for text in texts] == found
    assert sum(map(bool, found)) > 1000


def test_every_loop_is_suspected():
    draw = random.Random(0)
    parts = ["die", "a", "ha", "landesregierung", "der hund", "中文", "हिंदी", *"!-,.1    "]

    def some():
        return "".join(draw.choices(parts, k=draw.randint(1, 3)))

    texts = [some() + some() * draw.randint(1, 7) + some() for _ in range(3000)]
    loops = [text for text in texts if checks._LOOP.search(text)]
    assert len(loops) > 500
    assert [text for text in loops if not checks._may_repeat(text)] == []

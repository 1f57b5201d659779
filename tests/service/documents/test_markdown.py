import pytest
from markdown_it import MarkdownIt

from dragoman.documents import read_text
from dragoman.text.segments import Segment
from dragoman_models.errors import TooLarge
from tests.service.documents.translators import (
    reverse,
    rewrite,
    table,
    texts,
    translate_text,
)

render = MarkdownIt().enable(["table", "strikethrough"]).render


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## a ##\n\nb\n---\n", "## A ##\n\nB\n---\n"),
        ("a **b** _c_ ~~d~~ `e` <https://f.g>", "A **B** _C_ ~~D~~ `e` <https://f.g>"),
        ("a [b](c 'd') ![e](f) g", 'A [B](c "D") ![E](f) G'),
        ("a [b], [b][] ![b]\n\n[b]: c", "A [B][b], [B][b] ![b]\n\n[b]: c"),
        ("a [b] [c] d\n\n[c]: e", "A [B] [c] D\n\n[c]: e"),
        ("[![a](b)](c)", "[![A](b)](c)"),
        ("```\na\n```\n\n    b\n", "```\na\n```\n\n    b\n"),
        ("> 1. a  \n>    b\\\n>    c", "> 1. A  \n>    B\\\n>    C"),
        ("- [x] a\n- [ ] b", "- [x] A\n- [ ] B"),
        ("| a | a |\n|--|--|\n| b \\| `c\\|` | a |", "| A | A |\n|--|--|\n| B \\| `c\\|` | A |"),
        ("a[^n] b\n\n[^n]: c\n\n    d", "A[^n] B\n\n[^n]: C\n\n    D"),
        ("a $x_i$, $5 or $6\n\n$$\ny\n$$", "A $x_i$, $5 OR $6\n\n$$\ny\n$$"),
        ("> [!NOTE]\n> a {{ b }}", "> [!NOTE]\n> A {{ b }}"),
        (":::tip\na\n:::", ":::tip\nA\n:::"),
        ('!!! note "a"\n    b', '!!! note "A"\n    B'),
        ("# a {#b}", "# A {#b}"),
        ("---\ntitle: a\nslug: b\n---\nc", '---\ntitle: "A"\nslug: b\n---\nC'),
        ("a <kbd>b</kbd> <i title=c>d</i>", 'A <kbd>b</kbd> <i title="C">D</i>'),
        ("a <span translate=no>b *c*</span> d", "A <span translate=no>b *c*</span> D"),
        ("<div translate=no>\n\na\n\n</div>\n\nb", "<div translate=no>\n\na\n\n</div>\n\nB"),
        ("> <div>\n>   <p>a</p>\n> </div>", "> <div>\n>   <p>A</p>\n> </div>"),
        ("a_b \\* &lt;c&gt; [d] 2 < 3", "A_B \\* &lt;C&gt; [D] 2 < 3"),
        ("First line.\nSecond line.", "FIRST LINE.\nSECOND LINE."),
        ("[a](#b-c)\n# b c", '[A](#b-c)\n# <a id="b-c"></a>B C'),
    ],
)
def test_only_prose_changes(source, expected):
    assert translate_text(source, "markdown") == expected


def test_a_wrapped_sentence_is_whole_and_is_wrapped_within_its_list():
    source = "- We left the village *early in\n  the morning* with `a b` and\n  Ann.\n"
    assert texts("a.md", source) == ["We left the village early in the morning with a b and Ann."]
    longer = translate_text(
        source, "markdown", lambda s: rewrite(s, lambda t: t.replace("e", "eee"))
    )
    assert longer == (
        "- Weee leeeft theee villageee\n  *eeearly in theee morning*\n  with `a b` and Ann.\n"
    )


@pytest.mark.parametrize("word", ["-", "1.", "#", ">", "===", "```", "+", "<div>", "|-|"])
def test_wrapping_starts_no_block(word):
    source = "This is a sentence that is wrapped\nby hand."
    translation = f"{word} " + f"Wort {word} " * 30 + "Ende"
    output = translate_text(source, "markdown", lambda _: Segment(translation))
    expected = translation.replace("<", "&lt;").replace(">", "&gt;")
    assert render(output).split() == f"<p>{expected}</p>".split()


def test_a_cell_stays_one_cell():
    output = translate_text("|a|\n|-|\n|b|", "markdown", table({"b": "x | *y*\nz\\"}))
    assert "<td>x | *y* z\\</td>" in render(output)


def test_emphasis_that_markdown_cannot_spell_becomes_a_tag():
    output = translate_text("a _b_ c", "markdown", lambda s: rewrite(s, str.strip))
    assert output == "a<em>b</em>c"


def test_emphasis_sheds_the_spaces_at_its_edges():
    spaced = lambda s: rewrite(s, lambda text: " B " if text == "b" else text.strip())  # noqa: E731
    assert translate_text("a **b** c", "markdown", spaced) == "a **B** c"


def test_marks_follow_their_words():
    assert translate_text("a *b* or [c](d).", "markdown", reverse) == "A [C](d) OR *B*."


def test_deep_nesting_is_refused():
    with pytest.raises(TooLarge, match="nested"):
        read_text("> " * 500 + "a", "markdown", "de")


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("a\n===", "> b", "<h1>&gt; b</h1>\n"),
        ("# a", "b #", "<h1>b #</h1>\n"),
        ("A.\nB.\nC.", "x  \n\n- y", "<p>x\n- y</p>\n"),
    ],
)
def test_a_translation_does_not_change_its_block(source, translation, expected):
    assert render(translate_text(source, "markdown", lambda _: Segment(translation))) == expected

import textwrap

import pytest

from tests.service.documents.translators import table, texts, translate

PROSE = (
    "We left the village early in the morning and drove along the river until we came to "
    "Dover. Then Dr. Field asked a farmer whether we could leave the truck in his yard until "
    "Monday, and he said that it would be fine."
)


@pytest.mark.parametrize("width", [56, 64, 72, 79, 100])
@pytest.mark.parametrize(("first", "rest"), [("", ""), ("    ", ""), ("- ", "  "), ("> ", "> ")])
def test_a_wrapped_paragraph_is_one_segment_and_is_wrapped_again(width, first, rest):
    source = textwrap.fill(PROSE, width, initial_indent=first, subsequent_indent=rest)
    assert texts("a.txt", source) == [PROSE]
    lines = translate("a.txt", source, table({PROSE: "Wort " * 70 + "Ende."})).splitlines()
    assert len(lines) > len(source.splitlines())
    assert max(map(len, lines)) <= width
    assert lines[0].startswith(f"{first}Wort")
    assert all(line.startswith((f"{rest}Wort", f"{rest}Ende")) for line in lines[1:])


@pytest.mark.parametrize(
    "source",
    [
        "Miss Eileen Dover\n4321 Cliff Top Edge\nDover\nUnited Kingdom",
        "apples\noranges\nbread and butter",
        "- bring a warm jacket for the evening\n- read the safety rules before you go.",
        "The shop opens at nine in the morning on every day of the week.\nIt closes at six.",
        "the first line of a transcript without marks\nthe second line of the same transcript",
        "A title\nThe first sentence under it is a good deal longer than the title is.",
        "Subject: the plans for the long weekend that we spoke about before\nFrom: Ann.",
        "Name          Town of birth and home\nann field     dover by the sea.",
    ],
)
def test_other_lines_stay_apart(source):
    assert len(texts("a.txt", source)) == len(source.splitlines())
    assert translate("a.txt", source) == source.upper()


def test_margins_and_blank_lines_stay():
    assert (
        translate("a.txt", "  a) one  \r\n\r\n\t2. two\r\n--") == "  a) ONE  \r\n\r\n\t2. TWO\r\n--"
    )

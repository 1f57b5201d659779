import asyncio

import pytest

from dragoman.documents import XmlFormat, read_text
from dragoman.options import Options
from dragoman_models.errors import InvalidInput

PARTS = "<doc><par>It had been </par><par>a long day.</par></doc>"


@pytest.mark.parametrize(
    ("text", "format", "segments"),
    [
        ("Press <b>here</b> &amp; wait", {}, ["Press here & wait"]),
        (PARTS, {}, ["It had been", "a long day."]),
        (PARTS, {"non_splitting_tags": {"par"}}, ["It had been a long day."]),
        (PARTS, {"outline_detection": False}, ["It had been a long day."]),
        (
            PARTS,
            {"outline_detection": False, "splitting_tags": {"par"}},
            ["It had been \na long day."],
        ),
        ("One<br/>two", {"splitting_tags": {"br"}}, ["One", "two"]),
        ("<a>Words</a><id><b>Name</b></id>", {"ignore_tags": {"id"}}, ["Words"]),
        ("One\n  two", {}, ["One\ntwo"]),
        ("One\n  two", {"newlines_split": False}, ["One two"]),
        ('<?xml version="1.0"?><n:a xmlns:n="u">Words<!-- No --></n:a>', {}, ["Words"]),
    ],
)
def test_tags_decide_what_is_one_sentence(text, format, segments):
    document = read_text(text, XmlFormat(**format), "de")
    lines = [line.strip() for one in document.segments for line in one.text.splitlines()]
    assert [line for line in lines if line] == [
        line.strip() for one in segments for line in one.splitlines()
    ]
    assert document.write(document.segments) == text


@pytest.mark.parametrize(
    ("text", "translation"),
    [
        ('Go <a to="a &amp; b">home</a> with <x/>.', 'Tb <a to="a &amp; b">ubzr</a> jvgu <x/>.'),
        (
            "<r>\n  <t>A cat</t>\n  <t>My <k>dog</k></t>\n</r>",
            "<r>\n  <t>N png</t>\n  <t>Zl <k>dog</k></t>\n</r>",
        ),
        ("A cat <b>and <s>a dog</s> too</b>", "N png <b>naq <s>n qbt</s> gbb</b>"),
        ("<![CDATA[A cat]]>\n  A dog", "N png\n  N qbt"),
    ],
)
def test_markup_comes_back_as_it_was(translator, text, translation):
    format = XmlFormat(ignore_tags=frozenset({"k"}), splitting_tags=frozenset({"s"}))
    options = Options(source="en", target="de").model_copy(update={"format": format})
    assert asyncio.run(translator.translate_texts([text], options))[0].text == translation


@pytest.mark.parametrize(
    "text", ["<a>Open", "A & B", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "<a>" * 5000]
)
def test_what_is_not_plain_xml_is_refused(text):
    with pytest.raises(InvalidInput):
        read_text(text, XmlFormat(), "de")

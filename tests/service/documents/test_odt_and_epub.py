import zipfile
from io import BytesIO

import pytest

from dragoman.documents import read_document
from tests.service.documents.files import PACKAGES, epub, odt, part, unzipped
from tests.service.documents.translators import texts, translate


def style(name, properties):
    return f'<style:style style:name="{name}"><style:text-properties {properties}/></style:style>'


def span(name, content):
    return f'<text:span text:style-name="{name}">{content}</text:span>'


def test_spans_that_differ_only_in_revision_ids_are_one():
    styles = style("T1", 'ooo:rsid="1"') + style("T2", 'ooo:rsid="2" fo:font-weight="bold"')
    data = odt(f"<text:p>The chil{span('T1', 'dren')} {span('T2', 'play')}</text:p>", styles)
    (segment,) = read_document("a.odt", data, "de").segments
    assert segment.text == "The children play"
    assert [segment.text[mark.start : mark.end] for mark in segment.marks] == ["play"]


def test_odt_keeps_fields_values_and_layout_and_sets_the_language():
    def body(words):
        return (
            f"<text:p><text:s/>{words[0]}<text:tab/>{words[1]} <text:date>May 4</text:date>"
            f"<text:note><text:p>{words[2]}</text:p></text:note></text:p>"
            '<table:table-cell office:value-type="date"><text:p>May</text:p></table:table-cell>'
        )

    english = style("P", 'fo:language="en" fo:country="GB"')
    german = style("P", 'fo:language="de" fo:country="DE"')
    output = translate("a.odt", odt(body("abc"), english))
    assert unzipped(output) == unzipped(odt(body("ABC"), german))


def test_a_book_has_its_chapters_contents_and_title_translated():
    output = translate("a.epub", epub("<p>Once <i>upon</i> a time</p>"))
    assert texts("a.epub", output) == ["THE RIVER", "ONCE UPON A TIME", "FIRST PART"]
    book = part(output, "b/book.opf")
    assert [book.findtext(f".//{{*}}{name}") for name in ("creator", "language")] == [
        "Ann Field",
        "de",
    ]
    for name in ("b/toc.ncx", "b/part one.xhtml"):
        assert part(output, name).xpath("@xml:lang") == ["de"]


@pytest.mark.parametrize("name", ["a.odt", "a.epub"])
def test_the_mimetype_stays_first_and_uncompressed(name):
    first = zipfile.ZipFile(BytesIO(translate(name, PACKAGES[name]))).infolist()[0]
    assert (first.filename, first.compress_type, first.extra) == ("mimetype", 0, b"")

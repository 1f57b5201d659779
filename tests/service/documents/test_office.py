from io import BytesIO

import docx as python_docx
import openpyxl
import pptx
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table

from dragoman.documents import read_document
from dragoman.text.segments import Segment
from tests.service.documents.files import PACKAGES, W, docx, field, part, run, saved, unzipped
from tests.service.documents.translators import reverse, scrambler, table, texts, translate


def marked(data, name="a.docx"):
    (segment,) = read_document(name, data, "de").segments
    return segment.text, [segment.text[mark.start : mark.end] for mark in segment.all_marks()]


def runs(data):
    root = part(data, "word/document.xml")
    return [
        ("".join(r.itertext()), [p.tag.rpartition("}")[2] for p in r.iterfind("{*}rPr/*")])
        for r in root.iter("{*}r")
    ]


def test_runs_that_look_the_same_are_one():
    paragraph = (
        run("The chil", '<w:lang w:val="en-GB"/>')
        + '<w:proofErr w:type="spellStart"/>'
        + run("dren", "<w:noProof/>").replace("<w:r>", '<w:r w:rsidR="00A1">')
        + run(" play", '<w:rFonts w:hint="cs"/>')
    )
    assert marked(docx(paragraph)) == ("The children play", [])


def test_words_outside_every_mark_take_the_dominant_formatting():
    data = docx(run("Note", "<w:b/>") + run(" that the door is red", "<w:i/>"))
    (segment,) = read_document("a.docx", data, "de").segments
    (mark,) = segment.marks
    moved = Segment("Bitte beachte das", (type(mark)(6, 13, mark.payload),))
    output = translate("a.docx", data, lambda _: moved)
    assert runs(output) == [("Bitte ", ["i"]), ("beachte", ["b"]), (" das", ["i"])]


def test_computed_fields_are_kept_and_links_are_translated():
    data = docx(run("see ") + field("HYPERLINK x", "this") + run(" on ") + field("DATE", "May 4"))
    assert marked(data) == ("see this on May 4", ["this", "May 4"])
    words = [text for text, _ in runs(translate("a.docx", data, reverse)) if text]
    assert words == ["SEE ", "DATE", "May 4", " ON ", "HYPERLINK x", "THIS"]


def test_a_field_across_paragraphs_keeps_its_order():
    opening, closing = field("TOC", "|").split(run("|"))
    data = docx(opening + run("One"), run("Two") + closing)
    root = part(translate("a.docx", data, reverse), "word/document.xml")
    roles = [mark.get(f"{{{W}}}fldCharType") for mark in root.iter("{*}fldChar")]
    assert (roles, "".join(root.itertext())) == (["begin", "separate", "end"], "TOCONETWO")


@pytest.mark.parametrize("seed", range(10))
def test_overlapping_ranges_never_end_before_they_start(seed):
    xml = unzipped(translate("a.docx", PACKAGES["a.docx"], scrambler(seed)))["word/document.xml"]
    assert xml.index(b"bookmarkStart") < xml.index(b"bookmarkEnd")
    assert xml.index(b"commentRangeStart") < xml.index(b"commentRangeEnd")


def test_tabs_and_breaks_stay_between_their_words():
    paragraph = "<w:r><w:t>name</w:t><w:tab/><w:t>town</w:t><w:br/><w:t>Land</w:t></w:r>"
    root = part(translate("a.docx", docx(paragraph)), "word/document.xml")
    content = [e.text or e.tag.rpartition("}")[2] for e in root.iterfind(".//{*}r/*")]
    assert content == ["NAME", "tab", "TOWN", "br", "LAND"]


def test_notes_comments_text_boxes_and_insertions_are_translated():
    box = f"<w:r><w:pict><w:txbxContent><w:p>{run('box')}</w:p></w:txbxContent></w:pict></w:r>"
    changes = f"<w:ins>{run('new')}</w:ins><w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    others = {name: f"<w:p>{run(name)}</w:p>" for name in ("footnotes", "comments", "footer1")}
    output = translate("a.docx", docx(run("a ") + box + changes + run(" b"), **others))
    assert "".join(part(output, "word/document.xml").itertext()) == "A BOXNEWold B"
    for name in others:
        assert "".join(part(output, f"word/{name}.xml").itertext()) == name.upper()


def test_a_word_file_opens_and_has_the_target_language():
    document = python_docx.Document()
    document.add_paragraph("The ").add_run("red door").bold = True
    document.add_table(1, 1).cell(0, 0).text = "cell"
    document.sections[0].header.paragraphs[0].text = "head"
    output = translate("a.docx", saved(document))
    result = python_docx.Document(BytesIO(output))
    assert [(r.text, r.bold) for r in result.paragraphs[0].runs] == [
        ("THE ", None),
        ("RED DOOR", True),
    ]
    assert result.tables[0].cell(0, 0).text == "CELL"
    assert result.sections[0].header.paragraphs[0].text == "HEAD"
    language = part(output, "word/styles.xml").find(".//{*}rPrDefault//{*}lang")
    assert language.get(f"{{{W}}}val") == "de-DE"


def test_slides_and_notes_are_translated_but_not_the_prompts_of_layouts():
    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[0])
    slide.shapes.title.text = "One\vTwo"
    slide.notes_slide.notes_text_frame.text = "a note"
    assert not any("Click" in text for text in texts("a.pptx", saved(slides)))
    result = pptx.Presentation(BytesIO(translate("a.pptx", saved(slides)))).slides[0]
    assert result.shapes.title.text == "ONE\vTWO"
    assert result.notes_slide.notes_text_frame.text == "A NOTE"


def sheet_with(*rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def translated_sheet(sheet, *translator):
    output = translate("a.xlsx", saved(sheet.parent), *translator)
    return openpyxl.load_workbook(BytesIO(output), rich_text=True).active


def test_cells_comments_and_headers_are_translated():
    rich = CellRichText("a very ", TextBlock(InlineFont(b=True), "red"), " door")
    sheet = sheet_with(["one\nTwo", 2.5, "=B1*2", rich])
    sheet["A1"].comment = Comment("a remark", "Ann")
    sheet.oddFooter.center.text = "page &P of r&&d"
    result = translated_sheet(sheet)
    assert [cell.value for cell in result[1][:3]] == ["ONE\nTWO", 2.5, "=B1*2"]
    assert str(result["D1"].value) == "A VERY RED DOOR"
    assert (result["D1"].value[1].text, result["D1"].value[1].font.b) == ("RED", True)
    assert result["A1"].comment.text == "A REMARK"
    assert result.oddFooter.center.text == "PAGE &P OF R&&D"


def test_a_translated_cell_never_becomes_a_formula():
    cell = translated_sheet(sheet_with(["sum"]), table({"sum": "=SUM(B1)\x0b"}))["A1"]
    assert (cell.data_type, cell.value) == ("s", "=SUM(B1)")


def test_cells_that_formulas_and_lists_look_for_are_kept():
    formulas = ['=COUNTIF(1:1,"<>Open")', '=COUNTIF(1:1,"*late*")']
    sheet = sheet_with(["open", "too late", "maybe", "other"], formulas)
    sheet.add_data_validation(DataValidation(type="list", formula1='"yes,maybe"', sqref="C1"))
    kept = [cell.value for cell in translated_sheet(sheet)[1]]
    assert kept == ["open", "too late", "maybe", "OTHER"]
    assert "were kept" in read_document("a.xlsx", saved(sheet.parent), "de").warnings[0]


def test_table_columns_stay_distinct_and_match_their_cells():
    sheet = sheet_with(["cost", "price", "count"], [1, 2, "=SUM(Goods[count])"])
    sheet.add_table(Table(displayName="Goods", ref="A1:C2"))
    result = translated_sheet(sheet, table({"cost": "Preis", "price": "preis", "count": "Zahl"}))
    assert [cell.value for cell in result[1]] == ["Preis", "price", "count"]
    assert result.tables["Goods"].column_names == ["Preis", "price", "count"]


def test_words_between_links_are_written_in_a_run():
    links = [f"<w:hyperlink>{content}</w:hyperlink>" for content in (field("PAGE", "1"), run("a"))]
    data = docx("".join(links))
    output = translate("a.docx", data, lambda segment: Segment(segment.text + " b", segment.marks))
    assert runs(output)[-1] == (" b", [])

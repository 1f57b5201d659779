import json
import re
import subprocess
import sys
from collections import Counter

import polib
import pytest
from lxml import etree
from lxml import html as lxml_html
from markdown_it import MarkdownIt

from dragoman.documents import output_name, read_document, read_text
from dragoman.text.segments import Segment
from dragoman_models.errors import InvalidInput
from tests.service.documents.files import PACKAGES, TEXT_FILES, unzipped
from tests.service.documents.translators import (
    HOSTILE,
    identity,
    scrambler,
    texts,
    translate,
    upper,
)

FILES = {name: text.encode() for name, text in TEXT_FILES.items()} | PACKAGES
SAMPLES = [
    "angular-welcome.xlf",
    "film-descriptions.vtt",
    "formatting-sample.docx",
    "markdown-basics.md",
    "merge-template.pot",
    "research-slides.pptx",
    "rich-cells.odt",
    "switchboard-datasheet.xlsx",
    "trustee-handbook.docx",
    "university-letter.html",
]
RUN_MARKUP = {"r", "t", "rPr", "span"}
LANGUAGE = re.compile(
    rb'(<\w+:lang [^>]*>| (xml:|fo:)?(lang|language|country)="[^"]*"|<dc:language>[^<]*)'
)


@pytest.fixture(params=[*FILES, *SAMPLES])
def file(request):
    name = request.param
    if name in FILES:
        return name, FILES[name]
    return name, (request.getfixturevalue("shared") / "documents" / name).read_bytes()


def is_package(data):
    return data.startswith(b"PK")


def xml_structure(data):
    """Runs may be split or joined. What they hold, other than text, may not change."""
    root = etree.fromstring(data)
    for element in root.xpath("//*[local-name() = 'rPr' or local-name() = 's']"):
        element.getparent().remove(element)
    tags = Counter(etree.QName(element).localname for element in root.iter("{*}*"))
    dropped = {"proofErr", "lastRenderedPageBreak", "soft-page-break"}
    return {tag: count for tag, count in tags.items() if tag not in RUN_MARKUP | dropped}


def structure(name, data):
    """What a parser other than ours finds in a file, apart from its words."""
    if is_package(data):
        return {
            path: xml_structure(part) if part and re.search(r"xml$|xhtml|opf|ncx", path) else part
            for path, part in unzipped(data).items()
        }
    text = data.decode()
    match name.rpartition(".")[2]:
        case "html" | "md":
            page = MarkdownIt().render(text) if name.endswith("md") else text
            return Counter((e.tag, e.get("href")) for e in lxml_html.fromstring(page).iter())
        case "xlf":
            return xml_structure(data)
        case "srt" | "vtt":
            cues = [cue for cue in re.split(r"(?:\r?\n){2,}", text) if cue]
            return len(cues), re.findall(".*-->.*", text), Counter(re.findall("<[^<>]*>", text))
        case "po" | "pot":
            return [(entry.msgid, entry.msgstr.count("<b>")) for entry in polib.pofile(text)]
        case "json":
            return [(key, type(value)) for key, value in json.loads(text).items()]
    return re.findall(r"\n\n+", text.strip())


def test_identity_changes_nothing_but_the_language(file):
    name, data = file
    output = translate(name, data, identity, "en")
    if name.endswith((".po", ".pot")):
        new = polib.pofile(output.decode()).fuzzy_entries()
        assert new
        assert all((e.msgstr or e.msgstr_plural[0]) == e.msgid for e in new)
    elif name.endswith(".xlf"):
        units = list(etree.fromstring(output).iter("{*}trans-unit"))
        pairs = [
            [list(u.find(f"{{*}}{t}").itertext()) for t in ("source", "target")] for u in units
        ]
        assert pairs
        assert all(source == target for source, target in pairs)
    else:
        before, after = (unzipped(d) if is_package(d) else {"": d} for d in (data, output))
        assert list(before) == list(after)
        for path in before:
            assert LANGUAGE.sub(b"", after[path]) == LANGUAGE.sub(b"", before[path])


def test_every_segment_is_written(file):
    name, data = file
    document = read_document(name, data, "de")
    translations = [upper(segment) for segment in document.segments]
    output = document.write(translations)
    assert translations != list(document.segments)
    assert document.write(translations) == output
    expected = Counter(re.findall(r"\w+", " ".join(segment.text for segment in translations)))
    if name.endswith((".po", ".pot", ".xlf")):
        assert all(word in output.decode() for word in expected)
        assert texts(name, output) == []
    else:
        assert Counter(re.findall(r"\w+", " ".join(texts(name, output)))) == expected


@pytest.mark.parametrize("seed", range(3))
def test_reordered_marks_keep_the_structure(file, seed):
    name, data = file
    expected = structure(name, translate(name, data, identity))
    assert structure(name, translate(name, data, scrambler(seed))) == expected


@pytest.mark.parametrize("name", [name for name in FILES if name != "a.txt"])
def test_model_output_is_only_ever_text(name):
    expected = structure(name, translate(name, FILES[name], identity))
    for seed in range(40):
        output = translate(name, FILES[name], scrambler(seed, HOSTILE))
        assert structure(name, output) == expected, output


@pytest.mark.parametrize("name", TEXT_FILES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends_give_the_same_translation(name, encoding, newline):
    data = TEXT_FILES[name].replace("\n", newline).encode(encoding)
    expected = translate(name, TEXT_FILES[name]).replace("\n", newline)
    assert translate(name.upper(), data).decode("utf-8-sig") == expected


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_short_is_read_or_refused_with_its_name(name):
    for length in range(0, len(FILES[name]), 7):
        try:
            translate(name, FILES[name][:length])
        except InvalidInput as error:
            assert str(error).startswith(f"{name}: ")


@pytest.mark.parametrize(
    ("name", "remedy"), [("a.doc", ".docx"), ("a.zip", ".epub"), ("a", ".txt")]
)
def test_an_unsupported_type_is_refused_with_a_remedy(name, remedy):
    with pytest.raises(InvalidInput, match=f"not supported.*{remedy}"):
        read_document(name, b"text", "de")


def test_a_template_becomes_a_catalogue():
    assert [output_name(name) for name in ("a/b.pot", "B.POT", "c.md")] == [
        "a/b.po",
        "B.PO",
        "c.md",
    ]


def test_plain_text_in_a_request_is_one_segment():
    document = read_text("One line\r\nand another. ", "text", "de")
    assert list(document.segments) == [Segment("One line\r\nand another. ")]
    assert document.write([Segment("Eins")]) == "Eins"


def test_a_format_loads_its_libraries_only_when_used():
    code = (
        "import sys; from dragoman.documents import read_text; read_text('<b>a</b>', 'html', 'de');"
        "sys.exit(bool({'markdown_it', 'babel', 'zipfile', 'pyexpat'} & set(sys.modules) - START))"
    )
    prelude = "import sys, dragoman; START = set(sys.modules);"
    assert subprocess.run([sys.executable, "-c", prelude + code], check=False).returncode == 0

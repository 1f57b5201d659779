import struct
import tracemalloc
import zipfile

import pytest

from dragoman.documents import read_document
from dragoman.documents.archive import Archive
from dragoman.documents.limits import MAX_ARCHIVE_ENTRIES, MAX_FILE_BYTES, MAX_TEXT_BYTES, MIB
from dragoman_models.errors import InvalidInput, TooLarge
from tests.service.documents.files import PACKAGES, docx, epub, odt, run, xliff, zipped
from tests.service.documents.translators import translate

COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
FLAGS, SIZE = 8, 24


def with_header(data, offset, layout, value):
    """Changes a field in the directory record of the last entry."""
    changed = bytearray(data)
    struct.pack_into(layout, changed, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(changed)


def encryption(path):
    return {"META-INF/encryption.xml": f'<encryption><CipherReference URI="{path}"/></encryption>'}


def test_uploads_leave_out_folders_and_litter():
    names = ["a/", "a/b.txt", "c\\d.md", "__MACOSX/a/._b.txt", "a/.DS_Store", "a/~$e.docx"]
    archive = Archive(zipped({name: "" if name == "a/" else name for name in names}))
    assert archive.uploads() == ["a/b.txt", "c/d.md"]
    assert archive.read("c/d.md") == b"c\\d.md"


@pytest.mark.parametrize("path", ["../a.txt", "/a.txt", "a/../../b", "..\\a.txt", "C:\\a", "C:a"])
def test_a_path_out_of_the_archive_is_refused(path):
    with pytest.raises(InvalidInput, match="leads out"):
        Archive(zipped({path: "a"}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (with_header(zipped({"a": "b"}), 38, "<I", 0o120777 << 16), "is a link"),
        (with_header(zipped({"a": "b"}), FLAGS, "<H", 1), "encrypted"),
        (with_header(zipped({"a": "b"}), SIZE, "<I", 2000 * MIB), "limit of 1024 MiB"),
        (zipped({"a/b": "", "a\\b": ""}), "same name"),
        (zipped({"a": "b"}, zipfile.ZIP_BZIP2), "compression"),
        (b"PK not a zip", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsafe_archive_is_refused_before_it_is_expanded(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        Archive(data)


def test_too_many_entries_are_refused():
    with pytest.raises(TooLarge, match="more than 10,000 files"):
        Archive(zipped(dict.fromkeys(map(str, range(MAX_ARCHIVE_ENTRIES + 1)), ""), 0))


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_an_entry_that_lies_about_its_size_is_not_expanded():
    archive = Archive(with_header(zipped({"a": bytes(20 * MIB)}), SIZE, "<I", 10))

    def read():
        with pytest.raises(InvalidInput, match="damaged"):
            archive.read("a")

    assert peak_memory(read) < MIB


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.xlsx", COMPOUND_FILE, "Office 2003"),
        ("a.odt", odt("", **{"META-INF/manifest.xml": "<a><encryption-data/></a>"}), "encrypted"),
        ("a.epub", epub("", **encryption("b/part%20one.xhtml")), "DRM"),
        ("a.xlsx", PACKAGES["a.docx"], "not of the type"),
        ("a.odt", PACKAGES["a.docx"], "content.xml is missing"),
        ("a.docx", docx("<w:r>"), "word/document.xml: The XML is damaged"),
        ("a.docx", with_header(zipped({"word/a.png": "a"}), 16, "<I", 0), "damaged"),
        ("a.docx", with_header(docx(""), SIZE, "<I", MAX_TEXT_BYTES + 1), "limit of 100 MiB"),
        ("a.txt", PACKAGES["a.docx"], "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(name, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_document(name, data, "de")


def test_a_book_with_obfuscated_fonts_is_not_taken_for_encrypted():
    assert read_document("a.epub", epub("", **encryption("b/font.otf")), "de").segments


@pytest.mark.parametrize(("name", "size"), [("a.docx", MAX_FILE_BYTES), ("a.txt", MAX_TEXT_BYTES)])
def test_a_large_file_is_refused(name, size):
    with pytest.raises(TooLarge, match=f"limit of {size // MIB} MiB"):
        read_document(name, bytes(size + 1), "de")


@pytest.mark.parametrize(
    "doctype",
    ['[<!ENTITY e SYSTEM "{}">]', '[<!ENTITY d "dd"><!ENTITY e "&d;&d;">]', 'SYSTEM "{}"'],
)
def test_entities_reach_nothing(doctype, tmp_path):
    definitions = tmp_path / "own.dtd"
    definitions.write_text('<!ENTITY e "from outside">')
    source = f"<!DOCTYPE xliff {doctype.format(definitions.as_uri())}>"
    source += xliff("<trans-unit><source>&e;</source></trans-unit>")
    with pytest.raises(InvalidInput, match="DTDs are not read"):
        read_document("a.xlf", source.encode(), "de")


def test_memory_grows_with_the_document_and_no_faster():
    def peak(paragraphs):
        data = docx(*[run("Open the ") + run("red", "<w:b/>") + run(" door.")] * paragraphs)
        return peak_memory(lambda: translate("a.docx", data))

    peak(1)
    assert peak(400) < 12 * peak(40)

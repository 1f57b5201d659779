"""Lines as a file of each format, a line to a paragraph, and the lines of its translation."""

import json
import re
from collections.abc import Callable
from html import escape, unescape
from io import BytesIO
from typing import NamedTuple

import docx
import openpyxl
import polib
import pptx
from markdown_it import MarkdownIt

from tests.service.documents.files import epub, odt, saved, unzipped, xliff

_LINES_PER_SLIDE = 10


class Format(NamedTuple):
    write: Callable[[list[str]], str | bytes]
    read: Callable[[bytes], list[str]]

    def data(self, lines):
        written = self.write(lines)
        return written.encode() if isinstance(written, str) else written


def untagged(markup):
    return " ".join(unescape(re.sub("<[^>]*>", "", markup)).split())


def _tagged(tag, lines):
    return "".join(f"<{tag}>{escape(line, quote=False)}</{tag}>\n" for line in lines)


def _within(tag, data):
    found = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", data.decode(), re.DOTALL)
    return list(map(untagged, found))


def markdown(lines):
    """Escaped, so that no line is a list or a heading."""
    plain = (re.sub(r"[\\`*_\[\]<&]|^[-+#>]|(?<=\d)[.)](?= )", r"\\\g<0>", line) for line in lines)
    return "\n\n".join(plain)


def from_markdown(text):
    return _within("p", MarkdownIt().render(text).encode())


def _cues(separator, lines):
    """With pauses between them, so that no sentence runs on into the next."""

    def clock(seconds):
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{separator}000"

    return "".join(
        f"{index + 1}\n{clock(20 * index)} --> {clock(20 * index + 8)}\n{line}\n\n"
        for index, line in enumerate(lines)
    )


def _from_cues(data):
    return list(map(untagged, re.findall(r"--> [^\n]*\n(.*?)\n\n", data.decode(), re.DOTALL)))


def _docx(lines):
    document = docx.Document()
    last = document.add_paragraph(lines[-1])
    for line in lines[:-1]:  # Appending would search the whole body each time.
        last.insert_paragraph_before(line)
    return saved(document)


def _pptx(lines):
    deck = pptx.Presentation()
    for start in range(0, len(lines), _LINES_PER_SLIDE):
        box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 10**6, 10**6)
        box.text = "\n".join(lines[start : start + _LINES_PER_SLIDE])
    return saved(deck)


def _from_pptx(data):
    slides = pptx.Presentation(BytesIO(data)).slides
    return [line for slide in slides for line in slide.shapes[0].text.split("\n")]


def _xlsx(lines):
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append([line])
    return saved(book)


def _po(lines):
    entries = (polib.POEntry(msgctxt=str(index), msgid=line) for index, line in enumerate(lines))
    return "\n".join(map(str, entries))


def _xliff(lines):
    units = (
        f'<trans-unit id="{n}">{_tagged("source", [x])}</trans-unit>' for n, x in enumerate(lines)
    )
    return xliff("".join(units))


FORMATS = {
    "txt": Format("\n\n".join, lambda data: data.decode().split("\n\n")),
    "html": Format(lambda lines: _tagged("p", lines), lambda data: _within("p", data)),
    "md": Format(markdown, lambda data: from_markdown(data.decode())),
    "docx": Format(_docx, lambda data: _within("w:p", unzipped(data)["word/document.xml"])),
    "pptx": Format(_pptx, _from_pptx),
    "xlsx": Format(
        _xlsx, lambda data: [row[0] for row in openpyxl.load_workbook(BytesIO(data)).active.values]
    ),
    "odt": Format(
        lambda lines: odt(_tagged("text:p", lines)),
        lambda data: _within("text:p", unzipped(data)["content.xml"]),
    ),
    "epub": Format(
        lambda lines: epub(_tagged("p", lines)),
        lambda data: _within("p", unzipped(data)["b/part one.xhtml"]),
    ),
    "srt": Format(lambda lines: _cues(",", lines), _from_cues),
    "vtt": Format(lambda lines: "WEBVTT\n\n" + _cues(".", map(escape, lines)), _from_cues),
    "po": Format(_po, lambda data: [entry.msgstr for entry in polib.pofile(data.decode())]),
    "xlf": Format(_xliff, lambda data: _within("target", data)),
    "json": Format(json.dumps, json.loads),
}

"""Writes translations into the source text, so that everything else stays as it was."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from dragoman.documents.limits import MAX_TEXT_BYTES, check_size, nesting_limited
from dragoman.text.segments import Segment
from dragoman_models import text_files

_MAX_WARNINGS = 50
_DECLARED_ENCODING = re.compile(rb"""(?:charset|<\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)""", re.I)
_LETTER = re.compile(r"[^\W\d_]")
_LINE_END = re.compile(r"\r\n?|\n")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Span(NamedTuple):
    start: int
    end: int


Source: TypeAlias = "Span | str | tuple[Source, ...]"
"""Markup to be written: a stretch of the source, a literal, or several of them in a row."""

Render: TypeAlias = Callable[["Draft"], "str | None"]
"""What replaces a span, or None to leave it."""


class Splice:
    """A source text, its segments, and the edits that put their translations in place.

    Edits are never empty and may nest: when a paragraph's edit copies the markup of an image or a
    footnote, the edits within that markup come along.
    """

    def __init__(self, source: str, whole: "Splice | None" = None) -> None:
        """The parts of a `whole` share its segments, and are written with all its translations."""
        self.source = source
        self.segments: list[Segment] = whole.segments if whole else []
        self.warnings: list[str] = whole.warnings if whole else []
        self._edits: list[tuple[Span, Render]] = []
        self._insertions: dict[int, str] = {}
        line_end = _LINE_END.search(source)
        self.newline = line_end[0] if line_end else "\n"

    def __getitem__(self, span: Span) -> str:
        return self.source[span.start : span.end]

    def add(self, segment: Segment) -> Callable[["Draft"], Segment]:
        """Asks for a translation, and returns the way to look it up."""
        if not has_words(segment):
            return lambda _: segment
        index = len(self.segments)
        self.segments.append(segment)
        return lambda draft: draft.translations[index]

    def edit(self, span: Span, render: Render) -> None:
        self._edits.append((span, render))

    def replace(self, span: Span, text: str) -> None:
        self.edit(span, lambda _: text)

    def insert(self, position: int, text: str) -> None:
        """Edits cannot be empty, so this one takes in the character before `position`."""
        self._insertions[position] = self._insertions.get(position, "") + text
        if position:
            self.edit(
                Span(position - 1, position),
                lambda _: self.source[position - 1] + self._insertions[position],
            )

    def translate(
        self, span: Span, segment: Segment, render: Callable[[Segment, "Draft"], str]
    ) -> None:
        """Replaces `span` by the rendered translation, unless that says the same."""
        look_up = self.add(segment)

        def render_if_changed(draft: Draft) -> str | None:
            translation = look_up(draft)
            return None if translation == segment else render(translation, draft)

        self.edit(span, render_if_changed)

    def translate_text(self, span: Span, text: str, render: Callable[[str], str]) -> None:
        self.translate(span, Segment(text), lambda translation, _: render(translation.text))

    def warn(self, message: str) -> None:
        if message not in self.warnings and len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(message)

    def write(self, translations: Sequence[Segment]) -> str:
        if len(translations) != len(self.segments):
            raise ValueError(f"{len(translations)} translations of {len(self.segments)} segments")
        edits = sorted(self._edits, key=lambda edit: (edit[0].start, -edit[0].end))
        draft = Draft(self.source, edits, translations)
        with nesting_limited():
            return self._insertions.get(0, "") + draft.copy(Span(0, len(self.source)))


@dataclass(frozen=True, slots=True)
class Draft:
    """One writing of a splice."""

    source: str
    edits: Sequence[tuple[Span, Render]]
    translations: Sequence[Segment]

    def copy(self, markup: Source) -> str:
        if isinstance(markup, str):
            return markup
        if not isinstance(markup, Span):
            return "".join([self.copy(part) for part in markup])
        parts = []
        position = markup.start
        index = self._first_edit_from(position)
        while index < len(self.edits) and self.edits[index][0].start < markup.end:
            span, render = self.edits[index]
            text = render(self) if span.end <= markup.end else None
            if text is None:
                index += 1
            else:
                parts += [self.source[position : span.start], text]
                position = span.end
                index = self._first_edit_from(position)
        return "".join(parts) + self.source[position : markup.end]

    def _first_edit_from(self, position: int) -> int:
        return bisect_left(self.edits, position, key=lambda edit: edit[0].start)


class TextFile:
    """A splice of a file's text. It is written as UTF-8, with a byte order mark if it had one."""

    def __init__(
        self, data: bytes, fill: Callable[[Splice], object], declares_encoding: bool = False
    ) -> None:
        check_size(len(data), MAX_TEXT_BYTES, "The text")
        self.encoding = "utf-8-sig" if data.startswith(_BYTE_ORDER_MARKS) else "utf-8"
        declared = _declared_legacy_text(data) if declares_encoding else None
        self._splice = Splice(declared or text_files.decode(data, "The file"))
        fill(self._splice)
        self.segments = self._splice.segments
        self.warnings = self._splice.warnings

    def write(self, translations: Sequence[Segment]) -> bytes:
        return self._splice.write(translations).encode(self.encoding, errors="replace")


def _declared_legacy_text(data: bytes) -> str | None:
    """HTML, XML and PO name their encoding, and ISO 8859-2 or KOI8-R could not be guessed."""
    declaration = _DECLARED_ENCODING.search(data, 0, 8192)
    if not declaration or declaration[1].lower().startswith(b"utf"):
        return None
    # A file that was saved again as Unicode often keeps its old declaration.
    if text_files.encoding_of(data, "The file").startswith("utf"):
        return None
    try:
        codec = codecs.lookup(declaration[1].decode()).name
        return data.decode("cp1252" if codec == "iso8859-1" else codec)
    except (LookupError, UnicodeError):
        return None


def has_words(segment: Segment) -> bool:
    """Whether there is a letter outside the verbatim marks."""
    position = 0
    for mark in segment.all_marks():
        if mark.verbatim:
            if _LETTER.search(segment.text, position, mark.start):
                return True
            position = mark.end
    return bool(_LETTER.search(segment.text, position))

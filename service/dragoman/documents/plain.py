"""Plain text files. Hard-wrapped paragraphs are translated whole and wrapped again."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from dragoman.documents.lines import (
    SHORTEST_WRAPPED_LINE,
    ends_sentence,
    line_spans,
    runs_on,
    unwrap,
    wrap,
)
from dragoman.documents.splice import Span, Splice, TextFile

_MARGIN = re.compile(r"(?P<quote>[\s>]*)(?P<bullet>(?:[-*+•–]|\(?(?:\d{1,3}|[a-z])[.)])\s+)?")
_COLUMNS = re.compile(r"\t| {3}|\||-->")
_FIELD = re.compile(r"[A-Z][\w-]*(?: \w+)?: ")
_USUAL_WIDTHS = range(55, 133)
_RAGGEDNESS = 4


class _Line(NamedTuple):
    span: Span
    margin: str
    is_item: bool
    text: str

    @property
    def width(self) -> int:
        return len(self.margin) + len(self.text)


def read(data: bytes, target: str) -> TextFile:
    return TextFile(data, _fill)


def _fill(splice: Splice) -> None:
    lines = (_line(splice, span) for span in line_spans(splice.source))
    for has_words, block in groupby(lines, lambda line: any(map(str.isalnum, line.text))):
        if has_words:
            for paragraph in _paragraphs(list(block)):
                _add(splice, paragraph)


def _line(splice: Splice, span: Span) -> _Line:
    margin = _MARGIN.match(splice[span])
    assert margin is not None
    text = splice[span][margin.end() :].rstrip()
    start = span.start + margin.end()
    return _Line(Span(start, start + len(text)), margin[0], bool(margin["bullet"]), text)


def _paragraphs(block: Sequence[_Line]) -> Iterator[list[_Line]]:
    width = max(line.width for line in block)
    candidates = [[block[0]]]
    for line, following in pairwise(block):
        if _may_be_wrapped(line, following, width):
            candidates[-1].append(following)
        else:
            candidates.append([following])
    for lines in candidates:
        yield from [lines] if _is_prose(lines) else ([line] for line in lines)


def _may_be_wrapped(line: _Line, following: _Line, width: int) -> bool:
    if (
        following.is_item
        or line.margin.count(">") != following.margin.count(">")
        or _COLUMNS.search(f"{line.text} {following.text}")
        or (_FIELD.match(line.text) and _FIELD.match(following.text))
    ):
        return False
    if runs_on(line.text, following.text):
        return line.width >= SHORTEST_WRAPPED_LINE
    next_word = following.text.split(maxsplit=1)[0]
    return width in _USUAL_WIDTHS and line.width + len(next_word) + _RAGGEDNESS >= width


def _is_prose(lines: Sequence[_Line]) -> bool:
    """A sentence crosses a line end, and the whole starts or ends as sentences do."""
    if ends_sentence(lines[-1].text):
        return not all(ends_sentence(line.text) for line in lines)
    return lines[0].text[0].isupper() and any(runs_on(a.text, b.text) for a, b in pairwise(lines))


def _add(splice: Splice, lines: Sequence[_Line]) -> None:
    first, last = lines[0], lines[-1]
    width = max(line.width for line in lines)

    def wrapped(text: str) -> str:
        words = re.split(r"[ \r\n]+", text)
        new_lines = wrap(words, width, len(first.margin), len(last.margin))
        return (splice.newline + last.margin).join(new_lines)

    text = unwrap(line.text for line in lines)
    splice.translate_text(
        Span(first.span.start, last.span.end), text, wrapped if lines[1:] else str
    )

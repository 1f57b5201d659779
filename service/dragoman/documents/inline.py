"""Turns the inline content of a paragraph into a segment, and its translation into markup."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from dragoman.documents.line_breaks import LineBreaks
from dragoman.documents.lines import runs_on
from dragoman.documents.splice import Draft, Source, Span, Splice
from dragoman.text.segments import OBJECT, Mark, Segment

_MAX_NESTED_RANGES = 20
_SPACES = " \t\r\n\f"
_SPACE_RUN = re.compile(f"[{_SPACES}]+")


class Kind(Enum):
    TEXT = auto()
    SPACE = auto()
    """White space that only separates words."""
    LINE_BREAK = auto()
    """Ends the sentence, unless that plainly runs on."""
    STOP = auto()
    """Always ends the sentence: a tab, a page break."""
    GROUP = auto()
    """Markup around its `children`."""
    START = auto()
    END = auto()
    """With the sibling START of the same `key`, this makes a group."""
    POINT = auto()
    """Markup that is no part of the sentence. Between words, it stands as its `text`."""
    VERBATIM = auto()
    """Markup that is part of the sentence, where it stands as its `text`."""


@dataclass(frozen=True, slots=True)
class Style:
    """The formatting of a run. Styles with the same key look the same."""

    key: Hashable = None
    open: Source = field(default="", compare=False)
    close: Source = field(default="", compare=False)


PLAIN = Style()


@dataclass(slots=True)
class Inline:
    kind: Kind
    source: Source = ""
    text: str = ""
    style: Style = PLAIN
    key: Hashable = None
    children: Sequence["Inline"] = ()
    close: Source = ""

    @property
    def whole(self) -> Source:
        if self.kind is Kind.GROUP:
            return (self.source, *(child.whole for child in self.children), self.close)
        return self.source


class Markup(NamedTuple):
    """The payload of a mark. Under a verbatim mark, `open` is all that is written."""

    open: Source = ""
    close: Source = ""
    style: Style = PLAIN
    """Of the text directly within the mark."""


@dataclass(frozen=True, slots=True)
class Text:
    """Words from a translation, yet to be escaped."""

    words: str


_UNPAIRED = Markup(Span(-1, -1))
"""Stands for half of a range. Halves are written in source order, so none ends before it starts."""

_OUTSIDE_THE_SENTENCE = {Kind.SPACE, Kind.LINE_BREAK, Kind.STOP, Kind.POINT, Kind.START, Kind.END}


class Passage:
    """The segment of a paragraph, and what it takes to write the paragraph again.

    The dominant style is the base, and only deviations from it are marks, so that words outside
    every mark have a style too.
    """

    def __init__(self, content: Sequence[Inline]) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._breaks = LineBreaks()
        self._unpaired: list[Source] = []
        self._before, content, self._after = trimmed(content)
        self._style = _dominant_style(content, PLAIN)
        marks = self._add_all(content, self._style)
        self._breaks.end_line(self._length, "")
        self.segment = Segment("".join(self._parts), marks)

    def render(self, translation: Segment, draft: Draft, escape: Callable[[str], str]) -> str:
        return "".join(
            escape(piece.words) if isinstance(piece, Text) else draft.copy(piece)
            for piece in self.pieces(translation)
        )

    def pieces(self, translation: Segment) -> Iterator["Source | Text"]:
        broken_text, sources = self._breaks.place(translation)
        breaks, unpaired = iter(sources), iter(self._unpaired)

        def text(start: int, end: int, style: Style) -> Iterator["Source | Text"]:
            for number, line in enumerate(broken_text[start:end].replace(OBJECT, "").split("\n")):
                if number:
                    yield next(breaks)
                if line:
                    yield from (style.open, Text(line), style.close)

        def within(parent: Mark) -> Iterator["Source | Text"]:
            markup: Markup = parent.payload
            yield next(unpaired) if markup == _UNPAIRED else markup.open
            if not parent.verbatim:
                position = parent.start
                for mark in parent.children:
                    yield from text(position, mark.start, markup.style)
                    yield from within(mark)
                    position = mark.end
                yield from text(position, parent.end, markup.style)
            yield markup.close

        root = Markup(self._before, "", self._style)
        yield from within(Mark(0, len(broken_text), root, children=translation.marks))
        yield (*breaks, self._after)

    def _add_all(self, content: Sequence[Inline], base: Style) -> tuple[Mark, ...]:
        marks: list[Mark] = []
        styles = _styles(content, base)
        for style, indices in groupby(range(len(content)), styles.__getitem__):
            start = self._length
            added = [mark for index in indices if (mark := self._add(content, index, style))]
            if style == base:
                marks += added
            else:
                marks.append(Mark(start, self._length, Markup(style=style), children=tuple(added)))
        return tuple(marks)

    def _add(self, content: Sequence[Inline], index: int, style: Style) -> Mark | None:
        item, start = content[index], self._length
        match item.kind:
            case Kind.TEXT:
                self._append(item.text)
            case Kind.SPACE if self._parts[-1:] == ["\n"]:
                self._breaks.indent(item.source)
            case Kind.SPACE:
                self._append_space()
            case Kind.LINE_BREAK if self._sentence_runs_on(content, index):
                self._append_space()
                self._breaks.wrap_line(self._length, item.source)
            case Kind.LINE_BREAK | Kind.STOP:
                self._breaks.end_line(self._length, item.source)
                self._append("\n")
            case Kind.GROUP:
                children = _paired(item.children)
                style = _dominant_style(children, style)
                marks = self._add_all(children, style)
                markup = Markup(item.source, item.close, style)
                return Mark(start, self._length, markup, children=marks)
            case Kind.START | Kind.END:
                self._unpaired.append(item.source)
                return Mark(start, start, _UNPAIRED)
            case Kind.POINT | Kind.VERBATIM:
                text = " ".join(item.text.split())
                self._append(text or (OBJECT if item.kind is Kind.VERBATIM else ""))
                return Mark(start, self._length, Markup(item.source), self._length > start)
        return None

    def _append(self, text: str) -> None:
        if text:
            self._parts.append(text)
            self._length += len(text)

    def _append_space(self) -> None:
        if self._parts and self._parts[-1][-1] not in " \n":
            self._append(" ")

    def _sentence_runs_on(self, content: Sequence[Inline], index: int) -> bool:
        before = "".join(self._parts[-8:]).rpartition("\n")[2]
        after = "".join(
            "\n" if item.kind in (Kind.LINE_BREAK, Kind.STOP) else item.text or " "
            for item in content[index + 1 : index + 5]
        )
        return len(before.split()) > 2 and runs_on(before, after.partition("\n")[0])


def translate_inline(
    splice: Splice, span: Span, content: Sequence[Inline], escape: Callable[[str], str]
) -> None:
    """Has the paragraph at `span` translated."""
    if any(item.kind not in _OUTSIDE_THE_SENTENCE for item in content):
        passage = Passage(content)
        splice.translate(
            span, passage.segment, lambda new, draft: passage.render(new, draft, escape)
        )


def collapsed(text: str, style: Style = PLAIN) -> list[Inline]:
    """Text in which white space only separates words. That at its edges can be written again."""
    words = text.strip(_SPACES)
    if not words:
        return [Inline(Kind.SPACE, text)] if text else []
    before, _, after = text.partition(words)
    middle = Inline(Kind.TEXT, text=_SPACE_RUN.sub(" ", words), style=style)
    return [*collapsed(before), middle, *collapsed(after)]


def _paired(content: Sequence[Inline]) -> Sequence[Inline]:
    """Makes a group of each START and END that nest properly with the others."""
    result: list[Inline] = []
    starts: list[int] = []
    depths: list[int] = []  # Of the groups made so far, beside `result`.
    for item in content:
        depth = 0
        if item.kind is Kind.START:
            starts.append(len(result))
        elif item.kind is Kind.END:
            start = next(
                (i for i in starts[: -_MAX_NESTED_RANGES - 1 : -1] if result[i].key == item.key),
                None,
            )
            while start is not None and starts and starts[-1] >= start:
                starts.pop()
            if start is not None and (depth := max(depths[start:]) + 1) > _MAX_NESTED_RANGES:
                starts.clear()
            elif start is not None:
                children = result[start + 1 :]
                kind = Kind.GROUP if children else Kind.POINT
                source = result[start].source if children else (result[start].source, item.source)
                item = Inline(kind, source, children=children, close=item.source)
                del result[start:], depths[start:]
        result.append(item)
        depths.append(depth)
    return result


def trimmed(content: Sequence[Inline]) -> tuple[Source, Sequence[Inline], Source]:
    """Sets aside what comes before, after or around all of the words, and needs no placing."""
    content = _paired(content)
    inner = [i for i, item in enumerate(content) if item.kind not in _OUTSIDE_THE_SENTENCE]
    first, last = (inner[0], inner[-1] + 1) if inner else (0, 0)
    before = tuple(item.source for item in content[:first])
    after = tuple(item.source for item in content[last:])
    if len(inner) == 1 and (group := content[first]).kind is Kind.GROUP:
        opening, children, closing = trimmed(group.children)
        return (before, group.source, opening), children, (closing, group.close, after)
    return before, content[first:last], after


def _dominant_style(content: Sequence[Inline], default: Style) -> Style:
    lengths: Counter[Style] = Counter()
    for item in content:
        if item.kind is Kind.TEXT:
            lengths[item.style] += len(item.text.strip())
    if lengths:
        return max(lengths, key=lengths.__getitem__)
    within = (_dominant_style(item.children, PLAIN) for item in content if default is PLAIN)
    return next((style for style in within if style is not PLAIN), default)


def _styles(content: Sequence[Inline], base: Style) -> list[Style]:
    """The style of each item. Points and single spaces do not interrupt a stretch of one style."""
    styles = [base] * len(content)
    previous = None
    for index, item in enumerate(content):
        if item.kind is Kind.TEXT and item.text != " ":
            continues = previous is not None and styles[previous] == item.style
            first = previous + 1 if previous is not None and continues else index
            styles[first : index + 1] = [item.style] * (index + 1 - first)
            previous = index
        elif item.kind in (Kind.GROUP, Kind.LINE_BREAK, Kind.STOP):
            previous = None
    return styles

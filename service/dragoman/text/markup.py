"""Markup that people type into plain strings: emphasis, links, tags, ICU choices and the like.

It is lifted out of the text into marks, so that the sentence around it is translated whole.
"""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from dragoman.text.segments import OBJECT, Mark, Segment
from dragoman.text.spans import ADDRESS, CODE

_MAX_DEPTH = 8
_CODE_TAGS = ("code", "kbd", "samp", "tt", "var")
_BALANCED = r"(?: [^{}]++ | \{ (?: [^{}]++ | \{ (?: [^{}]++ | \{ [^{}]*+ \} )*+ \} )*+ \} )*+"
_MARKUP = regex.compile(
    rf"""
    (?: {CODE} | {ADDRESS} ) (*SKIP)(*FAIL)
  | \{{ \s*\w+\s*,\s* (?P<choice>plural|selectordinal|select) \s*, (?:\s*offset:\d+)?
        (?: \s* =?\w+ \s* \{{ (?P<branch>{_BALANCED}) \}} )++ \s* \}}
  | \$?\{{ [^{{}}\n]*+ \}} (*SKIP)(*FAIL)
  | (?<![\w*]) (?P<pair>\*{{1,3}}|~~) (?=[^\s*]) (?P<inner>.{{1,500}}?) (?<=[^\s*])
        (?P=pair) (?![\w*])
  | (?<!\w) _ (?P<inner>[^\s_][^_\n]*+) (?<=\S) _ (?!\w)
  | !?\[ (?P<inner>[^\[\]\n]++) \] \( (?:[^()\n]++|\([^()\n]*+\))++ \)
  | (?<![>\w]) <(?P<tag>\w++) (?:[\s=][^<>\n]*+)?> (?P<inner>.{{1,500}}?) </(?P=tag)> (?![<\w])
  | (?<![\]\w]) \[(?P<tag>\w++) (?:[\s=][^\[\]\n]*+)?\] (?P<inner>.{{1,500}}?) \[/(?P=tag)\]
        (?![\[\w])
  | (?<![\w?=]) (?P<key> (?: &\p{{L}} | \p{{Lu}}\p{{Ll}}*+& ) \p{{Ll}}++ )
        (?<= \A [^&]{{0,60}} & \p{{L}}++ ) (?= (?![;=\w]) [^&]{{0,60}} \Z )
  | (?<![\w$%@#/\\.-]) (?P<shout> \p{{Lu}}++ (?:[ ,'’]{{1,2}}\p{{Lu}}++\b){{2,}}+ ) (*SKIP)
        (?: (?<=\p{{Ll}}.{{1,200}}) | (?=.{{0,200}}\p{{Ll}}) )
  | (?P<count>\#)
    """,
    regex.VERBOSE | regex.V1,
)
_HINT = regex.compile(r"[*_~\[<{&]|\p{Lu}{2}[ ,]+\p{Lu}{2}")


class _Delimiters(NamedTuple):
    opening: str
    closing: str
    in_capitals: bool = False


class _Choice(NamedTuple):
    """ICU syntax, with the index of a segment in place of each branch."""

    parts: list[str | int]


def lift(segment: Segment) -> list[Segment]:
    """The segment, then its ICU branches. One whose format has given it marks is left alone."""
    if segment.marks or not _HINT.search(segment.text):
        return [segment]
    segments: list[Segment] = []
    _add(segment.text, segments, counts=False, depth=0)
    return segments


def lower(original: Segment, translations: Sequence[Segment]) -> Segment:
    """Undoes `lift`, given the translations of the segments that it made."""
    if original.marks or not translations[0].marks:
        return translations[0]

    def write(text: str, marks: Sequence[Mark], start: int, end: int) -> str:
        parts = []
        for mark in marks:
            parts.append(text[start : mark.start])
            if isinstance(mark.payload, _Choice):
                parts += (p if isinstance(p, str) else whole(p) for p in mark.payload.parts)
            else:
                inner = write(text, mark.children, mark.start, mark.end)
                opening, closing, in_capitals = mark.payload
                parts += opening, inner.upper() if in_capitals else inner, closing
            start = mark.end
        return "".join((*parts, text[start:end]))

    def whole(index: int) -> str:
        segment = translations[index]
        return write(segment.text, segment.marks, 0, len(segment.text))

    return Segment(whole(0))


def _add(source: str, segments: list[Segment], counts: bool, depth: int) -> int:
    """`counts` is set in a plural's branches, where # stands for the number."""
    index = len(segments)
    segments.append(Segment(source))
    segments[index] = Segment(*_parse(source, 0, segments, counts, depth))
    return index


def _parse(
    source: str, offset: int, segments: list[Segment], counts: bool, depth: int
) -> tuple[str, tuple[Mark, ...]]:
    texts, marks, cursor = [], [], 0
    for match in _MARKUP.finditer(source) if depth < _MAX_DEPTH else ():
        if match["count"] and not counts:
            continue
        texts.append(source[cursor : match.start()])
        offset += match.start() - cursor
        cursor = match.end()
        text, mark = _marked(match, offset, segments, counts, depth)
        texts.append(text)
        marks.append(mark)
        offset += len(text)
    return "".join((*texts, source[cursor:])), tuple(marks)


def _marked(
    match: regex.Match[str], offset: int, segments: list[Segment], counts: bool, depth: int
) -> tuple[str, Mark]:
    """The text that takes the markup's place at `offset`, and the mark that is around it."""
    payload: _Choice | _Delimiters
    children: tuple[Mark, ...] = ()
    if match["choice"]:
        text, payload = OBJECT, _choice(match, segments, counts, depth)
    elif match["count"]:
        text, payload = "#", _Delimiters("", "")
    elif match["key"]:  # A menu's access key becomes the first letter of the word's translation.
        text, payload = match[0].replace("&", ""), _Delimiters("&", "")
    elif match["shout"]:
        text, payload = match[0].capitalize(), _Delimiters("", "", in_capitals=True)
    else:
        text, children = _parse(match["inner"], offset, segments, counts, depth + 1)
        start, end = match.span("inner")
        payload = _Delimiters(match.string[match.start() : start], match.string[end : match.end()])
    verbatim = bool(match["choice"] or match["count"]) or match["tag"] in _CODE_TAGS
    return text, Mark(offset, offset + len(text), payload, verbatim, children)


def _choice(match: regex.Match[str], segments: list[Segment], counts: bool, depth: int) -> _Choice:
    counts = counts or match["choice"] != "select"
    parts: list[str | int] = []
    cursor = match.start()
    for start, end in match.spans("branch"):
        branch = _add(match.string[start:end], segments, counts, depth + 1)
        parts += match.string[cursor:start], branch
        cursor = end
    return _Choice([*parts, match.string[cursor : match.end()]])

"""Spells a translated block so that Markdown finds the source's constructs in it, and no others."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from markdown_it.token import Token

from dragoman.documents.inline import Passage, Text
from dragoman.documents.lines import wrap
from dragoman.documents.markdown_parser import Environment, parse_blocks, parse_inline
from dragoman.documents.splice import Draft, Source, Span
from dragoman.text.segments import Mark, Segment

_ALWAYS_ACTIVE = re.compile(r"\\(?!\w)|&(?=#?\w+;)|<(?=[a-zA-Z/!?])|(?<= )#(?=#*\s*$)")
_MAYBE_ACTIVE = re.compile(
    r"""(?P<address>https?://[\w./?=%#:+-]++) | [][\\*`~<${] | &(?=\#?\w+;) | !$
    | (?<![^\W_])_ | _(?![^\W_]) | ^[-+=>#:!(] | (?<=[ ])\#(?=\#*\s*$)""",
    re.VERBOSE,
)
_SPACES = re.compile(r"[ \t]+")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?!\S)")
_MAY_START_A_LINE = re.compile(r"[*_`\[(\"'„“«]{0,2}[^\W\d_]|\d+(?![\d.)])")


class Delimiter(str):
    """Of emphasis. Where Markdown would not read it as such, its HTML tag takes its place."""

    html: str

    @classmethod
    def of(cls, token: Token) -> "Delimiter":
        delimiter = cls(token.markup)
        delimiter.html = f"<{'/' * (token.nesting < 0)}{token.tag}>"
        return delimiter


class Writer:
    def __init__(
        self,
        passage: Passage,
        tokens: Sequence[Token],
        environment: Environment,
        is_paragraph: bool,
        width: int | None,
    ) -> None:
        self._passage = passage
        self._environment = environment
        self._is_paragraph = is_paragraph
        self._width = width
        self._constructs = _constructs(tokens)
        plain = set("".join(token.content for token in tokens if token.type == "text"))
        self._spellings = {
            token.content: token.markup
            for token in tokens
            if token.type == "text_special" and token.content not in {*plain, " ", "\\"}
        }

    def write(self, translation: Segment, draft: Draft) -> str:
        """Escapes no more than it has to: other dialects give meaning to what this one ignores."""
        marks = tuple(_tightened(mark, translation.text) for mark in translation.marks)
        pieces = list(_flat(self._passage.pieces(replace(translation, marks=marks))))
        for escaper in (_escape_lightly, escape):
            text = self._spell(pieces, draft, escaper)
            if self._reads_back(text):
                return text
        tags = [piece.html if isinstance(piece, Delimiter) else piece for piece in pieces]
        return self._spell(tags, draft, escape)

    def _spell(
        self, pieces: Sequence["Source | Text"], draft: Draft, escaper: Callable[[str], str]
    ) -> str:
        words = [""]
        for piece in pieces:
            starts_line = words[-1].endswith("\n") or words == [""]
            if isinstance(piece, Text):
                text = _SPACES.sub(" ", piece.words.replace("\0", ""))
                text = self._respelled(text.lstrip() if starts_line else text, escaper)
                first, *others = text.split(" ")
                words[-1] += first
                words += others
            elif piece != "\n":
                words[-1] += draft.copy(piece)
            elif not starts_line:
                # Spaces before it would make it a hard break, and another one a new paragraph.
                while not words[-1] and words[1:]:
                    words.pop()
                words[-1] += "\n"
        if self._width is None:
            return " ".join(words).rstrip()
        # A word such as "-" or "1." stays with the one before, or it would start a list.
        units = [words[0]]
        for word in filter(None, words[1:]):
            if _MAY_START_A_LINE.match(word) and not units[-1].endswith("\\"):
                units.append(word)
            else:
                units[-1] += f" {word}"
        return "\n".join(wrap(units, self._width)).rstrip()

    def _respelled(self, words: str, escaper: Callable[[str], str]) -> str:
        """What the source always escapes stays escaped."""
        if not self._spellings:
            return escaper(words)
        parts = re.split(f"({'|'.join(map(re.escape, self._spellings))})", words)
        return "".join(self._spellings.get(part) or escaper(part) for part in parts)

    def _reads_back(self, text: str) -> bool:
        if self._is_paragraph:
            blocks = [token.type for token in parse_blocks(text, {})]
            if blocks != ["paragraph_open", "inline", "paragraph_close"]:
                return False
        return _constructs(parse_inline(text, self._environment)) == self._constructs


def escape(words: str) -> str:
    escaped = _MAYBE_ACTIVE.sub(lambda match: match["address"] or _escaped(match), words)
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def _escape_lightly(words: str) -> str:
    return _ALWAYS_ACTIVE.sub(_escaped, words)


def _escaped(character: re.Match[str]) -> str:
    """Older dialects know no backslash before the two characters of HTML."""
    return {"<": "&lt;", "&": "&amp;"}.get(character[0], f"\\{character[0]}")


def _constructs(tokens: Sequence[Token]) -> Counter[tuple[str, object]]:
    return Counter(
        (token.type, token.content if token.type == "code_inline" else token.attrs.get("href"))
        for token in tokens
        if token.type not in ("text", "text_special", "softbreak")
    )


def _flat(pieces: Iterator["Source | Text"]) -> Iterator["Source | Text"]:
    for piece in pieces:
        if isinstance(piece, str | Span | Text):
            yield piece
        else:
            yield from _flat(iter(piece))


def _tightened(mark: Mark, text: str) -> Mark:
    """Emphasis cannot start or end with a space."""
    children = tuple(_tightened(child, text) for child in mark.children)
    words = text[mark.start : mark.end]
    if mark.verbatim or not words.strip():
        return mark
    start = mark.end - len(words.lstrip())
    end = mark.start + len(words.rstrip())
    if children:
        start, end = min(start, children[0].start), max(end, children[-1].end)
    return replace(mark, start=start, end=end, children=children)

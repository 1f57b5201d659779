"""Lines of text: where they are, whether a sentence crosses them, and wrapping them again."""

import re
from collections.abc import Iterable

from dragoman.documents.splice import Span

SHORTEST_WRAPPED_LINE = 25
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_SENTENCE_END = re.compile(r"[.!?:…。！？؟।][\"'”’»«“)\]」』]*\s*$")
_FIRST_WORD = re.compile(r"\s*[\"'“‘„«(]?([^\W\d_]+)(?:[-'’]\w+)*[,;.!?\"”)]*(?:\s|$)")
UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_UNSPACED_WRAP = re.compile(f"(?<=[{UNSPACED}])\n(?=[{UNSPACED}])")


def line_spans(text: str) -> list[Span]:
    """Without their line ends. A text that ends in one has an empty last line."""
    return [Span(*line.span(1)) for line in _LINE.finditer(text)]


def ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line.rstrip()[-8:]))


def runs_on(line: str, next_line: str) -> bool:
    """Whether the words alone show that a sentence continues in the next line."""
    word = _FIRST_WORD.match(next_line)
    return not ends_sentence(line) and word is not None and word[1].islower()


def unwrap(lines: Iterable[str]) -> str:
    """Chinese and Japanese lines are joined without a space."""
    text = "\n".join(map(str.strip, lines))
    return _UNSPACED_WRAP.sub("", text).replace("\n", " ") if "\n" in text else text


def wrap(words: Iterable[str], width: int, first_indent: int = 0, indent: int = 0) -> list[str]:
    lines: list[str] = []
    for word in words:
        room = width - (first_indent if len(lines) == 1 else indent)
        if lines and len(lines[-1]) + 1 + len(word) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines

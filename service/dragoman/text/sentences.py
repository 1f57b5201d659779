"""Finds the sentences of a text. What lies between them is not the model's to change."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex
import sentencex

from dragoman.text.spans import Span, blanked
from dragoman_models.alignment import UNSPACED

# Sentence-level models start to drop clauses at about this many pieces.
MAX_PIECES = 100
_DIVISIBLE_CHARACTERS = 100

# The end of a sentence within quotes or brackets, where the splitter does not divide.
INNER_END = regex.compile(r"(?<=\b\p{Ll}{4,}[.!?])\s+(?=\p{Lu})")
# "WARNING:" has a case of its own, and a model that takes instructions would obey "summarize:".
_LABEL = regex.compile(r"\s*+(?:\p{L}++|.{0,40}\b(?i:translate \w+ (?:in)?to \w+)):\s")

_THING, _SYMBOL = "\ue000", "\ue001"
_THINGS = regex.compile(f"{_THING}+")
# A line, or a column of one: tabs and wide gaps set columns apart.
_LINE = regex.compile(r"(?:[^\t\n\v\f\r\x85\u2028\u2029 ]++| {1,2}+(?! ))++")
_BULLETS = regex.compile(
    r"(?:\s*+(?:[-*+•◦‣▪–—>|]++|#{1,6}|\(?(?:\d{1,3}(?:\.\d{1,3})*+|[a-z])[.)]|\[[ xX]\])\s)*+"
)
_NUMBERED = regex.compile(r"\d+\. ")
_ORDINAL_DOT = frozenset({"de", "hu", "hr", "sr", "et", "fi", "cs", "sk", "sl", "da", "no", "tr"})
# The dot of "im 18. Jahrhundert", but not that of "auf Seite 18. Dann".
_ORDINAL = regex.compile(r"\.(?<=(?:^|\b(?:\p{Ll}++|\p{L}{2,3})\s)\d{1,3}\.)(?=\s)")
_TRANSLATABLE = regex.compile(rf"\p{{L}}[\p{{L}}\p{{M}}]|[{UNSPACED}\p{{Hangul}}]")
_CONJUNCTIONS = """
    and but because which while although when so or that
    und aber weil während obwohl sondern oder dass
    et mais parce lorsque alors donc qui ou
    y pero porque e ma perché
    ali jer koji és de mert hogy ja aga sest и али но јер
"""
# Where a sentence that is too long may be broken, from the most harmless place to the least.
_BREAKS = tuple(
    map(
        regex.compile,
        (
            r"""[.!?…]["”’»]?\s+(?=["“‘«]?\p{Lu})|[。！？]""",
            r"[;:]\s+|[；：]|\s[–—-]\s+",
            r",\s+|[，、]",
            rf"\s+(?=(?:{'|'.join(_CONJUNCTIONS.split())})\s)",
            r"\s+",
            rf"[^{_THING}]|{_THING}(?!{_THING})",
        ),
    )
)


class Sentence(NamedTuple):
    start: int
    end: int
    continued: bool = False
    """The sentence was too long, and goes on in the next one."""


def find_sentences(
    text: str, spans: Sequence[Span], language: str, count_pieces: Callable[[str], int]
) -> Iterator[Sentence]:
    """The stretches that have words to translate. None starts or ends inside a required span."""
    outline = blanked(text, spans, _THING, _SYMBOL)
    language = language.partition("-")[0]
    for line in _LINE.finditer(outline):
        if not _TRANSLATABLE.search(line[0]):
            continue
        offset = line.start() + _bullet_length(line[0], language)
        view = outline[offset : line.end()].replace(_SYMBOL, " ")
        plain = _ORDINAL.sub("X", view) if language in _ORDINAL_DOT else view
        for found in sentencex.get_sentence_boundaries(language, plain.replace(_THING, "X")):
            first, last = found["start_index"], found["end_index"]
            label = view.find(":", first, last) >= 0 and _LABEL.match(view, first, last)
            for stretch in pairwise([first, label.end(), last] if label else [first, last]):
                for start, end, continued in _short_enough(view, *stretch, count_pieces):
                    if _TRANSLATABLE.search(view, start, end):
                        yield Sentence(offset + start, offset + end, continued)


def clauses(text: str) -> list[str]:
    """A sentence in smaller parts, for a model that failed on the whole. A short one stays."""
    cuts = [match.end() for match in INNER_END.finditer(text)]
    if not cuts and len(text) >= _DIVISIBLE_CHARACTERS:
        cuts = [_break_near(text, len(text) / 2, len(text) / 2)]
    between_words = [cut for cut in cuts if 0 < cut < len(text) and text[cut - 1] in " ，。；"]
    return [text[start:end].strip() for start, end in pairwise([0, *between_words, len(text)])]


def _bullet_length(line: str, language: str) -> int:
    bullets = _BULLETS.match(line)
    if bullets is None or (language in _ORDINAL_DOT and _NUMBERED.fullmatch(bullets[0])):
        return 0  # "3. Oktober" is a date, and the model needs to see it.
    return bullets.end()


def _short_enough(
    view: str, start: int, end: int, count_pieces: Callable[[str], int], continued: bool = False
) -> Iterator[Sentence]:
    stretch = view[start:end]
    start, end = end - len(stretch.lstrip()), start + len(stretch.rstrip())
    seen = _THINGS.sub("X1", stretch) if _THING in stretch else stretch
    # A piece is at least a byte, so most sentences need not be cut into pieces to tell.
    pieces = count_pieces(seen) if len(seen.encode(errors="replace")) >= MAX_PIECES else 0
    if pieces <= MAX_PIECES or end - start < 2:
        yield Sentence(start, max(start, end), continued)
        return
    # Aim well under the limit, so that the parts seldom need breaking again.
    parts = math.ceil(pieces / (0.6 * MAX_PIECES))
    step = (end - start) / parts
    cuts = {_break_near(view, start + step * part, step) for part in range(1, parts)}
    inner = sorted(cut for cut in cuts if start < cut < end)
    if not inner:
        yield Sentence(start, end, continued)
        return
    for first, last in zip([start, *inner], [*inner, end], strict=True):
        yield from _short_enough(view, first, last, count_pieces, continued or last < end)


def _break_near(view: str, ideal: float, step: float) -> int:
    first, last = math.floor(ideal - 0.45 * step), math.ceil(ideal + 0.45 * step)
    for pattern in _BREAKS:
        # The margin lets look-aheads see past the stretch.
        places = [m.end() for m in pattern.finditer(view, first, last + 12) if m.end() <= last]
        if places:
            return min(places, key=lambda place: abs(place - ideal))
    return 0

"""The breaks and tabs of a paragraph, and their places in its translation."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from dragoman.documents.splice import Source
from dragoman.text.segments import Segment


@dataclass(slots=True)
class _Line:
    wraps: list[tuple[float, Source]]
    """Breaks within a sentence, each with the share of the line that comes before it."""
    end: Source


class LineBreaks:
    """A break that ends a sentence is a line end in the segment, and keeps its rank.

    One within a sentence is only a space there. It serves the layout, so it is put back at the
    same share of the length, and not beside any particular word.
    """

    def __init__(self) -> None:
        self._lines: list[_Line] = []
        self._wraps: list[tuple[int, Source]] = []
        self._start = 0

    def wrap_line(self, position: int, source: Source) -> None:
        self._wraps.append((position - self._start, source))

    def end_line(self, position: int, source: Source) -> None:
        length = max(position - self._start, 1)
        self._lines.append(_Line([(at / length, wrap) for at, wrap in self._wraps], source))
        self._wraps, self._start = [], position + 1

    def indent(self, source: Source) -> None:
        """Adds the white space that follows the last line end."""
        self._lines[-1].end = (self._lines[-1].end, source)

    def place(self, translation: Segment) -> tuple[str, list[Source]]:
        """The text at its old length with a line end for each break, and the breaks in order."""
        if len(self._lines) == 1 and not self._lines[0].wraps:
            return translation.text.replace("\r", " ").replace("\n", " "), [self._lines[0].end]
        lines = translation.text.replace("\r", " ").split("\n", len(self._lines) - 1)
        kept = {i for m in translation.all_marks() if m.verbatim for i in range(m.start, m.end)}
        breaks: list[Source] = []
        start = 0
        for number, line in enumerate(self._lines):
            words = lines[number].replace("\n", " ") if number < len(lines) else ""
            spaces = re.finditer(" ", words) if line.wraps else ()
            gaps = [space.start() for space in spaces if start + space.start() not in kept]
            cuts = _nearest_cuts(gaps, [share * len(words) for share, _ in line.wraps])
            wraps = [source for _, source in line.wraps]
            # Where there is no room, tags go with the line's end and mere line ends are dropped.
            tags = [w for w in wraps[len(cuts) :] if not (isinstance(w, str) and w.isspace())]
            breaks += [*wraps[: len(cuts)], (*tags, line.end)]
            if number < len(lines):
                stretches = pairwise([-1, *cuts, len(words)])
                lines[number] = "\n".join(words[cut + 1 : end] for cut, end in stretches)
            start += len(words) + 1
        return "\n".join(lines), breaks


def _nearest_cuts(gaps: list[int], ideals: list[float]) -> list[int]:
    """A gap of its own for each ideal position, while there are gaps."""
    count = min(len(gaps), len(ideals))
    cuts: list[int] = []
    first = 0
    for ideal in ideals[:count]:
        index = bisect_left(gaps, ideal, first, len(gaps) - count + len(cuts))
        if index > first and ideal - gaps[index - 1] < gaps[index] - ideal:
            index -= 1
        cuts.append(gaps[index])
        first = index + 1
    return cuts

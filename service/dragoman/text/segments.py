"""The unit that file formats read and write."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

OBJECT = "\ufffc"
"""Stands in a segment's text, under a verbatim mark, for a thing that has no text of its own but
takes the place of a word: a field, a formula, a placeholder element."""


@dataclass(frozen=True, slots=True)
class Mark:
    """Inline markup around `text[start:end]`, or at a point if that is empty."""

    start: int
    end: int
    payload: Any = None
    """Whatever the format needs to write the markup again. Translation only carries it along."""
    verbatim: bool = False
    """The text under the mark is not translated."""
    children: tuple["Mark", ...] = ()
    """Marks within this one, in order and not overlapping. Offsets are into the segment."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A paragraph, cell or cue: plain text, with its inline marks beside it.

    A line end in the text always ends a sentence, so formats unwrap hard-wrapped lines.

    Its translation has every mark exactly once, under the same parent, around the words that
    translate the ones it was around. Siblings may change places, but never overlap.
    """

    text: str
    marks: tuple[Mark, ...] = ()

    def all_marks(self) -> Iterator[Mark]:
        """Parents before their children, in the order of the text."""
        stack = list(reversed(self.marks))
        while stack:
            mark = stack.pop()
            yield mark
            stack.extend(reversed(mark.children))

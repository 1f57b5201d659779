"""A sentence as the model sees it, with stand-ins for its spans, and where they turn up again."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import regex

from dragoman.text.repertoire import Repertoire
from dragoman.text.sentences import Sentence
from dragoman.text.spans import Span
from dragoman_models.alignment import UNSPACED

# Models copy a name such as X1 well, but may space it, lower it or write it in Cyrillic.
NAME = regex.compile(r"(?<![A-Za-z0-9])[XxХх] ?(\d{1,4})(?!\d)")
_JOINS = regex.compile(rf"[\p{{L}}\p{{N}}--[{UNSPACED}\p{{Hangul}}]]", regex.V1)
_SHOUTING = regex.compile(r"\p{Lu}{4}|\p{Lu}{2}\W+\p{Lu}|\p{Lu}\W+\p{Lu}{2}")
# Too large to be spelt out, and without the grammar that some languages give to 21 to 24.
_FIRST_COUNT = 35


class Slot(NamedTuple):
    span: Span
    stand_in: str
    is_name: bool
    start: int
    """In the masked text."""
    padded: tuple[bool, bool]
    """Whether a space was put before and after, to keep the stand-in apart from a word."""


class Sighting(NamedTuple):
    """A stand-in in a translation. One with no slot was repeated or made up."""

    start: int
    end: int
    slot: Slot | None


class MaskedSentence:
    def __init__(
        self,
        source: str,
        sentence: Sentence,
        spans: Sequence[Span],
        repertoire: Repertoire,
        names_only: bool = False,
    ) -> None:
        """`spans` are those inside the sentence. All offsets given are into `source`."""
        self.source, self.sentence, self.spans = source, sentence, spans
        self.original = source[sentence.start : sentence.end]
        self.slots: list[Slot] = []
        # Pairs of the same place in the masked text and in the source.
        self._anchors = [(0, sentence.start)]
        if spans or self.original.isupper():
            self._mask(repertoire, names_only)
        else:
            self.shouting = False
            self.text = repertoire.simplified(self.original)
        self.clauses = [self.text]
        """What is decoded: the text, or its parts if the model has failed on the whole."""

    def _mask(self, repertoire: Repertoire, names_only: bool) -> None:
        source, sentence, spans = self.source, self.sentence, self.spans
        self._own_names = {int(number) for number in NAME.findall(self.original)}
        self._names = (f"X{n}" for n in count(1) if n not in self._own_names)
        self._counts = (str(n) for n in count(_FIRST_COUNT) if str(n) not in self.original)

        edges = [sentence.start, *(e for span in spans for e in span[:2]), sentence.end]
        prose = [source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        joined = " ".join([*prose, *(span.output for span in spans if not span.required)])
        self.shouting = joined.isupper() and bool(_SHOUTING.search(joined))
        if self.shouting:
            prose = [_lowered(part) for part in prose]
            prose[0] = regex.sub(r"\p{L}", lambda letter: letter[0].upper(), prose[0], count=1)

        self.text = repertoire.simplified(prose[0])
        for span, following in zip(spans, prose[1:], strict=True):
            self._append(span, self._stand_in(span, repertoire, names_only), following)
            self.text += repertoire.simplified(following)

    def _stand_in(self, span: Span, repertoire: Repertoire, names_only: bool) -> str | None:
        """None where only a name will do."""
        if not span.required:
            return span.stand_in.lower() if self.shouting else span.stand_in
        if span.kind == "count" and not names_only:
            return next(self._counts)
        readable = span.kind == "word" and len(span.stand_in) <= 60
        return (
            span.stand_in
            if readable and not names_only and repertoire.covers(span.stand_in)
            else None
        )

    def _append(self, span: Span, natural: str | None, following: str) -> None:
        stand_in = natural or next(self._names)
        apart = span.required and (natural is None or span.kind == "count")
        padded = (apart and _joins(self.text[-1:]), apart and _joins(following[:1]))
        self.text += " " * padded[0]
        self.slots.append(Slot(span, stand_in, natural is None, len(self.text), padded))
        self._anchors.append((len(self.text), span.start))
        self.text += stand_in + " " * padded[1]
        self._anchors.append((len(self.text), span.end))

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """The place in the source of a word of the masked text."""
        index = bisect_right(self._anchors, start, key=itemgetter(0)) - 1
        if index % 2:
            return self.slots[index // 2].span[:2]
        masked, source = self._anchors[index]
        return source + start - masked, min(source + end - masked, self.sentence.end)

    def sightings(self, translation: str) -> list[Sighting]:
        """In the order of the translation, and no slot twice."""
        if not self.slots:
            return []
        unseen = {int(slot.stand_in[1:]): slot for slot in self.slots if slot.is_name}
        found = [
            Sighting(*name.span(), unseen.pop(int(name[1]), None))
            for name in NAME.finditer(translation)
            if int(name[1]) not in self._own_names
        ]
        lowered = _lowered(translation)
        natural = (slot for slot in self.slots if not slot.is_name)
        for slot in sorted(natural, key=lambda slot: -len(slot.stand_in)):
            for start, end in _occurrences(_lowered(slot.stand_in), lowered):
                if all(end <= other.start or other.end <= start for other in found):
                    found.append(Sighting(start, end, slot))
                    break
        return sorted(found, key=lambda sighting: sighting.start)

    def missing(self, sightings: Sequence[Sighting]) -> list[Slot]:
        seen = [sighting.slot for sighting in sightings]
        return [slot for slot in self.slots if slot.span.required and slot not in seen]


def _occurrences(word: str, text: str) -> Iterator[tuple[int, int]]:
    """Where it starts a word. A long one may have gained an ending, but never a digit."""
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        after = text[end : end + 1]
        runs_on = after.isdigit() or (len(word) < 4 and _joins(after))
        if not (_joins(word[0]) and _joins(text[start - 1 : start])) and not runs_on:
            yield start, end
        start = text.find(word, start + 1)


def _joins(character: str) -> bool:
    return bool(_JOINS.match(character))


def _lowered(text: str) -> str:
    """At the same length, which İ alone would change."""
    return text.replace("İ", "i").lower()

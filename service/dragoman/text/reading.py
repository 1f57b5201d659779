"""One candidate, read against its sentence: what is wrong with it, and its restored words."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex

from dragoman.text.checks import FAULTS, faults
from dragoman.text.parts import has_added_stop
from dragoman.text.placement import Origins, Token
from dragoman.text.spans import is_positional
from dragoman.text.stand_ins import MaskedSentence, Sighting, Slot
from dragoman_models.alignment import WORD, Alignment
from dragoman_models.decoding import Candidate

_NEGLIGIBLE_SHARE = 0.02
# Tokenizers turn the no-break space between a number and its unit into a plain one.
_BOUND_NUMBER = regex.compile(r"(\d++)([\u00a0\u202f])")


class Reading:
    def __init__(self, masked: MaskedSentence, candidate: Candidate, language: str) -> None:
        self.masked = masked
        self.candidate = candidate
        self._sightings = masked.sightings(candidate.text)
        self.faults = faults(masked, candidate.text, candidate.finished, self._sightings, language)
        self.severity = sum(FAULTS[check][0] for check in self.faults) if self.faults else 0

    @property
    def changes_nothing(self) -> bool:
        """Then the source is the translation, down to its white space and the places of marks."""
        return "empty" in self.faults or self.candidate.text.split() == self.masked.text.split()

    def plain(self) -> str:
        """The translation with every span in it once."""
        if self.masked.slots or self.masked.shouting:
            return "".join(token.text for token in self.tokens(by_word=False))
        return self._tidied()

    def tokens(self, by_word: bool) -> Iterator[Token]:
        """`plain` in parts, around which marks can be placed if they are `by_word`."""
        text = self._tidied()
        words = self._words() if by_word else None
        cursor = 0
        for start, end, slot in self._repaired(text):
            # A space that was only there to set the stand-in apart goes again.
            unspaced = text[start - 1 : start] == " " and (slot is None or slot.padded[0])
            yield from self._prose(text, cursor, start - unspaced, words)
            cursor = max(cursor, end)
            if slot:
                yield from self._filled(slot, text, start, end)
                cursor += end > start and slot.padded[1] and text[end : end + 1] == " "
        yield from self._prose(text, cursor, len(text), words)

    def _tidied(self) -> str:
        text = self.candidate.text
        for number, space in _BOUND_NUMBER.findall(self.masked.original):
            text = regex.sub(rf"(?<!\d){number} ", number + space, text)
        if self.masked.sentence.continued and has_added_stop(self.masked.text, text):
            return text[:-1]
        return text

    def _repaired(self, text: str) -> list[Sighting]:
        """With an empty sighting where each lost stand-in belongs."""
        lost = [
            Sighting(place, place, slot)
            for slot in self.masked.missing(self._sightings)
            for place in [min(self._place_of(slot), len(text))]
        ]
        sightings = sorted(self._sightings + lost, key=lambda sighting: sighting[:2])
        # A program fills %s and %d in their order, and fails if they have changed places.
        in_order = (slot for slot in self.masked.slots if is_positional(slot.span))
        return [
            found._replace(slot=next(in_order))
            if found.slot and found.slot.span.required and is_positional(found.slot.span)
            else found
            for found in sightings
        ]

    def _place_of(self, slot: Slot) -> int:
        """The gap between words that best parts what came before the slot from what came after."""
        text = self.candidate.text
        before = [word.start() < slot.start for word in WORD.finditer(self.masked.text)]
        lead = np.cumsum(self._alignment @ np.array(before) - 0.5)
        gaps = [0, *(word.end() for word in WORD.finditer(text))]
        place = gaps[int(np.argmax([0, *lead]))]
        if place == len(text) and not all(before) and not text[-1].isalnum():
            place = gaps[-2]  # Within the sentence, before its full stop.
        inside = (found.end for found in self._sightings if found.start < place < found.end)
        return next(inside, place)

    def _filled(self, slot: Slot, text: str, start: int, end: int) -> Iterator[Token]:
        span = slot.span
        output = span.output
        is_prose = not span.required or output != self.masked.source[span.start : span.end]
        if is_prose and self.masked.shouting:
            output = output.upper()
        elif is_prose and output.islower() and not slot.is_name and text[start:end][:1].isupper():
            output = output[0].upper() + output[1:]
        was_lost = start == end
        if was_lost and start > 0 and text[start - 1] != " " and not slot.padded[0]:
            yield Token(" ")
        yield Token(output, ((span.start, span.end, 1.0),), pinned=True)
        if was_lost and text[end : end + 1].isalnum():
            yield Token(" ")

    def _prose(
        self, text: str, start: int, end: int, words: dict[int, Origins] | None
    ) -> Iterator[Token]:
        if start >= end:
            return
        recase = str.upper if self.masked.shouting else str
        if words is None:
            sentence = self.masked.sentence
            yield Token(recase(text[start:end]), ((sentence.start, sentence.end, 1.0),))
            return
        cuts = [start, *(cut for cut in words if start < cut < end), end]
        for first, last in pairwise(cuts):
            yield Token(recase(text[first:last]), words.get(first, ()))

    def _words(self) -> dict[int, Origins]:
        """By offset, the origins of each word, and none for each gap."""
        places = [self.masked.origin(*word.span()) for word in WORD.finditer(self.masked.text)]
        origins: list[Origins] = [()] * len(self._alignment)
        likely = self._alignment > _NEGLIGIBLE_SHARE
        shares = self._alignment[likely].tolist()
        for (row, column), share in zip(np.argwhere(likely).tolist(), shares, strict=True):
            origins[row] += ((*places[column], share),)
        words: dict[int, Origins] = {}
        for word, own in zip(WORD.finditer(self.candidate.text), origins, strict=True):
            words[word.start()] = own
            words[word.end()] = ()
        return words

    @cached_property
    def _alignment(self) -> Alignment:
        return self.candidate.alignment(self.masked.text)

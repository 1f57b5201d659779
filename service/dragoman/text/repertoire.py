"""The characters that a model can read, and what to do about the others."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex
from anyascii import anyascii

from dragoman.text.spans import Span
from dragoman_models.alignment import UNSPACED
from dragoman_models.tokenizers import Tokenizer

# Marks that each language writes in its own way. Their plain form will do, and is not restored.
_TYPOGRAPHY = regex.compile(
    r"[\p{Zs}\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Pd}¿¡\uff01-\uff5e]"
)
_TOKEN = regex.compile(rf"[\p{{L}}\p{{M}}\p{{N}}\p{{Cf}}--[{UNSPACED}]]+|\X", regex.V1)
_LATIN_WORD = regex.compile(r"[\p{Latin}\p{M}\p{N}\p{Cf}]+")
_REMEMBERED = 2**14


class Repertoire:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._knows = lru_cache(_REMEMBERED)(lambda c: c in " \t\r\n" or tokenizer.knows(c))
        self._known: set[str] = set()

    def count_pieces(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def covers(self, text: str) -> bool:
        return not self._unknown(text)

    def simplified(self, text: str) -> str:
        """The text at the same length, with unknown quotes, dashes and spaces made plain."""
        for character in self._unknown(text):
            if _TYPOGRAPHY.match(character):
                text = text.replace(character, anyascii(character)[:1] or " ")
        return text

    def spans(self, text: str) -> Iterator[Span]:
        """A span for each word or run of symbols with an unknown character in it."""
        unknown = {c for c in self._unknown(text) if not _TYPOGRAPHY.match(c)}
        if not unknown:
            return
        for token in _TOKEN.finditer(text):
            if not unknown.isdisjoint(token[0]):
                yield self._span(token[0], *token.span())

    def _unknown(self, text: str) -> set[str]:
        new = set(text) - self._known
        if new and len(self._known) < _REMEMBERED:
            self._known.update(filter(self._knows, new))
        return new and {character for character in new if not self._knows(character)}

    def _span(self, token: str, start: int, end: int) -> Span:
        composed = unicodedata.normalize("NFKC", regex.sub(r"\p{Cf}", "", token))
        for spelling in composed, composed.lower():
            if spelling and self.covers(spelling):
                # "m²" has to come back, whereas a ligature or a rare capital spells a mere word.
                return Span(start, end, token, "word", spelling, any(map(str.isdigit, spelling)))
        if composed[:1].isalpha() and _LATIN_WORD.fullmatch(token):
            spelling = "".join(c if self._knows(c) else anyascii(c) for c in composed)
            if spelling and self.covers(spelling):
                return Span(start, end, token, "word", spelling, required=not token.islower())
        return Span(start, end, token, "thing" if any(map(str.isalnum, token)) else "symbol")

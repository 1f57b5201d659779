"""Terms whose translation the user has fixed."""

import unicodedata
from collections.abc import Iterator, Mapping

import regex

from dragoman.text.spans import Span
from dragoman_models.alignment import WORD

# The "mail" of "e-mail" is not a word of its own.
_PREFIX = regex.compile(r"(?<=\b\p{L}{1,3}-)")


class Glossary:
    """Matches whole words, the longest term first.

    A term in lower case matches in any case; one with capitals only as it is written, or in
    capitals throughout, so that "IT" leaves "it" alone.
    """

    def __init__(self, terms: Mapping[str, str]) -> None:
        as_written = {_words(term): translation for term, translation in terms.items()}
        self._terms = {_words(term.upper()): out for term, out in terms.items()} | as_written
        self._lengths: dict[str, set[int]] = {}
        for words in filter(None, self._terms):
            self._lengths.setdefault(words[0].lower(), set()).add(len(words))

    def spans(self, text: str) -> Iterator[Span]:
        words = list(WORD.finditer(text)) if self._terms else []
        for first, word in enumerate(words):
            lengths = self._lengths.get("".join(_words(word[0].lower())))
            for length in sorted(lengths, reverse=True) if lengths else ():
                start, end = word.start(), words[min(first + length, len(words)) - 1].end()
                if not _PREFIX.match(text, start) and (
                    output := self._translation(text[start:end])
                ):
                    # Shown the term itself, a model can fit articles and endings to it.
                    yield Span(start, end, output, "word", stand_in=output)
                    break

    def _translation(self, found: str) -> str | None:
        as_written = self._terms.get(_words(found))
        output = as_written or self._terms.get(_words(found.lower()))
        if output is None or len(found.splitlines()) > 1:
            return None
        if output.lower() == found.lower() and _words(output) in self._terms:
            return found  # A term that is not translated keeps its case too.
        is_capitalised = not as_written and found[0].isupper() and output.islower()
        return output[0].upper() + output[1:] if is_capitalised else output


def _words(text: str) -> tuple[str, ...]:
    """However the keyboard or the file system spelt accents and apostrophes."""
    if text.isascii() and text.isalnum():
        return (text,)
    return tuple(WORD.findall(unicodedata.normalize("NFC", text).replace("’", "'")))

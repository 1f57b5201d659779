"""Terms whose translation the user has fixed."""

from collections.abc import Iterator, Mapping

from dragoman.text.spans import Span
from dragoman_models.alignment import WORD


class Glossary:
    """Matches whole words, the longest term first.

    A term in lower case matches in any case; one with capitals only as it is written, or in
    capitals throughout, so that "IT" leaves "it" alone.
    """

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._terms = {_words(term): translation for term, translation in terms.items()}
        self._terms = {_words(term.upper()): out for term, out in terms.items()} | self._terms
        self._lengths: dict[str, set[int]] = {}
        for words in filter(None, self._terms):
            self._lengths.setdefault(words[0].lower(), set()).add(len(words))

    def spans(self, text: str) -> Iterator[Span]:
        words = list(WORD.finditer(text)) if self._terms else []
        for first, word in enumerate(words):
            for length in sorted(self._lengths.get(word[0].lower(), ()), reverse=True):
                start, end = word.start(), words[min(first + length, len(words)) - 1].end()
                found = text[start:end]
                output = self._terms.get(_words(found)) or self._terms.get(_words(found.lower()))
                if output and len(found.splitlines()) == 1:
                    if output.lower() == found.lower() and _words(output) in self._terms:
                        output = found  # A term that is not translated keeps its case too.
                    # Shown the term itself, a model can fit articles and endings to it.
                    yield Span(start, end, output, "word", stand_in=output)
                    break


def _words(text: str) -> tuple[str, ...]:
    return tuple(WORD.findall(text))

"""Language codes: many spellings in, one out."""

from functools import lru_cache
from typing import NamedTuple

import langcodes

from dragoman_models.errors import InvalidInput


@lru_cache(maxsize=1024)
def language_code(spelling: str) -> str:
    """The shortest ISO 639 code for `DE`, `de-DE`, `de_AT`, `deu` or `ger`: `de`.

    A script stays only where it is not the language's usual one: `sr-Latn`, `zh-Hant`.
    """
    try:
        language = langcodes.Language.get(spelling.strip()).prefer_macrolanguage()
    except ValueError:
        language = None
    if language is None or language.language is None or not language.is_valid():
        raise InvalidInput(f"{spelling[:40]!r} is not a language code. Use one like 'de' or 'fr'.")
    script = language.maximize().script
    usual_script = langcodes.Language.make(language.language).maximize().script
    return language.language if script == usual_script else f"{language.language}-{script}"


def language_name(code: str) -> str:
    return langcodes.Language.get(code).display_name()


class Direction(NamedTuple):
    source: str
    target: str

    @classmethod
    def parse(cls, text: str) -> "Direction":
        """Reads `de-fr`, and `en-sr-Latn`, where four letters are the script of the code before."""
        codes: list[str] = []
        for part in text.strip().split("-"):
            if codes and len(part) == 4:
                codes[-1] += f"-{part}"
            else:
                codes.append(part)
        if len(codes) != 2 or language_code(codes[0]) == language_code(codes[1]):
            raise InvalidInput(f"{text!r} is not a direction. Write it like 'de-fr'.")
        return cls(language_code(codes[0]), language_code(codes[1]))

    @property
    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"

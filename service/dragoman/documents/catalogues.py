"""What PO and XLIFF files have in common: a language of their own, and plural forms."""

import gettext
import re
from dataclasses import dataclass
from functools import lru_cache

from babel.messages.plurals import DEFAULT_PLURAL, PLURALS

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import language_code, language_name

# Babel follows CLDR, which gives these a third form for millions. Gettext's catalogues have two.
_FORMS = PLURALS | dict.fromkeys(["ca", "es", "it", "pt"], DEFAULT_PLURAL) | {"fr": (2, "(n > 1)")}
_HEADER = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_PLACEHOLDER = re.compile(r"[%{]")


@dataclass(frozen=True)
class PluralForms:
    count: int
    formula: str

    @classmethod
    def of(cls, language: str) -> "PluralForms":
        return cls(*_FORMS.get(language.partition("-")[0], DEFAULT_PLURAL))

    @classmethod
    def parse(cls, header: str) -> "PluralForms | None":
        """None for the blank of a template."""
        match = _HEADER.search(header)
        return cls(int(match[1]), match[2].strip()) if match else None

    def __str__(self) -> str:
        return f"nplurals={self.count}; plural={self.formula};"

    def singular_form(self, singular: str, plural: str) -> int | None:
        """The form that takes the singular's translation. The others take the plural's."""
        form, also_for_more = _form_of_one(self.formula)
        # Russian says "21 file" in the form of "1 file", which "One file" cannot stand for.
        lacks_number = _PLACEHOLDER.search(plural) and not _PLACEHOLDER.search(singular)
        return None if self.count == 1 or (also_for_more and lacks_number) else form


@lru_cache(maxsize=64)
def _form_of_one(formula: str) -> tuple[int, bool]:
    try:
        form = gettext.c2py(formula)
        return form(1), any(form(n) == form(1) for n in range(2, 102))
    except (ValueError, ArithmeticError) as error:
        raise InvalidInput(f"The plural formula is wrong ({error}). Mend the header.") from error


def is_language(declared: str, language: str) -> bool | None:
    """None if `declared` names no language."""
    try:
        return language_code(declared.partition("@")[0]) == language
    except InvalidInput:
        return None


def check_language(declared: str, target: str) -> None:
    """For a file with translations, which are kept, and must not mix with another language's."""
    if is_language(declared, target) is False:
        raise InvalidInput(
            f"The file has translations into {declared}, not {language_name(target)}. "
            "Choose that language as the target, or use a template without translations."
        )

"""Whether a sentence's numbers are in its translation, in any form that the language allows."""

from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import regex

_GROUPED = r"\d{1,3}(?:[.,'’\u00a0\u202f ]\d{3})++(?!\d)"
_DIGITS = regex.compile(r"\d+")
_GROUPS = regex.compile(_GROUPED)
NUMBER = regex.compile(r"\d++(?:[.,:'’\u00a0\u202f]\d++)*+")
_CLOCK = regex.compile(r"\s?(?:[ap]\.?m\b|h\b|h\d|Uhr|heures?|o.clock)|:\d\d", regex.IGNORECASE)
_MAX_SPELT_DIGITS = 7


def lost_numbers(source: str, translation: str, language: str) -> list[str]:
    """1,500 may become 1.500 or 1 500, 3.5 become 3,5, 5 pm become 17 Uhr, and 2 become zwei."""
    if not _DIGITS.search(source):
        return []
    numbers = list(NUMBER.finditer(source))
    if set(NUMBER.findall(translation)).issuperset(number[0] for number in numbers):
        return []
    present = {
        _value(found) for found in _DIGITS.findall(translation) + _GROUPS.findall(translation)
    }
    # A number grouped by spaces reads as several, which are all there if it is.
    whole = [found.span() for found in _GROUPS.finditer(source) if _value(found[0]) in present]
    return [
        number[0]
        for number in numbers
        if not any(start <= number.start() and number.end() <= end for start, end in whole)
        and not _is_present(number, present, translation, language)
    ]


def _is_present(number: regex.Match[str], present: set[str], text: str, language: str) -> bool:
    parts = [_value(part) for part in _DIGITS.findall(number[0])]
    if _GROUPS.fullmatch(number[0]):
        parts = [_value(number[0])]
    elif grouped := _GROUPS.match(number[0]):
        parts = [_value(grouped[0]), *map(_value, _DIGITS.findall(number[0], grouped.end()))]
    first, *rest = parts
    forms = {first}
    if len(first) <= 2 and (":" in number[0] or _CLOCK.match(number.string, number.end())):
        forms.add(str((int(first) + 12) % 24))
    if len(first) == 4 and regex.match(r"['’]?s|er", number.string, pos=number.end()):
        forms.add(first[2:])  # The 1990s are "les années 90".
    if all(part in present or part == "0" for part in rest) and forms & present:
        return True
    return not rest and _is_spelt(first, text, language)


def _value(digits: str) -> str:
    return "".join(str(int(digit)) for digit in digits if digit.isdecimal()).lstrip("0") or "0"


def _is_spelt(value: str, text: str, language: str) -> bool:
    if len(value) > _MAX_SPELT_DIGITS:
        return False
    text = text.lower()
    return any(
        word in text and regex.search(rf"\b{regex.escape(word)}", text)
        for word in _spellings(int(value), language)
    )


@lru_cache(maxsize=1024)
def _spellings(number: int, language: str) -> set[str]:
    from unicode_rbnf import FormatPurpose

    spellings: set[str] = set()
    for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL) if _speller(language) else ():
        with suppress(ValueError):  # The language has no rules for this purpose.
            found = _speller(language).format_number(number, purpose).text_by_ruleset
            spellings.update(map(str.lower, found.values()))
    return spellings


@cache
def _speller(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    language = language.replace("-", "_")
    supported = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if supported else None

"""The ways in which a model's output is known to go wrong."""

import re
from collections.abc import Sequence
from itertools import pairwise
from operator import eq
from typing import Literal

import regex

from dragoman.text.numbers import lost_numbers
from dragoman.text.sentences import INNER_END
from dragoman.text.spans import is_positional
from dragoman.text.stand_ins import NAME, MaskedSentence, Sighting
from dragoman_models.alignment import WORD

Check = Literal[
    "empty",
    "truncated",
    "repetition",
    "untranslated",
    "length",
    "dropped",
    "garbled",
    "number",
    "span",
    "order",
]

# Severity, and what the user is told. A lost span weighs as much as a lost number, although it is
# put back: a model that drops one has often dropped or invented more.
FAULTS: dict[Check, tuple[int, str]] = {
    "empty": (32, "The model gave nothing, so the sentence is unchanged."),
    "truncated": (16, "The model did not finish the sentence."),
    "repetition": (8, "The translation repeats itself."),
    "untranslated": (8, "The sentence seems not to have been translated."),
    "length": (4, "The translation is implausibly short or long."),
    "dropped": (4, "A part in brackets or quotation marks seems to be missing."),
    "garbled": (4, "The translation holds symbols that the sentence does not."),
    "number": (3, "A number is missing or changed."),
    "span": (3, "The model lost or repeated a protected part. It is there once; check its place."),
    "order": (1, "Unnumbered placeholders were kept in their order; check the sense."),
}

_LOOP = regex.compile(r"(?<!\w)(\w.{0,60}?)(?:\W+\1){2}(?!\w)|(\D{1,8}?)\2{5}", regex.IGNORECASE)
_RUN_OF_LETTERS = re.compile(r"\w+")
_SYMBOLS = re.compile(r"\W{6}")
_SIXFOLD = re.compile(r"(\D{1,8}?)\1{5}")
_STUTTER = regex.compile(r"(?<!\w)(\w\w.{0,30}?)\W+\1(?!\w)", regex.IGNORECASE)
_DEBRIS = regex.compile(r"⁇|\ufffd|</?\w+>|>>\w+<<|__\w+__")
_DENSE = regex.compile(r"[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}]")
_BRACKET = regex.compile(r"[()（）]")
_INNER_STOP = regex.compile(r"[\p{Sentence_Terminal};]\W*\w")
_LOWER_WORD = regex.compile(r"\b\p{Ll}{2,}\b")


def faults(
    masked: MaskedSentence, text: str, finished: bool, sightings: Sequence[Sighting], language: str
) -> list[Check]:
    source = masked.text
    if not any(map(str.isalnum, text)):
        return ["empty"]
    length = _length(source)
    failed: dict[Check, object] = {
        "truncated": not finished,
        "repetition": _repeats(source, text),
        "untranslated": _is_copy(source, text),
        "length": not 0.5 * length - 8 <= _length(text) <= 2 * length + 20,
        "dropped": _drops_a_part(source, text),
        "garbled": any(debris not in source for debris in _DEBRIS.findall(text)),
        "number": missing_numbers(masked, text, language),
    }
    if masked.slots:
        slots = [sighting.slot for sighting in sightings]
        positional = [slot.start for slot in slots if slot and is_positional(slot.span)]
        failed["span"] = None in slots or masked.missing(sightings)
        failed["order"] = positional != sorted(positional)
    return list(filter(failed.get, failed))


def missing_numbers(masked: MaskedSentence, text: str, language: str) -> list[str]:
    """The digits of stand-ins are left to the check on spans."""
    source = masked.text
    if not masked.slots:
        return lost_numbers(source, text, language)
    for slot in reversed(masked.slots):
        source = f"{source[: slot.start]} ; {source[slot.start + len(slot.stand_in) :]}"
    has_names = any(slot.is_name for slot in masked.slots)
    return lost_numbers(source, NAME.sub(";", text) if has_names else text, language)


def _repeats(source: str, text: str) -> bool:
    if not _may_repeat(text.lower()) and len(source.split(maxsplit=2)) > 2:
        return False
    words = WORD.findall(text.lower())
    if len(set(words)) == len(words) and max(map(len, words)) < 12:
        return False
    # "die die" is good German within a sentence, but not as the translation of one word.
    pattern = _STUTTER if len(WORD.findall(source)) <= 2 and _STUTTER.search(text) else _LOOP
    return bool(pattern.search(text)) and not pattern.search(source)


def _may_repeat(text: str) -> bool:
    """True wherever `_LOOP` would match, at a tenth of its cost."""
    words = _RUN_OF_LETTERS.findall(text)
    repeated_pairs = len(words) - 1 - len(set(pairwise(words)))
    if repeated_pairs >= 3 or (repeated_pairs > 0 and any(map(eq, words, words[1:]))):
        return True
    # What is left is a loop without letters, or within one word.
    return bool(_SYMBOLS.search(text)) or any(
        _SIXFOLD.search(word) for word in words if len(word) > 5 and len(word) - len(set(word)) > 4
    )


def _is_copy(source: str, text: str) -> bool:
    """Names and short phrases are often the same in both languages; ordinary words are not."""
    words = _LOWER_WORD.findall(source)
    if len(words) < 3:
        return len(words) > 0 and source == text and source[-1] in ".!?"
    most = 0.8 * len(words)
    # The first count is quick, and can only be too high.
    return (
        sum(map(text.__contains__, words)) > most
        and sum(map(set(_LOWER_WORD.findall(text)).__contains__, words)) > most
    )


def _drops_a_part(source: str, text: str) -> bool:
    if "(" in source and len(_BRACKET.findall(text)) < len(_BRACKET.findall(source)):
        return True
    inner_ends = len(INNER_END.findall(source))
    return inner_ends > 0 and len(_INNER_STOP.findall(text)) < inner_ends


def _length(text: str) -> float:
    """In letters of an alphabet, of which a Chinese character is worth about three."""
    return len(text) + (0 if text.isascii() else 1.7 * len(_DENSE.findall(text)))

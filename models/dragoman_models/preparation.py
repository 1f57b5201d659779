"""What is done to text before it is cut into pieces, alike in training and in serving."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from typing import Any, Literal, Self

from pydantic import field_serializer

from dragoman_models.records import Record


class Preparation:
    """`typography` is how the language's training text spelt what normalisation makes uniform."""

    def __init__(
        self,
        language: str,
        normalize_punctuation: bool,
        truecaser_path: Path | None,
        typography: Mapping[str, str] | None = None,
    ) -> None:
        self._rules = _moses_rules(language) if normalize_punctuation else []
        self._truecaser = Truecaser.read(truecaser_path) if truecaser_path else None
        self._spellings = [
            (_MARKS[mark], _SIGNS[mark], partial(_respell, spelling))
            for mark, spelling in (typography or {}).items()
        ]

    def prepare(self, text: str) -> str:
        if self._rules:
            text = unicodedata.normalize("NFC", text).strip()
            if _CHANGED_BY_RULES.search(text):
                for pattern, replacement in self._rules:
                    text = pattern.sub(replacement, text)
                text = text.strip()
        return self._truecaser.truecase(text) if self._truecaser else text

    def restore(self, text: str) -> str:
        for pattern, signs, respell in self._spellings:
            if any(map(text.__contains__, signs)):
                text = pattern.sub(respell, text)
        return capitalize(text) if self._truecaser else text


# Most lines hold nothing that a rule would change, and one search is cheaper than forty.
_CHANGED_BY_RULES = re.compile("[\r„“”–—´‘‚’…«»\u00a0\u202f]|''| [ )%:;]|\\( |\\) ")


@cache
def _moses_normalizer() -> Any:
    """Runs its module alone. Importing the package would be a third of a short command's time."""
    package = find_spec("sacremoses")
    assert package and package.origin
    return run_path(str(Path(package.origin).with_name("normalize.py")))["MosesPunctNormalizer"]


def _moses_rules(language: str) -> list[tuple[re.Pattern[str], str]]:
    """Moses' rules, less those that would change what a text says and cannot be undone.

    They make `1,000` of the French `1 000`, `f (x)` of `f(x)`, and move full stops into quotes.
    """
    moses = _moses_normalizer()(language, penn=False, norm_quote_commas=False, norm_numbers=False)
    rules = [("\u202f", "\u00a0")]
    if language == "fr":
        # Moses expects no-break spaces inside guillemets, and joins the words outside them.
        rules += [("«[ \u00a0]?", '"'), ("[ \u00a0]?»", '"')]
    rules += [rule for rule in moses.substitutions if rule[0] not in (r"\(", r"\)")]
    # A lone space need not be replaced by itself.
    return [(re.compile("  +" if old == " +" else old), new) for old, new in rules]


# Each pattern finds a mark in all of its spellings, the normalised one among them.
_MARKS = {
    "apostrophe": re.compile(r"""(?<=\w)['’](?=["«]?\w)"""),
    "quotes": re.compile(
        r"""(?<![^\s(\['’])["„“”«»]\s?(?P<inner>[^\s"„“”«»][^"„“”«»]*?)\s?["“”«»](?!\w)"""
    ),
    "ellipsis": re.compile(r"(?<!\.)(?:\.\.\.|…)(?!\.)"),
    "dash": re.compile(r"(?<=[^\s\d]) [-–—] (?=[^\s\d])"),
    "percent": re.compile(r"(?<=\d)\s?%(?!\w)"),
    "spaced": re.compile(r"""(?<=[\w)"“”»])\s?(?P<inner>[:;]|[?!]+)(?!\S)"""),
}
# A text without any of these lacks the mark, which is quicker to see than by its pattern.
_SIGNS = {
    "apostrophe": "'’",
    "quotes": '"“”«»',
    "ellipsis": ("...", "…"),
    "dash": (" - ", "–", "—"),
    "percent": "%",
    "spaced": ":;?!",
}
_NORMALISED_SPELLINGS = {"'", '"{}"', "...", " - ", "%", "{}"}


def learn_typography(lines: Iterable[str]) -> dict[str, str]:
    """The commonest spelling of each mark, where it is not the normalised one."""
    text = " \n ".join(lines)
    typography = {}
    for mark, pattern in _MARKS.items():
        spellings = Counter(map(_spelling, pattern.finditer(text)))
        for spelling, _ in spellings.most_common(1):
            if spelling not in _NORMALISED_SPELLINGS:
                typography[mark] = spelling
    return typography


def _spelling(match: re.Match[str]) -> str:
    if not match.lastgroup:
        return match[0]
    start, end = (position - match.start() for position in match.span("inner"))
    return f"{match[0][:start]}{{}}{match[0][end:]}"


def _respell(spelling: str, match: re.Match[str]) -> str:
    return spelling.replace("{}", match["inner"]) if match.lastgroup else spelling


_WORD = re.compile(r"[^\W\d_]+")
_FIRST_WORD = re.compile(r"""[\s"'„“«»¿¡(\[-]*([^\W\d_]+)""")


class Truecaser(Record):
    """Gives the first word of a line the case that it has inside sentences.

    Moses' truecaser needs tokenised text and recases other words too, which cannot be undone.
    """

    format_version: Literal[1] = 1
    lower_case: frozenset[str]

    @classmethod
    def learn(cls, lines: Iterable[str]) -> Self:
        counts: Counter[str] = Counter()
        for line in lines:
            for sentence in re.split(r"[.?!:] ", line):
                counts.update(_WORD.findall(sentence)[1:])
        return cls(
            lower_case=frozenset(
                word
                for word, count in counts.items()
                if word.islower() and count > counts[word.capitalize()]
            )
        )

    @field_serializer("lower_case")
    def _in_order(self, words: frozenset[str]) -> list[str]:
        """So that the same text gives the same file."""
        return sorted(words)

    def truecase(self, text: str) -> str:
        first = _FIRST_WORD.match(text)
        if not first:
            return text
        lower = first[1].lower()
        if lower not in self.lower_case or lower.capitalize() != first[1]:
            return text
        return text[: first.start(1)] + lower + text[first.end(1) :]


def capitalize(text: str) -> str:
    """Undoes truecasing. A word like `iPhone` stays as it is."""
    first = _FIRST_WORD.match(text)
    if not first or not first[1].islower():
        return text
    return text[: first.start(1)] + first[1].capitalize() + text[first.end(1) :]

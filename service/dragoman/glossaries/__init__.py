"""Glossaries: fixed translations by language pair, and terms that no language translates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from dragoman.options import MAX_TERMS, Options, Term
from dragoman.results import Translation
from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.languages import Direction, language_code
from dragoman_models.records import Record

if TYPE_CHECKING:
    from dragoman.translator import Translator

ANY_SOURCE = "mul"
"""ISO 639's code for multiple languages."""
MAX_DICTIONARIES = 100
MAX_GLOSSARY_BYTES = 10 * 2**20

Language = Annotated[str, Field(max_length=35), AfterValidator(language_code)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=1024, pattern=r"^\P{Cc}+$"),
]


class Dictionary(Record):
    source: Language = Field(examples=["en"])
    target: Language = Field(examples=["de"])
    entries: dict[Term, Term] = Field(max_length=MAX_TERMS, examples=[{"dashboard": "Übersicht"}])

    @property
    def direction(self) -> Direction:
        return Direction(self.source, self.target)


class Glossary(Record):
    name: Name = Field(examples=["Product names"])
    dictionaries: list[Dictionary] = Field(default_factory=list, max_length=MAX_DICTIONARIES)
    do_not_translate: list[Term] = Field(
        default_factory=list, max_length=MAX_TERMS, examples=[["Night Owl"]]
    )

    @model_validator(mode="after")
    def _one_dictionary_a_direction(self) -> Self:
        if len({one.direction for one in self.dictionaries}) < len(self.dictionaries):
            raise ValueError("two dictionaries have the same languages; merge them")
        return self

    def dictionary(self, direction: Direction) -> Dictionary:
        for dictionary in self.dictionaries:
            if dictionary.direction == direction:
                return dictionary
        raise NotFound(f"The glossary has no dictionary for {direction}. {self._offer()}")

    def with_dictionaries(self, dictionaries: Sequence[Dictionary], merge: bool = False) -> Self:
        """Each replaces the one of its direction, or with `merge` adds its entries to it."""
        entries = {one.direction: one.entries for one in self.dictionaries}
        for one in dictionaries:
            entries[one.direction] = (entries.get(one.direction, {}) if merge else {}) | one.entries
        changed = [{**pair._asdict(), "entries": terms} for pair, terms in entries.items()]
        return self.given(**dict(self) | {"dictionaries": changed})

    def without_dictionary(self, direction: Direction) -> Self:
        dropped = self.dictionary(direction)
        kept = [one for one in self.dictionaries if one is not dropped]
        return self.model_copy(update={"dictionaries": kept})

    def matching(self, source: str | None, target: str | None) -> list[Dictionary]:
        """The dictionaries that may apply. A language that is None is not known yet."""
        return [
            one
            for one in self.dictionaries
            if target in (None, one.target)
            and (source in (None, one.source) or one.source == ANY_SOURCE)
        ]

    def check(self, source: str | None, targets: Sequence[str | None]) -> None:
        """Refuses a request to which nothing here applies, since that must be a mistake."""
        applies = self.do_not_translate or any(self.matching(source, one) for one in targets)
        if self.dictionaries and not applies:
            raise InvalidInput(f"The glossary has no terms for these languages. {self._offer()}")

    def applied(self, options: Options, dictionaries: Sequence[Dictionary]) -> Options:
        """The options with the terms of these dictionaries, below those that they hold already."""
        terms: dict[str, str] = {}
        for dictionary in sorted(dictionaries, key=lambda one: one.source != ANY_SOURCE):
            terms |= dictionary.entries
        terms |= {term: term for term in self.do_not_translate}
        return options.model_copy(update={"glossary": terms | options.glossary})

    def _offer(self) -> str:
        return f"It has: {', '.join(str(one.direction) for one in self.dictionaries) or 'none'}."


class GlossaryEdit(Record):
    """What is left out stays as it is."""

    name: Name | None = None
    dictionaries: list[Dictionary] = Field(
        default_factory=list,
        max_length=MAX_DICTIONARIES,
        description="Their entries are added, and replace those of the same term.",
    )
    do_not_translate: list[Term] | None = Field(default=None, description="Replaces the list.")

    def __call__(self, glossary: Glossary) -> Glossary:
        changes = self.model_dump(exclude={"dictionaries"}, exclude_none=True)
        return glossary.model_copy(update=changes).with_dictionaries(self.dictionaries, merge=True)


def named_source(options: Options) -> str | None:
    """None if the source is to be detected."""
    if options.source and options.source.lower() != "auto":
        return language_code(options.source)
    return None


async def translate_with_glossary(
    translator: "Translator", texts: Sequence[str], options: Options, glossary: Glossary | None
) -> list[Translation]:
    """`Translator.translate_texts`, with each text under the dictionary of its own direction."""
    if glossary is None:
        return await translator.translate_texts(texts, options)
    source, target = named_source(options), options.target and language_code(options.target)
    glossary.check(source, [target or None])
    # Languages are detected on the way, so the rare text that belies the guess goes again.
    guess = glossary.matching(source, target or None)[:1]
    translations = await translator.translate_texts(texts, glossary.applied(options, guess))
    groups: dict[Direction, list[int]] = {}
    for index, translation in enumerate(translations):
        groups.setdefault(Direction(translation.source, translation.target), []).append(index)
    for direction, indices in groups.items():
        if (right := glossary.matching(*direction)) != guess:
            again = await translator.translate_texts(
                [texts[index] for index in indices], glossary.applied(options, right)
            )
            for index, translation in zip(indices, again, strict=True):
                translations[index] = translation
    return translations

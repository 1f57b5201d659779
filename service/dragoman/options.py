"""What a caller may ask for, through any interface."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from operator import attrgetter
from typing import Annotated, TypedDict

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    StringConstraints,
    field_validator,
)
from pydantic_core import PydanticCustomError, to_json

from dragoman.documents import TextFormat, XmlFormat
from dragoman_models.records import Record
from dragoman_models.routes import Quality


def _one_line(term: object) -> object:
    """Says in words what `Term`'s constraints would say with a regular expression."""
    if isinstance(term, str) and not term.strip():
        raise PydanticCustomError("term", "A term is empty. Fill it in, or leave it out")
    if isinstance(term, str) and {"\r", "\n"} & set(term.strip()):
        message = "The term {term} has a line break. Keep each term on one line"
        raise PydanticCustomError("term", message, {"term": repr(term[:40])})
    return term


Term = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\r\n]+$"),
    BeforeValidator(_one_line),
]

# A request names a format. Only code can describe one, and sets it with `model_copy`.
Format = Annotated[TextFormat | XmlFormat, GetPydanticSchema(lambda _, schema: schema(TextFormat))]

MAX_ALTERNATIVES = 15
MAX_TERMS = 50_000
MAX_TEXTS = 10_000


class Options(Record):
    target: str | None = Field(
        default=None,
        max_length=35,
        description="Such as de, DE, de-DE or deu. A text that starts with a tag such as <2de> "
        "needs none.",
    )
    source: str | None = Field(
        default=None, max_length=35, description="Detected for each text if missing or auto."
    )
    format: Format = "text"
    quality: Quality = Field(
        default="balanced",
        description="fast is greedy, balanced a narrow beam, best the ensemble and reranker.",
    )
    alternatives: int = Field(
        default=0, ge=0, le=MAX_ALTERNATIVES, description="Up to this many runners-up."
    )
    sentences: bool = Field(
        default=False, description="Also list each sentence with its part of the translation."
    )
    glossary: dict[Term, Term] = Field(
        default_factory=dict, max_length=MAX_TERMS, description="Terms and their translations."
    )
    do_not_translate: list[Term] = Field(default_factory=list, max_length=MAX_TERMS)

    @field_validator("glossary", mode="before")
    @classmethod
    def _check_sources(cls, glossary: object) -> object:
        """Before pydantic does, which would make the faulty term part of the error's place."""
        for term in glossary if isinstance(glossary, Mapping) else ():
            _one_line(term)
        return glossary

    @property
    def terms(self) -> dict[str, str]:
        return self.glossary | {term: term for term in self.do_not_translate}

    def fingerprint(self) -> Hashable:
        """The same only for options that ask for the same. It is small, whatever the glossary."""
        has_terms = self.glossary or self.do_not_translate
        return _plain_values(self), sha256(to_json(self.terms)).digest() if has_terms else None


plain_options = lru_cache(maxsize=256)(Options.given)
"""`Options.given` for options without terms, of which a server sees few kinds."""

_plain_values = attrgetter(*Options.model_fields.keys() - {"glossary", "do_not_translate"})


class OptionValues(TypedDict, total=False):
    """`Options` as keyword arguments."""

    source: str | None
    format: TextFormat
    quality: Quality
    alternatives: int
    sentences: bool
    glossary: Mapping[str, str]
    do_not_translate: Sequence[str]

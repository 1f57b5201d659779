"""What callers see of a stored glossary."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel

from dragoman.glossaries import Dictionary, Glossary


class DictionarySummary(BaseModel):
    source: str
    target: str
    entry_count: int

    @classmethod
    def of(cls, one: Dictionary) -> Self:
        return cls(source=one.source, target=one.target, entry_count=len(one.entries))


class GlossarySummary(BaseModel):
    id: str
    name: str
    created_at: datetime
    updated_at: datetime
    dictionaries: list[DictionarySummary]
    do_not_translate_count: int


class StoredGlossary(Glossary):
    id: str
    created_at: datetime
    updated_at: datetime

    def summary(self) -> GlossarySummary:
        return GlossarySummary.model_validate(dict(self) | summary_fields(self))


def summary_fields(glossary: Glossary) -> dict[str, Any]:
    return {
        "name": glossary.name,
        "dictionaries": [dict(DictionarySummary.of(one)) for one in glossary.dictionaries],
        "do_not_translate_count": len(glossary.do_not_translate),
    }

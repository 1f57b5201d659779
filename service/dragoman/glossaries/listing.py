"""What callers see of a stored glossary."""

from datetime import datetime

from pydantic import BaseModel

from dragoman.glossaries import Glossary


class DictionarySummary(BaseModel):
    source: str
    target: str
    entry_count: int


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

"""Glossaries in the database. To anyone but its owner, a glossary does not exist."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from dragoman.database.connection import Database, now, reading, writing
from dragoman.database.tables import glossaries, new_id
from dragoman.glossaries import MAX_GLOSSARY_BYTES, Glossary
from dragoman.glossaries.listing import GlossarySummary, StoredGlossary, summary_fields
from dragoman_models.errors import Conflict, NotFound, TooLarge

MAX_GLOSSARIES = 1000
_KEPT_PARSED = 4

_STAMPS = (glossaries.c.id, glossaries.c.created_at, glossaries.c.updated_at)


class Glossaries:
    def __init__(self, database: Database) -> None:
        self.database = database

    @writing
    def create(self, connection: sa.Connection, owner: str, glossary: Glossary) -> StoredGlossary:
        count = sa.select(sa.func.count()).where(glossaries.c.owner == owner)
        if connection.execute(count).scalar_one() >= MAX_GLOSSARIES:
            raise Conflict(f"You have {MAX_GLOSSARIES:,} glossaries, the limit. Delete some.")
        id, time = new_id(), now(connection)
        row = {"id": id, "owner": owner, "created_at": time, "updated_at": time}
        connection.execute(glossaries.insert().values(row | _columns(glossary)))
        return _read(connection, owner, id)

    @reading
    def summaries(self, connection: sa.Connection, owner: str) -> list[GlossarySummary]:
        query = sa.select(*_STAMPS, glossaries.c.summary).where(glossaries.c.owner == owner)
        rows = connection.execute(query.order_by(glossaries.c.created_at))
        return [GlossarySummary.model_validate(row._asdict() | row.summary) for row in rows]

    @reading
    def get(self, connection: sa.Connection, owner: str, id: str) -> StoredGlossary:
        return _read(connection, owner, id)

    @writing
    def edit(
        self, connection: sa.Connection, owner: str, id: str, change: Callable[[Glossary], Glossary]
    ) -> StoredGlossary:
        """Edits that arrive together are made one after the other, so that none is lost."""
        update = glossaries.update().where(_is(owner, id))
        connection.execute(update.values(updated_at=now(connection)))  # Locks the row.
        connection.execute(update.values(_columns(change(_read(connection, owner, id)))))
        return _read(connection, owner, id)

    @writing
    def delete(self, connection: sa.Connection, owner: str, id: str) -> None:
        if not connection.execute(glossaries.delete().where(_is(owner, id))).rowcount:
            raise _not_found()
        _parsed.cache_clear()


def _is(owner: str, id: str) -> sa.ColumnElement[bool]:
    return (glossaries.c.owner == owner) & (glossaries.c.id == id)


def _read(connection: sa.Connection, owner: str, id: str) -> StoredGlossary:
    query = sa.select(*_STAMPS, glossaries.c.content).where(_is(owner, id))
    if (row := connection.execute(query).first()) is None:
        raise _not_found()
    return _parsed(*row)


@lru_cache(maxsize=_KEPT_PARSED)
def _parsed(id: str, created_at: float, updated_at: float, content: str) -> StoredGlossary:
    """Every request that names a glossary reads it, and checking its terms costs more than that."""
    stamps = {"id": id, "created_at": created_at, "updated_at": updated_at}
    return StoredGlossary.model_validate(stamps | json.loads(content))


def _columns(glossary: Glossary) -> dict[str, Any]:
    content = glossary.model_dump_json(include=set(Glossary.model_fields))
    if len(content.encode()) > MAX_GLOSSARY_BYTES:
        raise TooLarge(f"A glossary may hold {MAX_GLOSSARY_BYTES // 2**20} MiB. Split it.")
    return {"content": content, "summary": summary_fields(glossary)}


def _not_found() -> NotFound:
    return NotFound("There is no glossary with this id. GET /v1/glossaries lists yours.")

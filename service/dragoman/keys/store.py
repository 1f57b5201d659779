"""Keys and their use, in the database. Only a key's digest is ever written."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from dragoman.database.connection import Database, now, reading, writing
from dragoman.database.tables import glossaries, jobs, keys, new_id, usage
from dragoman.keys import EVERYONE, Grant, Key, Meter, digest, new_secret
from dragoman.settings import Settings
from dragoman_models.errors import Conflict, NotFound


@dataclass(frozen=True)
class Snapshot:
    keys: dict[str, Key]
    """By digest, with the revoked ones."""
    used: dict[Meter, int]


class Keys:
    def __init__(self, database: Database) -> None:
        self.database = database

    @writing
    def create(self, connection: sa.Connection, grant: Grant) -> str:
        """Returns the key, which cannot be had again."""
        id, secret = new_id(), new_secret()
        row = {"id": id, "digest": digest(secret), "created_at": now(connection)}
        try:
            connection.execute(keys.insert().values(row | grant.model_dump()))
        except sa.exc.IntegrityError:
            raise Conflict(f"A key is named {grant.name} already. Choose another name.") from None
        if grant.scope == "admin":  # Or nobody could reach what was stored before there were keys.
            for table in jobs, glossaries:
                connection.execute(table.update().filter_by(owner=EVERYONE).values(owner=id))
        return secret

    @writing
    def rotate(self, connection: sa.Connection, name: str) -> str:
        """A new key in the place of this one, even if revoked, with its jobs and glossaries."""
        secret = new_secret()
        _change(connection, name, {"digest": digest(secret), "revoked_at": None})
        return secret

    @writing
    def limit(self, connection: sa.Connection, name: str, limits: Mapping[str, int | None]) -> None:
        _change(connection, name, limits)

    @writing
    def revoke(self, connection: sa.Connection, name: str) -> None:
        """The row stays, so that revoking the last key does not open the server."""
        _change(connection, name, {"revoked_at": now(connection)})

    @reading
    def snapshot(self, connection: sa.Connection) -> Snapshot:
        rows = connection.execute(sa.select(keys).order_by(keys.c.created_at))
        found = {row.digest: Key.model_validate(row._asdict()) for row in rows}
        periods = Meter.characters("").period, Meter.requests("").period
        counts = connection.execute(sa.select(usage).where(usage.c.period.in_(periods)))
        return Snapshot(found, {Meter(row.key_id, row.period): row.amount for row in counts})

    @writing
    def count(self, connection: sa.Connection, amounts: Mapping[Meter, int]) -> None:
        # In one order everywhere, so that replicas cannot deadlock.
        for meter, amount in sorted(amounts.items()):
            _add(connection, meter, amount)
        is_past_minute = usage.c.period.like("%:%") & (usage.c.period < Meter.requests("").period)
        past = sa.select(usage.c.key_id, usage.c.period).where(is_past_minute)
        unlocked = past.with_for_update(skip_locked=True).correlate(None)
        connection.execute(usage.delete().where(sa.tuple_(*usage.primary_key).in_(unlocked)))


@contextmanager
def opened(settings: Settings) -> Iterator[Keys]:
    with closing(Database(settings.database)) as database:
        yield Keys(database)


def charge(connection: sa.Connection, owner: str, characters: int) -> None:
    """Raises if that is more than the owner's key has left, which undoes the transaction."""
    if row := connection.execute(sa.select(keys).filter_by(id=owner)).first():
        used = _add(connection, Meter.characters(owner), characters) - characters
        Key.model_validate(row._asdict()).check_quota(used, characters)


def _add(connection: sa.Connection, meter: Meter, amount: int) -> int:
    dialect: Any = sqlite if connection.dialect.name == "sqlite" else postgresql
    insert = dialect.insert(usage).values(**meter._asdict(), amount=amount)
    upsert = insert.on_conflict_do_update(
        index_elements=list(usage.primary_key), set_={"amount": usage.c.amount + amount}
    )
    total: int = connection.execute(upsert.returning(usage.c.amount)).scalar_one()
    return total


def _change(connection: sa.Connection, name: str, values: Mapping[str, Any]) -> None:
    if not connection.execute(keys.update().filter_by(name=name).values(dict(values))).rowcount:
        raise NotFound("No key has this name. `dragoman keys list` shows the names.")

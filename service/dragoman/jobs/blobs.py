"""A job's bytes. They lie in the database, which is all that replicas share."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from dragoman.database.connection import Database
from dragoman.database.tables import blobs
from dragoman_models.errors import NotFound

_PIECE_BYTES = 2**20

INPUTS = "inputs"
OUTPUTS = "outputs"
ORDER = (INPUTS, "order")


class Blob(NamedTuple):
    job_id: str
    folder: str
    name: str

    def write(self, connection: sa.Connection, data: bytes) -> None:
        connection.execute(blobs.delete().where(self._rows))
        for piece, start in enumerate(range(0, len(data), _PIECE_BYTES)):
            row = {"piece": piece, "data": data[start : start + _PIECE_BYTES]}
            connection.execute(blobs.insert(), self._asdict() | row)

    def read(self, connection: sa.Connection) -> bytes:
        """Empty if there is none."""
        query = sa.select(blobs.c.data).where(self._rows).order_by(blobs.c.piece)
        return b"".join(connection.scalars(query))

    def stream(self, database: Database, size: int) -> Iterator[bytes]:
        """A transaction a piece, so that a slow download holds no connection."""
        for piece, _ in enumerate(range(0, size, _PIECE_BYTES)):
            query = sa.select(blobs.c.data).where(self._rows, blobs.c.piece == piece)
            with database.transaction() as connection:
                data = connection.scalar(query)
            if data is None:
                raise NotFound("The job was deleted during the download.")
            yield data

    @property
    def _rows(self) -> sa.ColumnElement[bool]:
        return sa.and_(*(blobs.c[column] == value for column, value in self._asdict().items()))

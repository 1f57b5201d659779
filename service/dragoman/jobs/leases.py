"""The workers' side of the tables.

A worker holds a file by a lease that it keeps renewing. When it dies the lease runs out, and any
worker takes the file up from its checkpoints. Every write names the lease, so a worker that was
only slow cannot undo its successor's work.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from dragoman.database.connection import Database, now, reading, writing
from dragoman.database.tables import blobs, files, jobs, new_id
from dragoman.jobs.blobs import INPUTS, ORDER, OUTPUTS, Blob
from dragoman.jobs.translation import Order, TranslatedDocument
from dragoman.keys.store import charge
from dragoman.settings import Settings

# A crash takes the bystanders with it, so a file is blamed only for one that it had alone.
_CRASHES_BEFORE_RUNNING_ALONE = 2
_CRASHES_BEFORE_FAILING = 3


@dataclass(frozen=True)
class Lease:
    token: str
    job_id: str
    number: int
    name: str
    input: str
    input_bytes: int
    target: str
    crashes: int
    """Workers that died holding the file, since it last got any further."""

    @property
    def is_suspect(self) -> bool:
        return self.crashes >= _CRASHES_BEFORE_RUNNING_ALONE

    @property
    def is_fatal(self) -> bool:
        return self.crashes >= _CRASHES_BEFORE_FAILING

    def checkpoint(self, key: str) -> Blob:
        return Blob(self.job_id, f"checkpoints/{self.number}", key)


class Leases:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self._settings = database, settings

    @writing
    def claim(
        self, connection: sa.Connection, held: Collection[Lease], full_jobs: Collection[str]
    ) -> Lease | None:
        """The next file of the job that has waited longest for its turn."""
        time = now(connection)
        is_free = (files.c.available_at <= time) & files.c.lease.not_in([one.token for one in held])
        job_id = connection.scalar(
            sa.select(jobs.c.id)
            .where(jobs.c.expires_at.is_(None), jobs.c.id.not_in(full_jobs))
            .where(sa.exists().where(files.c.job_id == jobs.c.id, is_free))
            .order_by(jobs.c.served_at, jobs.c.created_at)
            .limit(1)
            .with_for_update(skip_locked=True)
        )
        query = sa.select(files).where(files.c.job_id == job_id, is_free).order_by(files.c.number)
        if job_id is None or (row := connection.execute(query.limit(1)).first()) is None:
            return None
        crashes = row.crashes + (row.status == "running")
        lease = Lease(
            new_id(), job_id, row.number, row.name, row.input, row.input_bytes, row.target, crashes
        )
        connection.execute(
            files.update()
            .filter_by(job_id=job_id, number=row.number)
            .values(status="running", lease=lease.token, crashes=crashes)
            .values(available_at=time + self._settings.job_lease_seconds)
        )
        self._lock(connection, job_id)
        return lease

    @writing
    def renew(self, connection: sa.Connection, progress: Mapping[Lease, float]) -> list[Lease]:
        """Returns those that are lost: cancelled, deleted, or taken over."""
        lost = []
        until = now(connection) + self._settings.job_lease_seconds
        # Jobs are locked in one order everywhere, so that replicas cannot deadlock.
        for job_id, leases in groupby(sorted(progress, key=_job_of), _job_of):
            self._lock(connection, job_id)
            for lease in leases:
                share = min(progress[lease], 1)
                furthest = sa.case((files.c.progress > share, files.c.progress), else_=share)
                if not _update(connection, lease, available_at=until, progress=furthest):
                    lost.append(lease)
        return lost

    @reading
    def order(self, connection: sa.Connection, job_id: str) -> Order | None:
        """None if the job has just ended."""
        stored = Blob(job_id, *ORDER).read(connection)
        return Order.model_validate_json(stored) if stored else None

    @reading
    def input(self, connection: sa.Connection, lease: Lease) -> bytes:
        return Blob(lease.job_id, INPUTS, lease.input).read(connection)

    @reading
    def load(self, connection: sa.Connection, lease: Lease, key: str) -> bytes:
        return lease.checkpoint(key).read(connection)

    @writing
    def save(self, connection: sa.Connection, lease: Lease, key: str, content: bytes) -> None:
        self._lock(connection, lease.job_id)
        if _update(connection, lease, crashes=0):
            lease.checkpoint(key).write(connection, content)

    @writing
    def charge(self, connection: sa.Connection, lease: Lease, characters: int) -> None:
        """Counts the file against its owner's quota, once however often it is taken up."""
        self._lock(connection, lease.job_id)
        row = files.update().filter_by(job_id=lease.job_id, number=lease.number, charged=False)
        if connection.execute(row.filter_by(lease=lease.token).values(charged=True)).rowcount:
            owner = sa.select(jobs.c.owner).filter_by(id=lease.job_id)
            charge(connection, connection.execute(owner).scalar_one(), characters)

    @writing
    def finish(self, connection: sa.Connection, lease: Lease, result: TranslatedDocument) -> None:
        values = asdict(result) | {"status": "done", "progress": 1}
        del values["data"]
        if self._end(connection, lease, output_bytes=len(result.data), **values):
            Blob(lease.job_id, OUTPUTS, str(lease.number)).write(connection, result.data)

    @writing
    def fail(self, connection: sa.Connection, lease: Lease, error: str) -> None:
        self._end(connection, lease, status="failed", error=error)

    @writing
    def release(self, connection: sa.Connection, lease: Lease) -> None:
        """Hands the file back, with no crash counted against it."""
        self._lock(connection, lease.job_id)
        _update(connection, lease, status="queued", lease="", available_at=0)

    @writing
    def sweep(self, connection: sa.Connection) -> int:
        """Deletes the jobs that have expired, and counts the files that are not finished."""
        expired = sa.select(jobs.c.id).where(jobs.c.expires_at <= now(connection))
        unclaimed = expired.with_for_update(skip_locked=True).correlate(None)
        connection.execute(jobs.delete().where(jobs.c.id.in_(unclaimed)))
        unfinished = sa.select(sa.func.count()).where(files.c.available_at.is_not(None))
        return connection.execute(unfinished).scalar_one()

    def _end(self, connection: sa.Connection, lease: Lease, **values: Any) -> bool:
        self._lock(connection, lease.job_id)
        if not _update(connection, lease, lease="", available_at=None, **values):
            return False
        checkpoints = lease.checkpoint("").folder
        connection.execute(blobs.delete().filter_by(job_id=lease.job_id, folder=checkpoints))
        others = sa.exists().where(files.c.job_id == lease.job_id, files.c.available_at >= 0)
        if not connection.scalar(sa.select(others)):
            close_job(connection, lease.job_id, self._settings)
        return True

    def _lock(self, connection: sa.Connection, job_id: str) -> None:
        """Also counts the time since the job was last served, unless nobody was working on it."""
        time = now(connection)
        since = time - jobs.c.served_at
        worked = sa.case((since < self._settings.job_lease_seconds, since), else_=0)
        connection.execute(
            jobs.update()
            .where(jobs.c.id == job_id)
            .values(served_at=time, worked_seconds=jobs.c.worked_seconds + worked)
        )


def close_job(connection: sa.Connection, job_id: str, settings: Settings) -> None:
    """Starts the time to its expiry. From now on, only the translations are kept."""
    time = now(connection)
    times = {"finished_at": time, "expires_at": time + 3600 * settings.job_hours}
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(times))
    connection.execute(blobs.delete().where(blobs.c.job_id == job_id, blobs.c.folder != OUTPUTS))


def _job_of(lease: Lease) -> str:
    return lease.job_id


def _update(connection: sa.Connection, held: Lease, /, **values: Any) -> bool:
    row = files.update().filter_by(job_id=held.job_id, number=held.number, lease=held.token)
    return bool(connection.execute(row.values(values)).rowcount)

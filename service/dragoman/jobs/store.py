"""Jobs as their owners see them. To anyone else, a job does not exist."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa

from dragoman.database.connection import Database, now, reading, writing
from dragoman.database.tables import files, jobs, new_id
from dragoman.jobs.blobs import OUTPUTS, Blob
from dragoman.jobs.downloads import zipped
from dragoman.jobs.inputs import Input
from dragoman.jobs.intake import accept
from dragoman.jobs.leases import close_job
from dragoman.jobs.status import Download, Job, JobFile, JobSummary, Status
from dragoman.jobs.translation import Order
from dragoman.settings import Settings
from dragoman_models.errors import Conflict, NotFound

_POLL_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.5)
_PROGRESS_FOR_AN_ESTIMATE = 0.01


class Jobs:
    def __init__(
        self, database: Database, settings: Settings, changed: Callable[[], None] = lambda: None
    ) -> None:
        """`changed` spares this process's worker the wait for its next look at the database."""
        self.database, self._settings, self._changed = database, settings, changed

    async def submit(self, owner: str, uploads: Sequence[Input], order: Order) -> Job:
        """Once this returns, the job is durable."""
        id = await self.database.run(
            lambda connection: accept(connection, self._settings, owner, uploads, order), True
        )
        self._changed()
        return await self.get(owner, id)

    @reading
    def get(self, connection: sa.Connection, owner: str, id: str) -> Job:
        summary = _summary(connection, _job(connection, owner, id))
        columns = (files.c[name] for name in JobFile.model_fields)
        query = sa.select(*columns).where(files.c.job_id == id).order_by(files.c.number)
        listed = [JobFile(**row._asdict()) for row in connection.execute(query)]
        return Job(**dict(summary), files=listed)

    async def wait(self, owner: str, id: str, seconds: float) -> Job:
        """The job when it has finished, on whichever replica, or as it is after that long."""
        clock, pauses = asyncio.get_running_loop().time, iter(_POLL_SECONDS)
        deadline = clock() + seconds
        while (left := deadline - clock()) > 0 and not await self._is_finished(owner, id):
            pause = min(next(pauses, _POLL_SECONDS[-1]), left)
            await asyncio.sleep(pause)
        return await self.get(owner, id)

    @reading
    def summaries(
        self, connection: sa.Connection, owner: str, limit: int, offset: int = 0
    ) -> list[JobSummary]:
        """Newest first."""
        query = _owned(connection, owner).order_by(jobs.c.created_at.desc())
        rows = connection.execute(query.limit(limit).offset(offset)).all()
        return [_summary(connection, row) for row in rows]

    async def cancel(self, owner: str, id: str) -> Job:
        """Files that are done can still be downloaded. A finished job stays as it is."""
        await self._cancel(owner, id)
        self._changed()
        return await self.get(owner, id)

    async def delete(self, owner: str, id: str) -> None:
        await self._delete(owner, id)
        self._changed()

    @reading
    def download(
        self, connection: sa.Connection, owner: str, id: str, number: int | None = None
    ) -> Download:
        """The file of that number, or all: a zip, unless one file went into one target."""
        job = _job(connection, owner, id)
        query = sa.select(*files.c["number", "path", "status", "error", "output_bytes"])
        query = query.where(files.c.job_id == id).order_by(files.c.number)
        rows = connection.execute(query if number is None else query.filter_by(number=number)).all()
        if not rows:
            raise NotFound(f"The job has no file {number}. Its status lists their numbers.")
        if job.finished_at is None and (number is None or rows[0].status in ("queued", "running")):
            raise Conflict("The translation is not finished. Download it once its status is done.")
        done = [
            Download(
                row.path,
                row.output_bytes,
                Blob(id, OUTPUTS, str(row.number)).stream(self.database, row.output_bytes),
            )
            for row in rows
            if row.status == "done"
        ]
        if not done:
            raise Conflict(f"Nothing was translated. {rows[0].error or 'The job was cancelled.'}")
        if number is None and job.zipped:
            return Download("translations.zip", None, zipped(done))
        return Download(PurePosixPath(done[0].name).name, done[0].size, done[0].pieces)

    @writing
    def link(self, connection: sa.Connection, owner: str, id: str) -> str:
        """A secret with which anyone may download the job, for as long as it is kept."""
        _job(connection, owner, id, lock=True)
        connection.execute(jobs.update().filter_by(id=id).values(link=(link := new_id())))
        return link

    @reading
    def linked(self, connection: sa.Connection, link: str) -> tuple[str, str]:
        """The job's owner and id."""
        job = connection.execute(sa.select(jobs.c.owner, jobs.c.id).filter_by(link=link)).first()
        if job is None:
            raise NotFound("There is no such file. It may have expired; send it again.")
        return job.owner, job.id

    @reading
    def _is_finished(self, connection: sa.Connection, owner: str, id: str) -> bool:
        return _job(connection, owner, id).finished_at is not None

    @writing
    def _cancel(self, connection: sa.Connection, owner: str, id: str) -> None:
        if _job(connection, owner, id, lock=True).finished_at is None:
            unfinished = files.update().where(files.c.job_id == id, files.c.available_at >= 0)
            connection.execute(unfinished.values(status="cancelled", available_at=None, lease=""))
            connection.execute(jobs.update().where(jobs.c.id == id).values(cancelled=True))
            close_job(connection, id, self._settings)

    @writing
    def _delete(self, connection: sa.Connection, owner: str, id: str) -> None:
        _job(connection, owner, id, lock=True)
        connection.execute(jobs.delete().where(jobs.c.id == id))


def _owned(connection: sa.Connection, owner: str) -> sa.Select[Any]:
    is_kept = jobs.c.expires_at.is_(None) | (jobs.c.expires_at > now(connection))
    return sa.select(jobs).where(jobs.c.owner == owner, is_kept)


def _job(connection: sa.Connection, owner: str, id: str, lock: bool = False) -> sa.Row[Any]:
    query = _owned(connection, owner).where(jobs.c.id == id)
    job = connection.execute(query.with_for_update() if lock else query).first()
    if job is None:
        raise NotFound("There is no job with this id. It may have expired; send the files again.")
    return job


def _summary(connection: sa.Connection, job: sa.Row[Any]) -> JobSummary:
    groups = connection.execute(
        sa.select(
            files.c.status,
            sa.func.count().label("files"),
            sa.func.sum(files.c.weight).label("weight"),
            sa.func.sum(files.c.weight * files.c.progress).label("done"),
            sa.func.sum(files.c.characters).label("characters"),
        )
        .where(files.c.job_id == job.id)
        .group_by(files.c.status)
    ).all()
    counts: dict[Status, int] = {group.status: group.files for group in groups}
    work = [group for group in groups if group.status != "failed"]
    progress = sum(one.done for one in work) / sum(one.weight for one in work) if work else 1
    status, seconds_left = _status(job, counts), None
    if job.finished_at is not None:
        seconds_left = 0
    elif progress >= _PROGRESS_FOR_AN_ESTIMATE:
        seconds_left = round(job.worked_seconds * (1 - progress) / progress, 1)
    return JobSummary(
        id=job.id,
        name=connection.scalar(sa.select(files.c.name).filter_by(job_id=job.id, number=1)) or "",
        status=status,
        targets=job.targets,
        progress=round(progress, 4),
        seconds_left=seconds_left,
        counts=counts,
        characters=sum(group.characters or 0 for group in groups),
        created_at=job.created_at,
        finished_at=job.finished_at,
        expires_at=job.expires_at,
    )


def _status(job: sa.Row[Any], counts: dict[Status, int]) -> Status:
    if job.finished_at is None:
        return "running" if job.served_at else "queued"
    if job.cancelled:
        return "cancelled"
    return "done" if "done" in counts else "failed"

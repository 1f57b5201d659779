"""Writes a new job's rows, within the limits on what may be queued."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from dragoman.database.connection import now
from dragoman.database.tables import files, jobs, new_id
from dragoman.documents import output_name
from dragoman.documents.limits import MAX_EXPANDED_BYTES, MIB, check_size
from dragoman.jobs.blobs import INPUTS, ORDER, Blob
from dragoman.jobs.inputs import DistinctNames, Input, estimated_characters, is_zip
from dragoman.jobs.translation import Order
from dragoman.settings import Settings
from dragoman_models.errors import InvalidInput, Overloaded, TooLarge

MAX_TRANSLATIONS = 10_000
"""Files times targets, in one job."""
_ROW_BYTES = 4096


def accept(
    connection: sa.Connection,
    settings: Settings,
    owner: str,
    uploads: Sequence[Input],
    order: Order,
) -> str:
    """The id of the new job. Its files are queued, but for those that can be seen to be bad."""
    inputs = _unpacked(uploads, len(order.targets))
    asked = order.model_dump_json().encode()
    # A translation is taken to be as large as its original.
    reserved = len(asked) + sum(one.size + _ROW_BYTES for one in inputs) * (1 + len(order.targets))
    _check_room(connection, settings, owner, reserved)
    job_id = new_id()
    connection.execute(
        jobs.insert().values(
            id=job_id,
            owner=owner,
            targets=order.targets,
            zipped=len(inputs) * len(order.targets) > 1 or is_zip(uploads[0].name),
            reserved_bytes=reserved,
            created_at=now(connection),
        )
    )
    Blob(job_id, *ORDER).write(connection, asked)
    rows = list(_stored(connection, job_id, inputs, order.targets))
    if all(row["error"] for row in rows):
        raise InvalidInput(rows[0]["error"])
    connection.execute(files.insert(), [row | {"number": at} for at, row in enumerate(rows, 1)])
    return job_id


def _unpacked(uploads: Sequence[Input], targets: int) -> list[Input]:
    inputs: list[Input] = []
    for one in (one for upload in uploads for one in upload.unpacked()):
        inputs.append(one)
        if len(inputs) * targets > MAX_TRANSLATIONS:
            raise TooLarge(
                f"A job may make {MAX_TRANSLATIONS:,} translations, files times targets. Split it."
            )
    if not inputs:
        raise InvalidInput("There is no file to translate. Send at least one.")
    check_size(sum(one.size for one in inputs), MAX_EXPANDED_BYTES, "The job's content")
    return inputs


def _check_room(connection: sa.Connection, settings: Settings, owner: str, needed: int) -> None:
    room = settings.job_storage_mib * MIB
    check_size(needed, room, "The job with its translations")
    unfinished = sa.select(sa.func.count()).where(
        jobs.c.owner == owner, jobs.c.finished_at.is_(None)
    )
    if connection.execute(unfinished).scalar_one() >= settings.max_jobs:
        raise Overloaded(
            f"You have {settings.max_jobs:,} unfinished jobs, the limit. Wait, or cancel one."
        )
    if (connection.scalar(sa.select(sa.func.sum(jobs.c.reserved_bytes))) or 0) + needed > room:
        raise Overloaded("The storage for jobs is full. Delete finished jobs, or try again later.")


def _stored(
    connection: sa.Connection, job_id: str, inputs: Sequence[Input], targets: Sequence[str]
) -> Iterator[dict[str, Any]]:
    names = DistinctNames()
    for position, one in enumerate(inputs):
        data, error = b"", one.error
        try:
            data = one.read()
        except InvalidInput as damage:
            error = f"{one.name}: {damage}"
        Blob(job_id, INPUTS, str(position)).write(connection, data)
        path, weight = names.take(output_name(one.name)), estimated_characters(data)
        for target in targets:
            yield {
                "job_id": job_id,
                "name": one.name,
                "path": f"{target}/{path}" if len(targets) > 1 else path,
                "input": str(position),
                "input_bytes": len(data),
                "target": target,
                "status": "failed" if error else "queued",
                "weight": weight,
                "available_at": None if error else 0,
                "error": error,
            }

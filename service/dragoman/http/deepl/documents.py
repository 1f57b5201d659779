"""Documents. DeepL's id and key are the two halves of a job's id."""

import math
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile

from dragoman.http.callers import owner_of, start_job, stores_of
from dragoman.http.deepl.options import Translating, unsupported
from dragoman.http.documents import BINARY, attachment
from dragoman.http.parameters import Parameters
from dragoman.jobs.inputs import Input
from dragoman.jobs.status import Job
from dragoman.options import Options

router = APIRouter(prefix="/v2/document")

_STATUSES = {"queued": "queued", "running": "translating", "done": "done"}
# A client that finds a document unfinished sleeps for five seconds, so a short wait saves time.
_WAIT_SECONDS = 2


class Upload(Translating):
    file: UploadFile
    filename: str | None = None
    output_format: str | None = None
    enable_watermark: bool = False


class Handle(Parameters):
    document_key: str


_HANDLE = Handle.documented(document_key="As the upload returned it")


@router.post("")
async def upload_document(
    request: Request, given: Annotated[Upload, Form(media_type="multipart/form-data")]
) -> dict[str, str]:
    upload = Input.uploaded(given.filename or given.file.filename, given.file.file)
    extension = PurePosixPath(upload.name).suffix.lower()
    if given.output_format and f".{given.output_format.lower()}" != extension:
        raise unsupported("output_format", "A document keeps its format.")
    if given.enable_watermark:
        raise unsupported("enable_watermark", "This server adds nothing to a document.")
    options = Options.given(source=given.source_lang)
    job = await start_job(request, [upload], [given.target_lang], options, given.glossary_id)
    half = len(job.id) // 2
    return {"document_id": job.id[:half].upper(), "document_key": job.id[half:].upper()}


@router.post("/{id}", openapi_extra=_HANDLE)
async def document_status(request: Request, id: str) -> dict[str, Any]:
    job = await _job(request, id)
    reply: dict[str, Any] = {"document_id": id, "status": _STATUSES.get(job.status, "error")}
    if job.status == "done":
        reply["billed_characters"] = job.characters
    elif job.finished_at:
        reply["error_message"] = job.files[0].error or "The translation was cancelled."
    elif job.seconds_left is not None:
        reply["seconds_remaining"] = math.ceil(job.seconds_left)
    return reply


@router.post("/{id}/result", response_class=Response, responses=BINARY, openapi_extra=_HANDLE)
async def download_document(request: Request, id: str) -> Response:
    """May be repeated until the job expires, so that a broken download loses nothing."""
    job = await _job(request, id)
    if not job.finished_at:
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "The document is not ready yet.")
    return attachment(await (await stores_of(request)).jobs.download(owner_of(request), job.id))


async def _job(request: Request, id: str) -> Job:
    job_id = (id + (await Handle.of(request)).document_key).lower()
    return await (await stores_of(request)).jobs.wait(owner_of(request), job_id, _WAIT_SECONDS)

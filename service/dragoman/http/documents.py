"""Jobs: send documents, follow them and fetch their translations."""

import json
import mimetypes
import re
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Form, Path, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from dragoman.http.callers import owner_of, start_job, stores_of, while_connected
from dragoman.jobs.inputs import Input
from dragoman.jobs.status import Download, Job, JobSummary
from dragoman.jobs.translation import off_loop
from dragoman.options import Options
from dragoman_models.errors import InvalidInput
from dragoman_models.routes import Quality

router = APIRouter(prefix="/v1/documents", tags=["Documents"])

BINARY: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}
Wait = Annotated[
    float, Query(ge=0, le=600, description="Answer when the job ends, or after these seconds.")
]


class DocumentsForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: list[UploadFile] = Field(description="A document, or a zip of them. May be repeated.")
    target: list[str] = Field(description="Such as de, or de,fr. May be repeated.")
    source: str | None = Field(default=None, description="Detected for each file if missing.")
    quality: Quality = "balanced"
    glossary_id: str | None = Field(default=None, description="A stored glossary.")
    glossary: str | None = Field(default=None, description="Terms and translations, in JSON.")
    do_not_translate: list[str] = Field(default=[], description="A term. May be repeated.")

    def options(self) -> Options:
        try:
            terms = json.loads(self.glossary or "{}")
        except (ValueError, RecursionError) as error:
            raise InvalidInput('glossary: Send JSON, like {"cart": "Korb"}.') from error
        return Options.given(
            source=self.source,
            quality=self.quality,
            glossary=terms,
            do_not_translate=[term for term in self.do_not_translate if term],
        )


class JobsReply(BaseModel):
    jobs: list[JobSummary]


@router.post("", status_code=HTTPStatus.ACCEPTED)
async def submit(
    request: Request,
    response: Response,
    form: Annotated[DocumentsForm, Form(media_type="multipart/form-data")],
) -> Job:
    """Starts a job, which translates every file into every target and outlasts a restart."""
    options = await off_loop(form.options)
    uploads = [Input.uploaded(file.filename, file.file) for file in form.file]
    job = await start_job(request, uploads, form.target, options, form.glossary_id)
    response.headers["Location"] = request.url_for("job_status", id=job.id).path
    return job


@router.get("")
async def list_jobs(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> JobsReply:
    """Your jobs, newest first, without their files."""
    jobs = (await stores_of(request)).jobs
    return JobsReply(jobs=await jobs.summaries(owner_of(request), limit, offset))


@router.get("/{id}")
async def job_status(request: Request, id: str, wait: Wait = 0) -> Job:
    """Progress, time left, and each file's warnings or error."""
    jobs = (await stores_of(request)).jobs
    return await while_connected(request, jobs.wait(owner_of(request), id, wait))


@router.get("/{id}/download", response_class=Response, responses=BINARY)
async def download(request: Request, id: str, wait: Wait = 0) -> Response:
    """The translation, or a zip if the job has several or came as one. 409 until it ends."""
    if wait:
        await job_status(request, id, wait)
    return attachment(await (await stores_of(request)).jobs.download(owner_of(request), id))


@router.get("/{id}/files/{number}", response_class=Response, responses=BINARY)
async def download_file(
    request: Request, id: str, number: Annotated[int, Path(ge=1, lt=2**31)]
) -> Response:
    """One translation, as soon as it is done."""
    return attachment(await (await stores_of(request)).jobs.download(owner_of(request), id, number))


@router.post("/{id}/cancel")
async def cancel(request: Request, id: str) -> Job:
    """Stops the job. The files that are done can still be downloaded."""
    return await (await stores_of(request)).jobs.cancel(owner_of(request), id)


@router.delete("/{id}", status_code=HTTPStatus.NO_CONTENT)
async def delete(request: Request, id: str) -> None:
    """Stops the job, and erases it with its files."""
    await (await stores_of(request)).jobs.delete(owner_of(request), id)


def attachment(download: Download) -> Response:
    """A browser saves it, and never runs a translated page's scripts on this origin."""
    plain = re.sub(r"[^\w .()-]", "_", download.name, flags=re.ASCII)
    headers = {
        "Content-Disposition": f'attachment; filename="{plain}"; '
        f"filename*=UTF-8''{quote(download.name, safe='')}",
        # Set as a header, since Starlette would declare any text to be UTF-8.
        "Content-Type": mimetypes.guess_type(plain)[0] or "application/octet-stream",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    if download.size is not None:
        headers["Content-Length"] = str(download.size)
    return StreamingResponse(download.pieces, headers=headers)

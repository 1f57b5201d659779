"""What callers give to a job, and what they see of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from dragoman.text.checks import Check

Status = Literal["queued", "running", "done", "failed", "cancelled"]


@dataclass(frozen=True, slots=True)
class FileWarning:
    """About the whole file, or about one sentence that failed a check."""

    message: str
    check: Check | None = None
    sentence: str | None = None


class JobFile(BaseModel):
    """One file's translation into one target."""

    number: int
    name: str = Field(description="As it was sent.", examples=["handbook.docx"])
    path: str = Field(description="Of its translation, in the zip.", examples=["de/handbook.docx"])
    target: str
    status: Status
    progress: float
    source: str | None
    route: str | None
    characters: int | None
    warnings: list[FileWarning]
    error: str | None


class JobSummary(BaseModel):
    id: str
    name: str = Field(description="Of its first file.")
    status: Status = Field(description="done if any file was translated, failed if none was.")
    targets: list[str]
    progress: float = Field(description="From 0 to 1.")
    seconds_left: float | None = Field(description="An estimate, null until there is one.")
    counts: dict[Status, int] = Field(description="Of its files.", examples=[{"done": 2}])
    characters: int = Field(description="In the files that are done.")
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None


class Job(JobSummary):
    files: list[JobFile]


@dataclass(frozen=True)
class Download:
    name: str
    size: int | None
    pieces: Iterator[bytes]
    """Blocks: iterate on a thread."""

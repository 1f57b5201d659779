"""Stored glossaries."""

from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from dragoman.glossaries import Glossary, GlossaryEdit
from dragoman.glossaries.listing import GlossarySummary, StoredGlossary
from dragoman.glossaries.sheets import read_sheet
from dragoman.http.callers import owner_of, stores_of
from dragoman.jobs.inputs import safe_name
from dragoman.jobs.translation import off_loop, target_codes
from dragoman_models.languages import Direction

router = APIRouter(prefix="/v1/glossaries", tags=["Glossaries"])


class SheetForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = Field(description="CSV or TSV, in any common encoding.")
    name: str | None = Field(default=None, description="By default, the file's.")
    source: str | None = Field(default=None, description="Needed unless a header row names it.")
    target: list[str] = Field(default=[], description="Needed unless a header row names it.")
    do_not_translate: list[str] = Field(default=[], description="A term. May be repeated.")

    def glossary(self) -> Glossary:
        path, targets = safe_name(self.file.filename or ""), target_codes(self.target)
        return Glossary.given(
            name=self.name or PurePosixPath(path).stem,
            dictionaries=read_sheet(self.file.file.read(), path, self.source or None, targets),
            do_not_translate=[term for term in self.do_not_translate if term],
        )


class Replacement(Glossary):
    """Takes back what GET gave, whose id and times it ignores."""

    id: str | None = None
    created_at: str | None = None
    updated_at: str | None = None


class GlossariesReply(BaseModel):
    glossaries: list[GlossarySummary]


@router.post("", status_code=HTTPStatus.CREATED)
async def create(request: Request, glossary: Glossary) -> StoredGlossary:
    """Stores a glossary. Give its id as `glossary_id` with a text or a document."""
    return await (await stores_of(request)).glossaries.create(owner_of(request), glossary)


@router.post("/import", status_code=HTTPStatus.CREATED)
async def import_sheet(
    request: Request, form: Annotated[SheetForm, Form(media_type="multipart/form-data")]
) -> StoredGlossary:
    """Stores a glossary from a spreadsheet, with a dictionary for each target column."""
    return await create(request, await off_loop(form.glossary))


@router.get("")
async def list_glossaries(request: Request) -> GlossariesReply:
    """Your glossaries, oldest first, without their entries."""
    glossaries = (await stores_of(request)).glossaries
    return GlossariesReply(glossaries=await glossaries.summaries(owner_of(request)))


@router.get("/{id}")
async def get(request: Request, id: str) -> StoredGlossary:
    """A glossary with its entries."""
    return await (await stores_of(request)).glossaries.get(owner_of(request), id)


@router.put("/{id}")
async def replace(request: Request, id: str, glossary: Replacement) -> StoredGlossary:
    """Replaces all but the id. Jobs that were accepted before keep the old terms."""
    glossaries = (await stores_of(request)).glossaries
    return await glossaries.edit(owner_of(request), id, lambda old: glossary)


@router.patch("/{id}")
async def edit(request: Request, id: str, change: GlossaryEdit) -> StoredGlossary:
    """Renames it, adds or changes entries, or replaces the terms that are not translated."""
    return await (await stores_of(request)).glossaries.edit(owner_of(request), id, change)


@router.delete("/{id}/dictionaries/{direction}")
async def delete_dictionary(request: Request, id: str, direction: str) -> StoredGlossary:
    """Removes the dictionary of one direction, such as en-de."""
    glossaries, pair = (await stores_of(request)).glossaries, Direction.parse(direction)
    return await glossaries.edit(owner_of(request), id, lambda old: old.without_dictionary(pair))


@router.delete("/{id}", status_code=HTTPStatus.NO_CONTENT)
async def delete(request: Request, id: str) -> None:
    """Deletes a glossary."""
    await (await stores_of(request)).glossaries.delete(owner_of(request), id)

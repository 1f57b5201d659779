"""Glossaries. Those of version 3 have any number of dictionaries, and those of version 2 one."""

from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response

from dragoman.glossaries import Glossary, Name
from dragoman.glossaries.listing import DictionarySummary, GlossarySummary, StoredGlossary
from dragoman.http import glossaries as native
from dragoman.http.callers import owner_of, stores_of
from dragoman.http.deepl.entries import Entries, Pair, tab_separated
from dragoman.http.parameters import Parameters
from dragoman.jobs.translation import off_loop
from dragoman_models.errors import InvalidInput

router = APIRouter()

_EXAMPLE = {"source_lang": "en", "target_lang": "de", "entries": "dashboard\tÜbersicht"}


class Bilingual(Entries):
    name: Name


class Multilingual(Parameters):
    name: Name | None = None
    dictionaries: tuple[Entries, ...] = ()


@router.post(
    "/v2/glossaries",
    status_code=HTTPStatus.CREATED,
    openapi_extra=Bilingual.documented(name="Shop", **_EXAMPLE),
)
async def create_bilingual(request: Request) -> dict[str, Any]:
    given = await Bilingual.of(request)
    return _bilingual(await _create(request, given.name, [given]))


@router.get("/v2/glossaries")
async def list_bilingual(request: Request) -> dict[str, Any]:
    listed = (await native.list_glossaries(request)).glossaries
    return {"glossaries": [_bilingual(one) for one in listed if len(one.dictionaries) == 1]}


@router.get("/v2/glossaries/{id}")
async def get_bilingual(request: Request, id: str) -> dict[str, Any]:
    return _bilingual((await _with_one_dictionary(request, id)).summary())


@router.get("/v2/glossaries/{id}/entries", response_class=Response)
async def bilingual_entries(request: Request, id: str) -> Response:
    (dictionary,) = (await _with_one_dictionary(request, id)).dictionaries
    return Response(tab_separated(dictionary), media_type="text/tab-separated-values")


@router.post("/v3/glossaries", status_code=HTTPStatus.CREATED)
async def create_multilingual(request: Request) -> dict[str, Any]:
    """Takes `name` and `dictionaries`, each like the body of a PUT."""
    given = await Multilingual.of(request)
    return _multilingual(await _create(request, given.name, given.dictionaries))


@router.get("/v3/glossaries")
async def list_multilingual(request: Request) -> dict[str, Any]:
    listed = (await native.list_glossaries(request)).glossaries
    return {"glossaries": [_multilingual(one) for one in listed]}


@router.get("/v3/glossaries/{id}")
async def get_multilingual(request: Request, id: str) -> dict[str, Any]:
    return _multilingual((await native.get(request, id)).summary())


@router.patch("/v3/glossaries/{id}")
async def edit_multilingual(request: Request, id: str) -> dict[str, Any]:
    """Takes a new `name`, or `dictionaries` whose entries are added."""
    given = await Multilingual.of(request)

    def change(old: Glossary) -> Glossary:
        named = old.model_copy(update={"name": given.name or old.name})
        return named.with_dictionaries([one.dictionary() for one in given.dictionaries], merge=True)

    return _multilingual((await _edit(request, id, change)).summary())


@router.delete("/v2/glossaries/{id}", status_code=HTTPStatus.NO_CONTENT)
@router.delete("/v3/glossaries/{id}", status_code=HTTPStatus.NO_CONTENT)
async def delete_glossary(request: Request, id: str) -> None:
    await native.delete(request, id)


@router.get("/v3/glossaries/{id}/entries")
async def multilingual_entries(request: Request, id: str) -> dict[str, Any]:
    """Of the dictionary that `source_lang` and `target_lang` name."""
    pair = await Pair.of(request)
    entries = tab_separated((await native.get(request, id)).dictionary(pair.direction))
    return {"dictionaries": [dict(pair, entries=entries, entries_format="tsv")]}


@router.put("/v3/glossaries/{id}/dictionaries", openapi_extra=Entries.documented(**_EXAMPLE))
async def replace_dictionary(request: Request, id: str) -> dict[str, Any]:
    dictionary = await off_loop((await Entries.of(request)).dictionary)
    await _edit(request, id, lambda old: old.with_dictionaries([dictionary]))
    return _dictionary(DictionarySummary.of(dictionary))


@router.delete("/v3/glossaries/{id}/dictionaries", status_code=HTTPStatus.NO_CONTENT)
async def remove_dictionary(request: Request, id: str) -> None:
    """The one that `source_lang` and `target_lang` name."""
    pair = await Pair.of(request)
    await _edit(request, id, lambda old: old.without_dictionary(pair.direction))


async def _create(request: Request, name: str | None, given: Sequence[Entries]) -> GlossarySummary:
    glossary = await off_loop(
        lambda: Glossary.given(name=name, dictionaries=[one.dictionary() for one in given])
    )
    return (await native.create(request, glossary)).summary()


async def _edit(
    request: Request, id: str, change: Callable[[Glossary], Glossary]
) -> StoredGlossary:
    return await (await stores_of(request)).glossaries.edit(owner_of(request), id, change)


async def _with_one_dictionary(request: Request, id: str) -> StoredGlossary:
    glossary = await native.get(request, id)
    if len(glossary.dictionaries) != 1:
        raise InvalidInput("The glossary is not of one language pair. Use /v3/glossaries.")
    return glossary


def _bilingual(glossary: GlossarySummary) -> dict[str, Any]:
    return _identity(glossary) | {"ready": True} | _dictionary(glossary.dictionaries[0])


def _multilingual(glossary: GlossarySummary) -> dict[str, Any]:
    return _identity(glossary) | {"dictionaries": list(map(_dictionary, glossary.dictionaries))}


def _identity(glossary: GlossarySummary) -> dict[str, Any]:
    # The Python client needs the fraction, even if it is zero.
    created = f"{glossary.created_at:%Y-%m-%dT%H:%M:%S.%f}Z"
    return {"glossary_id": glossary.id, "name": glossary.name, "creation_time": created}


def _dictionary(one: DictionarySummary) -> dict[str, Any]:
    return {"source_lang": one.source, "target_lang": one.target, "entry_count": one.entry_count}

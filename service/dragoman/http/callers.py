"""Who is calling, and the work that every protocol does for them in the same way."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from fastapi import HTTPException, Request

from dragoman.glossaries import Glossary, translate_with_glossary
from dragoman.jobs.inputs import Input
from dragoman.jobs.status import Job
from dragoman.jobs.translation import Order
from dragoman.keys import EVERYONE, Forbidden, Key, Meter
from dragoman.keys.ring import Keyring
from dragoman.options import Options
from dragoman.results import Translation
from dragoman.storage import Storage, Stores
from dragoman.translator import Translator

Result = TypeVar("Result")

_CLIENT_CLOSED_REQUEST = 499  # nginx's status, which only the metrics will see.


def translator_of(request: Request) -> Translator:
    translator: Translator = request.app.state.translator
    return translator


def keyring_of(request: Request) -> Keyring:
    storage: Storage = request.app.state.storage
    return storage.keyring


def key_of(request: Request) -> Key | None:
    """Who is calling. None on a server without keys."""
    key: Key | None = request.scope.get("state", {}).get("key")
    return key


def owner_of(request: Request) -> str:
    """Whose jobs and glossaries the request sees. Without keys, all callers are one."""
    return key.id if (key := key_of(request)) else EVERYONE


async def require_admin(request: Request) -> None:
    """A dependency for the routes that manage the server."""
    key = key_of(request)
    if key is None or key.scope != "admin":
        raise Forbidden(
            "Managing the server takes an admin key. Run `dragoman keys create NAME --admin`."
        )


async def stores_of(request: Request) -> Stores:
    storage: Storage = request.app.state.storage
    return await storage.stores()


async def translate_for(
    request: Request, texts: Sequence[str], options: Options, glossary_id: str | None = None
) -> list[Translation]:
    """Counts against the caller's quota, unless it fails or the caller hangs up."""
    glossary = await _glossary(request, glossary_id)
    with keyring_of(request).spending(key_of(request), sum(map(len, texts))):
        work = translate_with_glossary(translator_of(request), texts, options, glossary)
        return await while_connected(request, work)


async def start_job(
    request: Request,
    uploads: Sequence[Input],
    targets: Sequence[str],
    options: Options,
    glossary_id: str | None = None,
) -> Job:
    """Its files count against the quota as they are read. With none left, it is refused now."""
    if key := key_of(request):
        key.check_quota(keyring_of(request).used(Meter.characters(key.id)), wanted=1)
    glossary = await _glossary(request, glossary_id)
    order = Order.checked(translator_of(request), targets, options, glossary)
    return await (await stores_of(request)).jobs.submit(owner_of(request), uploads, order)


async def _glossary(request: Request, id: str | None) -> Glossary | None:
    return await (await stores_of(request)).glossaries.get(owner_of(request), id) if id else None


def caller_left() -> HTTPException:
    return HTTPException(_CLIENT_CLOSED_REQUEST, "The caller has left.")


async def while_connected(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Cancels the work if the caller hangs up. The request's body must have been read."""
    working = asyncio.current_task()
    assert working is not None
    watching: asyncio.Task[None] | None = None

    async def cancel_on_disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        working.cancel()

    def watch() -> None:
        nonlocal watching
        watching = asyncio.create_task(cancel_on_disconnect())

    # An answer from the cache never yields to the loop, and so never pays for a task.
    soon = working.get_loop().call_soon(watch)
    try:
        return await work
    except asyncio.CancelledError:
        if watching and watching.done() and not working.uncancel():
            raise caller_left() from None
        raise
    finally:
        (watching or soon).cancel()

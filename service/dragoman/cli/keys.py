"""`dragoman keys`."""

import asyncio
import json
import sys
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

import rich
import typer
from pydantic import ValidationError
from rich.table import Table

from dragoman.keys import MAX_LIMIT, Grant, KeyReport, Meter
from dragoman.keys.store import Keys, opened
from dragoman.settings import Settings
from dragoman_models.errors import InvalidInput

app = typer.Typer(
    help="Create, list and revoke API keys. A running server follows within seconds.",
    no_args_is_help=True,
)

Result = TypeVar("Result")
Name = Annotated[str, typer.Argument(help="Says whose key it is, such as shop.")]
Limit = Annotated[int | None, typer.Option(min=0, max=MAX_LIMIT, help="0 is no limit.")]


def _run(call: Callable[[Keys], Coroutine[Any, Any, Result]]) -> Result:
    with opened(Settings.given()) as keys:
        return asyncio.run(call(keys))


def _show_once(secret: str) -> None:
    print(secret)
    print("Keep this key: it is not shown again. Every request now needs a key.", file=sys.stderr)


@app.command()
def create(
    name: Name,
    admin: Annotated[bool, typer.Option("--admin", help="May manage models and routes.")] = False,
    requests_per_minute: Limit = None,
    characters_per_month: Limit = None,
) -> None:
    """Make a key and print it. From the first key on, the server asks for one.

    Example: dragoman keys create shop --requests-per-minute 600
    """
    try:
        grant = Grant(
            name=name,
            scope="admin" if admin else "translate",
            requests_per_minute=requests_per_minute or None,
            characters_per_month=characters_per_month or None,
        )
    except ValidationError as error:
        raise InvalidInput("Name the key with up to 64 letters, digits and hyphens.") from error
    _show_once(_run(lambda keys: keys.create(grant)))


@app.command("list")
def list_keys(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show the keys, their limits, and the characters that they have used this month.

    Example: dragoman keys list --json
    """
    snapshot = _run(Keys.snapshot)
    reports = [
        KeyReport(**dict(key), characters=snapshot.used.get(Meter.characters(key.id), 0))
        for key in snapshot.keys.values()
    ]
    if as_json:
        print(json.dumps([key.model_dump(mode="json") for key in reports], indent=2))
        return
    table = Table("Name", "Scope", "Requests a minute", "Characters", "Quota", "Created", box=None)
    for key in reports:
        table.add_row(
            key.name,
            "revoked" if key.revoked_at else key.scope,
            f"{key.requests_per_minute:,}" if key.requests_per_minute else "",
            f"{key.characters:,}",
            f"{key.characters_per_month:,}" if key.characters_per_month else "",
            f"{key.created_at:%Y-%m-%d}",
        )
    rich.print(table if reports else "There are no keys. Run `dragoman keys create NAME`.")


@app.command()
def limit(
    name: Name, requests_per_minute: Limit = None, characters_per_month: Limit = None
) -> None:
    """Change a key's limits.

    Example: dragoman keys limit shop --characters-per-month 5000000
    """
    given = {
        "requests_per_minute": requests_per_minute,
        "characters_per_month": characters_per_month,
    }
    limits = {field: value or None for field, value in given.items() if value is not None}
    if not limits:
        raise InvalidInput("Give --requests-per-minute, --characters-per-month or both.")
    _run(lambda keys: keys.limit(name, limits))


@app.command()
def rotate(name: Name) -> None:
    """Replace a lost, leaked or revoked key. The new one keeps its limits, jobs and glossaries.

    Example: dragoman keys rotate shop
    """
    _show_once(_run(lambda keys: keys.rotate(name)))


@app.command()
def revoke(name: Name) -> None:
    """Stop a key from working. Revoking the last one does not open the server.

    Example: dragoman keys revoke shop
    """
    _run(lambda keys: keys.revoke(name))

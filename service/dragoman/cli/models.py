"""`dragoman models`: fetch, import, list and remove models."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from dragoman_models.catalog import Catalog
from dragoman_models.errors import Conflict
from dragoman_models.importers import import_model
from dragoman_models.importers.reports import Notice, Report, Step
from dragoman_models.languages import Direction, language_code
from dragoman_models.manifest import Manifest, Precision
from dragoman_models.pull import STARTER, pull, route_import
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore, default_home

app = typer.Typer(no_args_is_help=True, help="Fetch, import, list and remove models.")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Reference = Annotated[str, typer.Argument(help="NAME@VERSION, or NAME for its newest version.")]


def pull_with_progress(directions: Sequence[Direction], routes: RouteStore) -> list[Route]:
    """Pulls, with bars and notices on stderr. Returns the live route of each direction."""
    with _progress() as report:
        return pull(directions, routes, report)


@app.command("pull")
def pull_command(
    directions: Annotated[
        list[str] | None,
        typer.Argument(help="Such as de-fr. By default, the six among en, de and fr."),
    ] = None,
) -> None:
    """Fetch the best available models for some directions, and route them.

    Run it again to move up once a better model can be had. Your own routes are kept.

    Example: dragoman models pull de-fr fr-de
    """
    wanted = _directions(",".join(directions or ())) or STARTER
    for route in pull_with_progress(wanted, _routes()):
        print(f"{route.direction}: {' + '.join(route.forward) or f'through {route.via}'}")


@app.command("import")
def import_command(
    origin: Annotated[str, typer.Argument(help="A hub name, a folder or an .argosmodel file.")],
    name: Annotated[str | None, typer.Option(help="Its name in the store.")] = None,
    pairs: Annotated[
        str, typer.Option(help="Directions that it translates and is to serve: de-fr,fr-de.")
    ] = "",
    languages: Annotated[str, typer.Option(help="Those of a language model: en,de.")] = "",
    precision: Annotated[
        Precision | None, typer.Option(help="By default int8, or float32 for a language model.")
    ] = None,
    licence: Annotated[str | None, typer.Option(help="If it has no model card.")] = None,
) -> None:
    """Convert a model, check it against its original, and store it.

    Takes OPUS-MT, M2M-100, NLLB, MADLAD-400, T5 and FLAN-T5, causal language models, CTranslate2
    folders and Argos packages. A direction that has a route keeps it.

    Example: dragoman models import facebook/m2m100_1.2B --pairs hu-et,et-hu
    """
    routes, asked = _routes(), _directions(pairs)
    known = Catalog.load().options(origin)
    options = replace(
        known,
        name=name,
        precision=precision,
        licence=licence,
        directions=known.directions + asked,
        languages=tuple(map(language_code, _items(languages))) or known.languages,
    )
    with _progress() as report:
        manifest = import_model(options, routes.models, report)
        route_import(manifest, asked, routes, report)
    print(manifest.reference)


@app.command("list")
def list_command(as_json: AsJson = False) -> None:
    """List the stored models, and the directions for which the catalog has a better one.

    Example: dragoman models list --json
    """
    routes, catalog = _routes(), Catalog.load()
    models = [_facts(manifest, routes) for manifest in routes.models.manifests()]
    better = {
        str(direction): catalog.describe(candidate)
        for direction, route in routes.live().items()
        for candidate in catalog.better_than(route, routes)[:1]
    }
    if as_json:
        print(json.dumps({"models": models, "better": better}, indent=2))
    elif not models:
        print("No models are stored. `dragoman models pull` fetches English, German and French.")
    else:
        table = Table(box=None, pad_edge=False)
        for title in "Model", "Languages", "Size", "Licence", "Serves":
            table.add_column(title, overflow="fold")
        for facts in models:
            size, serves = decimal(facts["bytes"]), " ".join(facts["routes"])
            table.add_row(facts["model"], _languages(facts), size, facts["licence"], serves)
        Console(markup=False, highlight=False).print(table)
        for direction, description in better.items():
            print(f"Better for {direction}: {description} (`dragoman models pull {direction}`)")


@app.command("show")
def show_command(model: Reference, as_json: AsJson = False) -> None:
    """Show a model's languages, origin, licence and routes.

    Example: dragoman models show t5-small
    """
    routes = _routes()
    facts = _facts(routes.models.get(model), routes)
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for field, value in facts.items():
        if isinstance(value, dict):
            value = [f"{metric}={score}" for metric, score in value.items()]
        print(f"{field:<10} {(' '.join(value) or '-') if isinstance(value, list) else value}")


@app.command("remove")
def remove_command(model: Reference) -> None:
    """Delete a model that no live route uses.

    Example: dragoman models remove t5-small@1
    """
    routes = _routes()
    manifest = routes.models.get(model)
    if users := _users(manifest, routes):
        raise Conflict(
            f"{manifest.reference} serves {', '.join(users)}. "
            "Give those another model first, with `dragoman routes set`."
        )
    routes.models.remove(manifest)
    print(f"Removed {manifest.reference}.")


def _routes() -> RouteStore:
    return RouteStore(ModelStore(default_home()))


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _directions(text: str) -> tuple[Direction, ...]:
    return tuple(dict.fromkeys(map(Direction.parse, _items(text))))


def _users(manifest: Manifest, routes: RouteStore) -> list[str]:
    live = routes.live().values()
    return [str(route.direction) for route in live if manifest.reference in route.models]


def _facts(manifest: Manifest, routes: RouteStore) -> dict[str, Any]:
    folder = routes.models.folder(manifest)
    return {
        "model": manifest.reference,
        **manifest.model_dump(
            include={"kind", "engine", "precision", "origin", "licence", "scores"}
        ),
        "sources": sorted(manifest.sources),
        "targets": sorted(manifest.targets),
        "routes": _users(manifest, routes),
        "folder": str(folder),
        "bytes": sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()),
    }


def _languages(facts: dict[str, Any]) -> str:
    sides = filter(None, (facts["sources"], facts["targets"]))
    return " > ".join(
        ",".join(side) if len(side) <= 4 else f"{len(side)} languages" for side in sides
    )


@contextmanager
def _progress() -> Iterator[Report]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[size]}"),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def report(event: Step | Notice) -> None:
            if isinstance(event, Notice):
                console.print(event.message)
                return
            if [task.description for task in bars.tasks] != [event.description]:
                for finished in bars.task_ids:
                    bars.remove_task(finished)
                bars.add_task(event.description, total=event.total, size="")
                if not console.is_terminal:  # A log gets one line a step instead of bars.
                    console.print(event.description)
            size = f"{decimal(event.done)} of {decimal(event.total)}" if event.total else ""
            bars.update(bars.task_ids[0], completed=event.done, size=size)

        yield report

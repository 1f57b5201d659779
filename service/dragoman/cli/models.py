"""`dragoman models`: fetch, import, pack, list and remove models."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from dragoman.cli.progress import progress
from dragoman.inventory import better_models, model_facts
from dragoman_models import packs
from dragoman_models.catalog import Catalog
from dragoman_models.errors import Conflict, InvalidInput, ModelError, NotFound
from dragoman_models.hardware import DeviceChoice, Hardware
from dragoman_models.importers.reports import counting
from dragoman_models.languages import Direction, language_code
from dragoman_models.manifest import Precision
from dragoman_models.pull import STARTER, import_and_route, pull, route_import
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore, default_home, writing

app = typer.Typer(no_args_is_help=True, help="Fetch, import, list and remove models.")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Reference = Annotated[str, typer.Argument(help="NAME@VERSION, or NAME for its newest version.")]


def pull_with_progress(directions: Sequence[Direction], routes: RouteStore) -> list[Route]:
    """Pulls, with bars and notices on stderr. Returns the live route of each direction."""
    with progress() as report:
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
    origin: Annotated[str, typer.Argument(help="A hub name, folder, pack or .argosmodel file.")],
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
    folders, Argos packages and packs. A direction that has a route keeps it.

    Example: dragoman models import facebook/m2m100_1.2B --pairs hu-et,et-hu
    """
    routes, asked = _routes(), _directions(pairs)
    known = Catalog.load().options(origin)
    options = replace(
        known,
        name=name,
        precision=precision,
        licence=licence,
        languages=tuple(map(language_code, _items(languages))) or known.languages,
    )
    path = Path(origin).expanduser()
    if path.suffix.lower() in (packs.SUFFIX, ".argosmodel") and not path.exists():
        raise NotFound(f"{origin} does not exist. Check the file's name and folder.")
    with progress() as report:
        if path.is_file() and packs.is_pack(path):
            with path.open("rb") as file:
                manifest = packs.add_pack(routes.models, file, name)
            route_import(manifest, asked, routes, report)
        else:
            manifest = import_and_route(options, asked, routes, report)
    print(manifest.reference)


@app.command("list")
def list_command(as_json: AsJson = False) -> None:
    """List the stored models, and the directions for which the catalog has a better one.

    Example: dragoman models list --json
    """
    routes = _routes()
    models = [model_facts(one, routes).model_dump() for one in routes.models.manifests()]
    better = better_models(routes)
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
    manifest = routes.models.get(model)
    paths = {"origin": manifest.origin, "folder": str(routes.models.folder(manifest))}
    facts = model_facts(manifest, routes).model_dump() | paths
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for field, value in facts.items():
        if isinstance(value, dict):
            value = [f"{metric}={score}" for metric, score in value.items()]
        print(f"{field:<15} {(' '.join(value) or '-') if isinstance(value, list) else value}")


@app.command("verify")
def verify_command(
    models: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
) -> None:
    """Compare the stored files with their checksums.

    Example: dragoman models verify t5-small
    """
    store, damaged = _routes().models, []
    for manifest in map(store.get, models) if models else store.manifests():
        if damage := store.damage(manifest):
            damaged.append(manifest.reference)
        print(f"{manifest.reference}: {', '.join(damage) or 'intact'}", flush=True)
    if damaged:
        raise ModelError(f"Damaged: {', '.join(damaged)}. Import again, and route the new version.")


@app.command("pack")
def pack_command(
    model: Reference,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="By default NAME.dragoman.")
    ] = None,
) -> None:
    """Write a model into one file, which `dragoman models import` takes on another host.

    Example: dragoman models pack t5-small --out t5-small.dragoman
    """
    store = _routes().models
    manifest = store.get(model)
    path = out or Path(f"{manifest.name}{packs.SUFFIX}")
    if not path.parent.is_dir():
        raise InvalidInput(f"The folder {path.parent} does not exist. Make it first.")
    if path.exists():
        raise Conflict(f"{path} exists. Delete it, or name another file with --out.")
    try:
        with writing(str(path)), path.open("wb") as file:
            packs.write_pack(store, manifest, file)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    print(path)


@app.command("shortlist")
def shortlist_command(
    model: Reference,
    direction: Annotated[str, typer.Argument(help="Such as en-de.")],
    text: Annotated[Path, typer.Argument(help="Source sentences, one on each line.")],
    target_text: Annotated[
        list[Path] | None,
        typer.Option(help="Learn from text in the target language, which is far quicker."),
    ] = None,
    device: Annotated[
        DeviceChoice, typer.Option(envvar="DRAGOMAN_DEVICE", help="Where the model runs.")
    ] = "auto",
) -> None:
    """Speed a model up on a CPU, by learning which of its pieces a target language needs.

    Stores a new version, if the last 200 sentences can be translated with those pieces.

    Example: dragoman models shortlist m2m100_418M en-de sample.en --target-text corpus.de
    """
    from dragoman_models.line_files import read_lines
    from dragoman_models.shortlisting import ShortlistText, add_shortlist

    given = ShortlistText(
        Direction.parse(direction),
        list(dict.fromkeys(filter(None, read_lines(text)))),
        chain.from_iterable(map(read_lines, target_text)) if target_text else None,
    )
    with progress(str) as report:
        advance = counting(report, "Translating", given.lines_to_translate)
        made = add_shortlist(_routes().models, model, given, Hardware.detect(device), advance)
    print(
        f"Stored {made.manifest.reference}, with {made.pieces:,} of {made.vocabulary:,} pieces. "
        f"Held-out lines miss {made.missing:.2%} of theirs.\n"
        f"`dragoman routes promote {given.direction} {made.manifest.reference} --test SOURCES "
        "REFERENCES` compares it with the live route."
    )


@app.command("remove")
def remove_command(
    model: Reference,
    force: Annotated[bool, typer.Option("--force", help="Even if a rollback needs it.")] = False,
) -> None:
    """Delete a model that no live route uses.

    Example: dragoman models remove t5-small@1
    """
    print(f"Removed {_routes().remove_model(model, force).reference}.")


def _routes() -> RouteStore:
    return RouteStore(ModelStore(default_home()))


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _directions(text: str) -> tuple[Direction, ...]:
    return tuple(dict.fromkeys(map(Direction.parse, _items(text))))


def _languages(facts: dict[str, Any]) -> str:
    sides = filter(None, (facts["sources"], facts["targets"]))
    return " > ".join(
        ",".join(side) if len(side) <= 4 else f"{len(side)} languages" for side in sides
    )

"""`dragoman routes`."""

import json
from pathlib import Path
from typing import Annotated

import rich
import typer
from pydantic import ValidationError
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import DeviceChoice, Hardware
from dragoman_models.languages import Direction, language_code
from dragoman_models.records import describe
from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_models.store import ModelStore, default_home

app = typer.Typer(
    help="Choose and tune the models that serve each direction.", no_args_is_help=True
)

DirectionArgument = Annotated[str, typer.Argument(help="Such as de-fr.")]
_DEFAULTS = Decoding()


def _store() -> RouteStore:
    return RouteStore(ModelStore(default_home()))


@app.command("list")
def list_routes(as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """Show the live route of every direction.

    Example: dragoman routes list --json
    """
    routes = _store().live().values()
    if as_json:
        print(json.dumps([route.model_dump() for route in routes], indent=2))
        return
    table = Table("Route", "Forward", "Reverse", "Language model", "Tuned", box=None)
    for route in routes:
        forward = f"through {route.via}" if route.via else " ".join(route.forward)
        tuned = "yes" if route.weights else ""
        table.add_row(route.name, forward, route.reverse, route.language_model, tuned)
    rich.print(table if routes else "There are no routes. Run `dragoman models pull en-de`.")


@app.command("set")
def set_route(
    direction: DirectionArgument,
    forward: Annotated[
        list[str] | None, typer.Argument(help="One model, or the members of an ensemble.")
    ] = None,
    reverse: Annotated[str | None, typer.Option(help="A model of the other direction.")] = None,
    language_model: Annotated[str | None, typer.Option(help="A model of the target.")] = None,
    via: Annotated[str | None, typer.Option(help="Go through this language instead.")] = None,
    beam_size: Annotated[int, typer.Option(help="The beam of balanced.")] = _DEFAULTS.beam_size,
    n_best: Annotated[int, typer.Option(help="Candidates a member at best.")] = _DEFAULTS.n_best,
) -> None:
    """Store a new version of a direction's route. A running server follows.

    Example: dragoman routes set de-en flan-t5-base --reverse t5-small
    """
    source, target = Direction.parse(direction)
    try:
        route = Route(
            source=source,
            target=target,
            forward=tuple(forward or ()),
            reverse=reverse,
            language_model=language_model,
            via=via and language_code(via),
            decoding=Decoding(beam_size=beam_size, n_best=n_best),
        )
    except ValidationError as error:
        raise InvalidInput(f"{describe(error)}.") from error
    print(f"{_store().set(route).name} is live.")
    if reverse or language_model:
        print(f"Its scorers are unused until `dragoman routes tune {direction}` weighs them.")


@app.command()
def tune(
    direction: DirectionArgument,
    source: Annotated[Path, typer.Argument(help="A sentence on each line; may be gzipped.")],
    reference: Annotated[Path, typer.Argument(help="Their translations, line by line.")],
    device: Annotated[DeviceChoice, typer.Option(envvar="DRAGOMAN_DEVICE")] = "auto",
) -> None:
    """Find reranking weights on half of a development set, and test them on the other half.

    Example: dragoman routes tune de-en dev.de dev.en
    """
    from dragoman_models.line_files import aligned_rows
    from dragoman_models.tuning import tune_route

    store = _store()
    route = store.get(Direction.parse(direction))
    rows = [row for row in aligned_rows([source, reference]) if all(row)]
    sources, references = [row[0] for row in rows], [row[1] for row in rows]
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Decoding and scoring", total=len(sources))
        tuning = tune_route(
            store,
            route,
            sources,
            references,
            Hardware.detect(device),
            lambda lines: progress.advance(task, lines),
        )
    print(
        f"BLEU on {tuning.held_out_lines} held-out lines: top beam {tuning.top_beam_bleu:.1f}, "
        f"reranked {tuning.tuned_bleu:.1f}"
    )
    print(f"Weights: {tuning.weights}" if tuning.weights else "Reranking does not help here.")
    if (tuned := tuning.applied_to(route)) != route:
        print(f"{store.set(tuned).name} is live.")

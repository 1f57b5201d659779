"""`dragoman routes`."""

import json
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.table import Table

from dragoman.cli.progress import progress
from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import DeviceChoice, Hardware
from dragoman_models.importers.reports import counting
from dragoman_models.languages import Direction
from dragoman_models.routes import Decoding, Quality, Route, RouteChoice, RouteStore
from dragoman_models.store import ModelStore, default_home

app = typer.Typer(
    help="Choose and tune the models that serve each direction.", no_args_is_help=True
)

DirectionArgument = Annotated[str, typer.Argument(help="Such as de-fr.")]
Forward = Annotated[
    list[str] | None, typer.Argument(help="One model, or the members of an ensemble.")
]
Via = Annotated[str | None, typer.Option(help="Go through this language instead.")]
BeamSize = Annotated[int, typer.Option(help="The beam of balanced.")]
NBest = Annotated[int, typer.Option(help="Candidates a member at best.")]
Exhaustive = Annotated[
    bool, typer.Option("--exhaustive", help="No pruning and no shortlist: slower, for research.")
]
Device = Annotated[
    DeviceChoice, typer.Option(envvar="DRAGOMAN_DEVICE", help="Where the models run.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_DEFAULTS = Decoding()


def _store() -> RouteStore:
    return RouteStore(ModelStore(default_home()))


def _route(direction: str, **choice: object) -> Route:
    return RouteChoice.given(**choice).route(Direction.parse(direction))


def _verified(route: Route, store: RouteStore) -> Route:
    """A server would refuse a damaged model too, but this command would not hear of it."""
    for reference in route.models:
        store.models.verify(store.models.get(reference))
    return route


def _models(route: Route) -> str:
    return f"through {route.via}" if route.via else " ".join(route.forward)


@app.command("list")
def list_routes(as_json: AsJson = False) -> None:
    """Show the live route of every direction, and any that is on trial.

    Example: dragoman routes list --json
    """
    shares: list[tuple[Route, float]] = []
    for stored in _store().histories().values():
        tried = stored.trial.share if stored.trial else 0
        routes = (stored.route, 1 - tried), (stored.candidate, tried)
        shares += ((route, share) for route, share in routes if route)
    if as_json:
        print(json.dumps([one.model_dump() | {"share": share} for one, share in shares], indent=2))
        return
    table = Table("Route", "Forward", "Reverse", "Language model", "Tuned", "Requests", box=None)
    for route, share in shares:
        scorers = route.reverse, route.language_model, "yes" if route.weights else ""
        table.add_row(route.name, _models(route), *scorers, f"{100 * share:g}%")
    rich.print(table if shares else "There are no routes. Run `dragoman models pull en-de`.")


@app.command("set")
def set_route(
    direction: DirectionArgument,
    forward: Forward = None,
    reverse: Annotated[str | None, typer.Option(help="A model of the other direction.")] = None,
    language_model: Annotated[str | None, typer.Option(help="A model of the target.")] = None,
    via: Via = None,
    beam_size: BeamSize = _DEFAULTS.beam_size,
    n_best: NBest = _DEFAULTS.n_best,
    exhaustive: Exhaustive = False,
) -> None:
    """Store a new version of a direction's route. A running server follows.

    Example: dragoman routes set de-en flan-t5-base --reverse t5-small
    """
    store = _store()
    route = _route(
        direction,
        forward=forward or (),
        reverse=reverse,
        language_model=language_model,
        via=via,
        decoding={"beam_size": beam_size, "n_best": n_best, "exhaustive": exhaustive},
    )
    print(f"{store.set(_verified(store.checked(route), store)).name} is live.")
    if reverse or language_model:
        print(f"Its scorers are unused until `dragoman routes tune {direction}` weighs them.")


@app.command("promote")
def promote_route(
    direction: DirectionArgument,
    forward: Forward = None,
    test: Annotated[
        tuple[Path, Path] | None, typer.Option(help="Sources and references, line by line.")
    ] = None,
    share: Annotated[float, typer.Option(help="Below 1, a trial on this share of requests.")] = 1,
    force: Annotated[bool, typer.Option("--force", help="Even if it is worse.")] = False,
    quality: Annotated[Quality, typer.Option(help="At which to compare.")] = "balanced",
    via: Via = None,
    beam_size: BeamSize = _DEFAULTS.beam_size,
    n_best: NBest = _DEFAULTS.n_best,
    exhaustive: Exhaustive = False,
    device: Device = "auto",
) -> None:
    """Make a candidate live, unless a test set shows it to be significantly worse.

    With no candidate, the route that is on trial becomes live, or gets a new share.

    Example: dragoman routes promote de-en my-de-en --test test.de test.en --share 0.1
    """
    from dragoman_models.line_files import aligned_rows
    from dragoman_models.offline import translate_lines
    from dragoman_models.promotion import Promotion, promote

    store, hardware, candidate = _store(), Hardware.detect(device), None
    if forward or via:
        if not test:
            raise InvalidInput(
                "Name a test set with --test SOURCES REFERENCES, "
                "or skip the test with `dragoman routes set`."
            )
        decoding = {"beam_size": beam_size, "n_best": n_best, "exhaustive": exhaustive}
        candidate = _route(direction, forward=forward or (), via=via, decoding=decoding)
        candidate = _verified(store.checked(candidate), store)
    rows = list(aligned_rows(test)) if test else []
    with progress(str) as report:
        route = promote(
            store,
            Promotion(Direction.parse(direction), candidate, rows, quality, share, force),
            lambda route, lines, quality, advance: translate_lines(
                store, route, lines, quality, hardware, advance
            ),
            report,
        )
    print(
        f"{route.name} is {f'on trial for {100 * share:g}% of requests' if share < 1 else 'live'}."
    )


@app.command()
def rollback(
    direction: DirectionArgument,
    to: Annotated[int | None, typer.Option(help="Any version from the history.")] = None,
) -> None:
    """End a trial, or undo the last change. Repeat it to go further back.

    Example: dragoman routes rollback de-en
    """
    store, parsed = _store(), Direction.parse(direction)
    _verified(store.rollback_target(parsed, to), store)
    print(f"{store.rollback(parsed, to).name} is live.")


@app.command()
def drop(direction: DirectionArgument) -> None:
    """Take away a direction's route. It then goes through English, if it can.

    Example: dragoman routes drop de-fr
    """
    _store().drop(Direction.parse(direction))
    print(f"Dropped. `dragoman routes rollback {direction}` brings it back.")


@app.command()
def history(direction: DirectionArgument, as_json: AsJson = False) -> None:
    """Show every change of a direction's route, with the scores of each promotion.

    Example: dragoman routes history de-en
    """
    from dragoman_models.promotion import describe_difference

    stored = _store().history(Direction.parse(direction))
    if as_json:
        print(stored.model_dump_json(indent=2))
        return
    for event in stored.events:
        route = stored.version(event.version) if event.version else None
        what = f"{route.name}  {_models(route)}" if route else ""
        share = f"  share {event.share:g}" if event.share else ""
        print(f"{event.time:%Y-%m-%d %H:%M:%S} UTC  {event.action:<8}  {what}{share}".rstrip())
        for score in event.comparison.scores if event.comparison else ():
            print(f"    {describe_difference(score)}")


@app.command()
def tune(
    direction: DirectionArgument,
    source: Annotated[Path, typer.Argument(help="A sentence on each line; may be gzipped.")],
    reference: Annotated[Path, typer.Argument(help="Their translations, line by line.")],
    device: Device = "auto",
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
    with progress(str) as report:
        advance = counting(report, "Decoding and scoring", len(sources))
        tuning = tune_route(store, route, sources, references, Hardware.detect(device), advance)
    print(
        f"BLEU on {tuning.held_out_lines} held-out lines: top beam {tuning.top_beam_bleu:.1f}, "
        f"reranked {tuning.tuned_bleu:.1f}"
    )
    print(f"Weights: {tuning.weights}" if tuning.weights else "Reranking does not help here.")
    if (tuned := tuning.applied_to(route)) != route:
        print(f"{store.set(tuned).name} is live.")

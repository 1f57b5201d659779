"""`dragoman evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman_models.errors import InvalidInput
from dragoman_training.cli.display import listed, progress_bar

app = typer.Typer()

_PICTURES = (".png", ".svg", ".pdf")


@app.command(no_args_is_help=True)
def evaluate(
    test: Annotated[
        str, typer.Argument(help="TSV, CSV or TMX; data/test for test.de and test.fr; a.txt,b.txt.")
    ],
    directions: Annotated[str, typer.Option("--directions", "-d", help="Like de-fr,fr-de.")] = "",
    languages: Annotated[
        str, typer.Option("--languages", "-l", help="Every direction among these, like de,fr,en.")
    ] = "",
    systems: Annotated[
        list[str] | None,
        typer.Option(
            "--system",
            "-s",
            help="route (the default), route:best, de-fr@2, a model, or a file of translations. "
            "Repeat it to test others against the first.",
        ),
    ] = None,
    spbleu: Annotated[Path | None, typer.Option(help="FLORES's SentencePiece model.")] = None,
    bertscore: Annotated[
        str | None, typer.Option(help="An encoder, like google-bert/bert-base-multilingual-cased.")
    ] = None,
    bertscore_layer: Annotated[int | None, typer.Option(help="If it has no usual one.")] = None,
    grid: Annotated[Path | None, typer.Option(help="Draw all directions: PNG, SVG or PDF.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A folder for translations and scores.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score routes, models or files of translations, and test their differences.

    Example: dragoman evaluate data/test2016 -d de-fr -s route -s my-model
    """
    from dragoman_models.routes import RouteStore
    from dragoman_models.store import ModelStore, default_home
    from dragoman_training.evaluation.run import EvaluationSettings, evaluate
    from dragoman_training.evaluation.systems import System
    from dragoman_training.settings import validated

    if grid and (grid.suffix.lower() not in _PICTURES or not grid.parent.is_dir()):
        raise InvalidInput(f"{grid} must be a PNG, SVG or PDF file in a folder that exists.")
    store = ModelStore(default_home())
    given = {
        "test": test,
        "directions": listed(directions),
        "languages": listed(languages),
        "systems": [System.parse(system, store) for system in systems or ["route"]],
        "spbleu": spbleu,
        "bertscore": bertscore,
        "bertscore_layer": bertscore_layer,
    }
    with progress_bar() as progress:
        evaluation = evaluate(
            validated(EvaluationSettings, given), RouteStore(store), out, progress
        )
    print(evaluation.model_dump_json(indent=2) if as_json else evaluation.summary())
    if grid:
        from dragoman_training.evaluation.grid import draw_grid

        draw_grid(evaluation, grid)

"""`dragoman adapt`"""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman_models.errors import DragomanError, InvalidInput
from dragoman_models.languages import Direction
from dragoman_training.cli.recipe import Changes, Cores, DryRun, carry_out

if TYPE_CHECKING:
    from dragoman_models.routes import RouteStore
    from dragoman_training.adaptation import Candidate

app = typer.Typer()

Texts = list[str] | None


@app.command(no_args_is_help=True)
def adapt(
    direction: Annotated[str, typer.Argument(help="Like en-de.")],
    pairs: Annotated[
        Texts,
        typer.Argument(help="TMX, TSV or CSV; data/train for train.en and train.de; a.txt,b.txt."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A stored model. Default: the one that serves the direction.")
    ] = None,
    student: Annotated[
        bool, typer.Option("--student", help="Also distil a small, fast model.")
    ] = False,
    source_text: Annotated[
        Texts, typer.Option(help="Untranslated sentences for the student. Repeat for each file.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Of the result. Default: MODEL-adapted.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="At most, for each model. Default: 30.")
    ] = None,
    validation: Annotated[str | None, typer.Option(help="Default: held out of the text.")] = None,
    test: Annotated[str | None, typer.Option(help="Default: held out of the text.")] = None,
    general: Annotated[
        str | None,
        typer.Option(help="A test set that shows forgetting, or `none`. Default: fetch NTREX."),
    ] = None,
    promote: Annotated[
        bool, typer.Option("--promote", help="Serve the fine-tuned model if it wins.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Default: runs/adapt-DIRECTION.")
    ] = None,
    changes: Changes = None,
    cores: Cores = None,
    dry_run: DryRun = False,
) -> None:
    """Fine-tune a model on your translations, and compare it with the one that serves now.

    After an interruption, run it again to resume.

    Example: dragoman adapt en-de memory.tmx --student
    """
    from dataclasses import replace

    from dragoman_models.routes import RouteStore
    from dragoman_models.store import ModelStore, default_home
    from dragoman_training.adaptation import Adaptation, candidates
    from dragoman_training.recipes.workspace import Workspace

    way, routes = Direction.parse(direction), RouteStore(ModelStore(default_home()))
    workspace = Workspace(out or Path("runs", f"adapt-{way}"), routes)
    if promote and not pairs:
        raise InvalidInput("Without translations no model can win. Leave out --promote.")
    adaptation = Adaptation(
        way, pairs or (), source_text or (), model, name, student, validation, test, None, minutes
    )
    adaptation.recipe(routes, changes or ())  # Bad options are refused before anything is fetched.
    if (general or "").lower() != "none":
        adaptation = replace(adaptation, general=general or _news(way, routes.models.home, dry_run))
    stages = carry_out(adaptation.recipe(routes, changes or ()), workspace, cores, dry_run)
    if not dry_run:
        _offer(candidates(way, workspace.folder, stages), bool(pairs), promote, routes)


def _news(direction: Direction, home: Path, dry_run: bool) -> str | None:
    from dragoman_training.corpus.datasets import download, ntrex

    dataset, folder = ntrex(direction), home / "datasets" / "ntrex"
    try:
        if not dry_run:
            download(dataset, folder)
    except DragomanError as error:
        print(f"Forgetting will not be measured. {error}", file=sys.stderr)
    is_there = all((folder / name).exists() for name in dataset.files)
    return str(folder / "news") if is_there else None


def _offer(made: list["Candidate"], is_judged: bool, promote: bool, routes: "RouteStore") -> None:
    """A student is never the winner: a route also gets text that is not of the student's domain."""
    print()
    if not is_judged:
        print("The test set's translations are the teacher's, so its scores show only agreement.")
    serving = routes.live().get(made[0].route.direction)
    for candidate in made:
        route = candidate.route
        if serving and serving.forward == route.forward:
            print(f"{route.forward[0]} already serves {route.direction}.")
            continue
        effects = [f"{candidate.gain:+.1f} BLEU on your text"] * is_judged
        if candidate.general_gain is not None:
            effects.append(f"{candidate.general_gain:+.1f} BLEU on general text")
        command = ["dragoman", "routes", "set", str(route.direction), *route.forward]
        command += ["--beam-size", "1"] * (route.decoding.beam_size == 1)
        print(f"{', '.join([candidate.kind.capitalize(), *effects])}. To serve it:")
        print(f"    {shlex.join(command)}")
    tuned = made[0]
    if not is_judged or (serving and serving.forward == tuned.route.forward):
        print("No route was changed.")
    elif tuned.gain <= 0 or not tuned.is_significant:
        print("The fine-tuned model is not significantly better, so no route was changed.")
    elif not tuned.beats_original:
        print("The original model is better than the fine-tuned one, so no route was changed.")
    elif promote or (sys.stdin.isatty() and typer.confirm("Serve the fine-tuned model now?")):
        live = routes.set(tuned.route)
        undo = f" `dragoman routes rollback {live.direction}` undoes this." * (live.version > 1)
        print(f"{live.name} is live, with {live.forward[0]}.{undo}")
    else:
        print("The fine-tuned model wins. No route was changed.")

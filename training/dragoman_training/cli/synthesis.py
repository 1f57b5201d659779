"""`dragoman corpus back-translate` and `dragoman corpus distil`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from dragoman_training.cli.display import listed, progress_bar

app = typer.Typer()

Corpora = Annotated[list[Path], typer.Argument(help="Prepared. The first gives the vocabulary.")]
Models = Annotated[
    list[str], typer.Option("--model", help="A stored model, or a run's folder. Repeatable.")
]
Out = Annotated[Path, typer.Option("--out", "-o", help="A new folder, or an unfinished one.")]
Directions = Annotated[
    str, typer.Option("--directions", "-d", help="What the pairs teach. Default: all they can.")
]
Method = Annotated[Literal["beam", "sampling", "controllable"], typer.Option(help="How to decode.")]
Lines = Annotated[int | None, typer.Option(help="At most, for each direction and model.")]
Ray = Annotated[str | None, typer.Option(help="A Ray cluster's address, or auto.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="beam_size, entropy, samples or seed: samples=3.")
]


@app.command()
def back_translate(
    corpora: Corpora,
    models: Models,
    out: Out,
    directions: Directions = "",
    method: Method = "beam",
    lines: Lines = None,
    ray: Ray = None,
    changes: Changes = None,
) -> None:
    """Make pairs whose target is monolingual text. The same command resumes.

    Example: dragoman corpus back-translate corpus --model run-fr-de -d de-fr -o synthetic
    """
    from dragoman_training.augmentation.settings import BackTranslationSettings

    given = {"corpora": corpora, "models": models, "method": method, "lines": lines, "ray": ray}
    _run(BackTranslationSettings, given | {"directions": listed(directions)}, changes, out)


@app.command()
def distil(
    corpora: Corpora,
    models: Models,
    out: Out,
    directions: Directions = "",
    method: Method = "beam",
    lines: Lines = None,
    min_bleu: Annotated[float, typer.Option(help="Against a real translation, if any.")] = 0,
    ray: Ray = None,
    changes: Changes = None,
) -> None:
    """Make pairs whose target is a teacher's translation. The same command resumes.

    Example: dragoman corpus distil corpus --model run-msc --model t5-small -d en-de -o taught
    """
    from dragoman_training.augmentation.settings import DistillationSettings

    given = {"corpora": corpora, "models": models, "method": method, "lines": lines, "ray": ray}
    given |= {"directions": listed(directions), "min_bleu": min_bleu}
    _run(DistillationSettings, given, changes, out)


def _run(kind: Any, given: dict[str, Any], changes: list[str] | None, out: Path) -> None:
    from dragoman_models.store import ModelStore, default_home
    from dragoman_training.augmentation.synthesis import synthesize
    from dragoman_training.corpus.report import summary
    from dragoman_training.settings import changed, validated

    settings = validated(kind, changed(given, changes or ()))
    with progress_bar() as progress:
        corpus = synthesize(settings, ModelStore(default_home()), out, progress)
    print(f"{summary(corpus)}\n\nKept {corpus.outcome}.")

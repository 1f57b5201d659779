"""`dragoman train`"""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

Corpora = Annotated[
    list[Path] | None, typer.Option(help="A prepared corpus, instead of `corpora`. Repeatable.")
]
Out = Annotated[
    Path | None, typer.Option("--out", "-o", help="The run's folder, instead of `output`.")
]


@app.command()
def train(
    config: Annotated[Path, typer.Argument(help="The run's settings, in YAML.")],
    corpus: Corpora = None,
    out: Out = None,
) -> None:
    """Train a model. The same command resumes a run that was stopped or killed.

    Example: dragoman train examples/training.yaml --corpus corpus --out run

    On eight GPUs: torchrun --nproc-per-node 8 --no-python dragoman train big.yaml
    """
    from dragoman_training.trainer.config import TrainingConfig

    settings = TrainingConfig.from_yaml(config, corpora=corpus, output=out)

    from dragoman_training.trainer import run
    from dragoman_training.trainer.monitor import progress_bar, summary
    from dragoman_training.trainer.team import is_leader

    if not is_leader():
        run.train(settings)
        return
    with progress_bar() as report:
        result = run.train(settings, report)
    steps = ", ".join(map(str, result.averaged_steps))
    chosen = f"the mean of steps {steps}" if len(result.averaged_steps) > 1 else f"step {steps}"
    print(f"Trained for {result.steps} steps in {result.seconds / 60:.1f} minutes.")
    print(f"{result.checkpoint} is {chosen}, with {summary(result.scores)}.")
    if settings.pretrained:
        print(f"To serve it: dragoman models import {result.checkpoint} --name NAME")
    else:
        print(f"To serve it: dragoman export {settings.output} --name NAME")

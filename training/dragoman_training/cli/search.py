"""`dragoman search`"""

from pathlib import Path
from typing import Annotated

import typer

from dragoman_training.cli.display import progress_bar
from dragoman_training.cli.train import Corpora, Out

app = typer.Typer()


@app.command()
def search(
    config: Annotated[Path, typer.Argument(help="As for `train`, with `trials` and a `space`.")],
    corpus: Corpora = None,
    out: Out = None,
) -> None:
    """Train with settings drawn at random, and keep the best model. The same command resumes.

    Example: dragoman search search.yaml --corpus corpus --out run
    """
    from dragoman_training.trainer.search import SearchConfig, search, search_table

    settings = SearchConfig.from_yaml(config, corpora=corpus, output=out)
    with progress_bar() as progress:
        trials = search(settings, progress)
    print(f"{search_table(trials)}\n\n{settings.output} stands for trial {trials[0].number}.")

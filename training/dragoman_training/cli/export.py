"""`dragoman export`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dragoman_models.manifest import Precision

app = typer.Typer()


@app.command()
def export(
    checkpoints: Annotated[
        list[Path],
        typer.Argument(help="A run's folder or a checkpoint. Several make a per-step ensemble."),
    ],
    name: Annotated[str, typer.Option(help="The model's name. A known name gets a new version.")],
    precision: Annotated[
        Precision | None, typer.Option(help="By default int8, or float32 on PyTorch.")
    ] = None,
    engine: Annotated[
        Literal["ctranslate2", "pytorch"] | None,
        typer.Option(help="By default CTranslate2, unless it is MSC, RNMT+ or an ensemble."),
    ] = None,
    licence: Annotated[str, typer.Option(help="Recorded in the manifest.")] = "unknown",
) -> None:
    """Put checkpoints into the store, ready to serve.

    Example: dragoman export run --name my-de-fr

    An ensemble: dragoman export run-msc run-big run-rnmt --name teachers
    """
    from dragoman_models import export as exporting
    from dragoman_models.store import ModelStore, default_home

    options = exporting.ExportOptions(engine, precision, licence)
    manifest = exporting.export(checkpoints, ModelStore(default_home()), name, options)
    print(f"Stored {manifest.reference}: {manifest.engine}, {manifest.precision}.")
    if manifest.directions:
        direction = manifest.directions[0]
        print(f"To serve it: dragoman routes set {direction} {manifest.reference}")

"""Finds the checkpoint that a stored model was converted from."""

from pathlib import Path

from dragoman_models import hub
from dragoman_models.errors import InvalidInput
from dragoman_models.importers.engine_files import read_json
from dragoman_models.importers.reports import ignore
from dragoman_models.manifest import Manifest


def checkpoint_of(manifest: Manifest) -> Path:
    """The store keeps only the engine, so this is in the hub's cache, or where it was found."""
    folder = Path(manifest.origin)
    if hub.is_repository(manifest.origin):
        folder = hub.cached(manifest.origin) or hub.download(manifest.origin, ignore)
    if manifest.kind != "translation" or "model_type" not in read_json(folder / "config.json"):
        raise InvalidInput(
            f"{manifest.reference} cannot be fine-tuned: its origin, {manifest.origin}, is not a "
            "transformers checkpoint of a translation model, or is no longer there."
        )
    return folder

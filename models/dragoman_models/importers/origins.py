"""The checkpoints that stored models were converted from."""

import shutil
from pathlib import Path

from dragoman_models import hub
from dragoman_models.errors import InvalidInput
from dragoman_models.importers.engine_files import read_json
from dragoman_models.importers.reports import ignore
from dragoman_models.manifest import Manifest
from dragoman_models.store import ModelStore, checksum


def checkpoint_of(manifest: Manifest, store: ModelStore) -> Path:
    """Unless it was fine-tuned here, this is in the hub's cache, or where it was found."""
    kept = store.kept_checkpoint(manifest)
    folder = kept if kept and kept.exists() else Path(manifest.origin)
    if hub.is_repository(manifest.origin):
        folder = hub.cached(manifest.origin) or hub.download(manifest.origin, ignore)
    if manifest.kind != "translation" or "model_type" not in read_json(folder / "config.json"):
        raise InvalidInput(
            f"{manifest.reference} cannot be fine-tuned: there is no transformers checkpoint at "
            f"its origin ({manifest.origin!r}). Name an imported OPUS-MT, M2M-100 or T5 model."
        )
    return folder


def keep(checkpoint: Path, store: ModelStore) -> Path:
    """A copy that is named by its weights, for a checkpoint whose own folder will be reused."""
    from dragoman_models.checkpoint import replacing

    folder = store.checkpoint_folder(checksum(checkpoint / "model.safetensors"))
    if not folder.exists():
        with replacing(folder) as draft:
            shutil.copytree(checkpoint, draft, dirs_exist_ok=True)
    return folder

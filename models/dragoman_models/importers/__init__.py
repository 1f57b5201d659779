"""Brings a model from the hub or from disk into the store: fetched, converted and checked."""

from dragoman_models.importers.child import run_in_child
from dragoman_models.importers.options import ImportOptions
from dragoman_models.importers.reports import Notice, Report, ignore
from dragoman_models.manifest import Manifest
from dragoman_models.store import ModelStore

__all__ = ["ImportOptions", "import_model"]


def import_model(options: ImportOptions, store: ModelStore, report: Report = ignore) -> Manifest:
    """The work is done by a child process, which takes torch and the weights with it as it ends."""
    with store.staging() as staged:
        manifest = store.add(staged, run_in_child(options, staged, report))
    report(Notice(f"Stored {manifest.reference} (licence: {manifest.licence})."))
    if manifest.non_commercial:
        report(Notice(f"The licence of {manifest.name} forbids commercial use."))
    return manifest

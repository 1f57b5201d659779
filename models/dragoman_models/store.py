"""The folder of immutable, versioned models: `models/NAME/VERSION/`."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from dragoman_models.errors import NotFound
from dragoman_models.manifest import MANIFEST_FILE, Manifest


def default_home() -> Path:
    return Path(os.environ.get("DRAGOMAN_HOME") or user_data_path("dragoman")).expanduser()


class ModelStore:
    """Models appear and disappear by one rename, so a reader never meets half of one."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._models = home / "models"
        self._staging = home / "staging"

    def manifests(self) -> list[Manifest]:
        found = map(Manifest.read, self._models.glob(f"*/*/{MANIFEST_FILE}"))
        return sorted(found, key=lambda manifest: (manifest.name, manifest.version))

    def get(self, reference: str) -> Manifest:
        """Finds `name@3`, or the newest version of `name`."""
        for manifest in reversed(self.manifests()):
            if reference in (manifest.name, manifest.reference):
                return manifest
        raise NotFound(f"No model {reference!r} is stored. `dragoman models list` shows them all.")

    def folder(self, manifest: Manifest) -> Path:
        return self._models / manifest.name / str(manifest.version)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder in which to build a model for `add`. What is left in it is deleted."""
        self._staging.mkdir(parents=True, exist_ok=True)
        with self._lock():
            self._sweep_staging()
            workspace = Path(tempfile.mkdtemp(dir=self._staging))
            in_use = FileLock(workspace / "lock")
            in_use.acquire()
        try:
            (workspace / "model").mkdir()
            yield workspace / "model"
        finally:
            in_use.release()
            shutil.rmtree(workspace, ignore_errors=True)

    def add(self, staged: Path, manifest: Manifest) -> Manifest:
        """Moves a staged folder in, as the next version of the manifest's name."""
        files = sorted(path for path in staged.rglob("*") if path.is_file())
        checksums = {path.relative_to(staged).as_posix(): _seal(path) for path in files}
        versions = self._models / manifest.name
        with self._lock():
            versions.mkdir(parents=True, exist_ok=True)
            version = max((int(path.name) for path in versions.glob("[0-9]*")), default=0) + 1
            stored = manifest.model_copy(update={"version": version, "checksums": checksums})
            stored.write(staged / MANIFEST_FILE)
            staged.rename(self.folder(stored))
        return stored

    def remove(self, manifest: Manifest) -> None:
        """Leaves an empty folder, so that the number never comes to mean other weights."""
        with self.staging() as bin_, self._lock():
            self.folder(manifest).rename(bin_ / "removed")
            self.folder(manifest).mkdir()

    def _lock(self) -> FileLock:
        return FileLock(self.home / "models.lock")

    def _sweep_staging(self) -> None:
        """Deletes what killed processes left behind: their locks died with them."""
        for workspace in self._staging.iterdir():
            try:
                with FileLock(workspace / "lock", blocking=False):
                    shutil.rmtree(workspace, ignore_errors=True)
            except Timeout:
                continue


def _seal(path: Path) -> str:
    """Flushes a file to disk and returns its SHA-256."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
        return hashlib.file_digest(file, "sha256").hexdigest()

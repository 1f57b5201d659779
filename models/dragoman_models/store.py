"""The folder of immutable, versioned models: `models/NAME/VERSION/`."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from dragoman_models.errors import DragomanError, ModelError, NotFound
from dragoman_models.manifest import MANIFEST_FILE, NAME, Manifest

# The whole origin is a path in the store as it was, which may since have moved.
_KEPT_ORIGIN = re.compile(r"[/\\]checkpoints[/\\]([0-9a-f]{16})$")


def default_home() -> Path:
    return Path(os.environ.get("DRAGOMAN_HOME") or user_data_path("dragoman")).expanduser()


@contextmanager
def writing(what: str) -> Iterator[None]:
    """Explains a full or read-only disk, without naming a path."""
    try:
        yield
    except OSError as error:
        raise DragomanError(
            f"{what} could not be written: {error.strerror or error}. Nothing has changed. "
            "Check the disk's free space and permissions, and try again."
        ) from error


class ModelStore:
    """Models appear and disappear in one step, so a reader never meets half of one."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._models = home / "models"
        self._staging = home / "staging"

    def manifests(self, name: str = "*") -> list[Manifest]:
        found = map(Manifest.read, self._models.glob(f"{name}/*/{MANIFEST_FILE}"))
        return sorted(found, key=lambda manifest: (manifest.name, manifest.version))

    def get(self, reference: str) -> Manifest:
        """Finds `name@3`, or the newest version of `name`."""
        name = reference.partition("@")[0]
        for manifest in reversed(self.manifests(name) if re.fullmatch(NAME, name) else []):
            if reference in (manifest.name, manifest.reference):
                return manifest
        raise NotFound(f"No model {reference!r} is stored. `dragoman models list` shows them all.")

    def folder(self, manifest: Manifest) -> Path:
        return self._models / manifest.name / str(manifest.version)

    def checkpoint_folder(self, weights: str) -> Path:
        """Where the checkpoint is kept whose weights have this checksum."""
        return self.home / "checkpoints" / weights[:16]

    def kept_checkpoint(self, manifest: Manifest) -> Path | None:
        """Of a model that was fine-tuned here."""
        origin = _KEPT_ORIGIN.search(manifest.origin)
        return self.checkpoint_folder(origin[1]) if origin else None

    def size(self, manifest: Manifest) -> int:
        """In bytes, on disk."""
        files = (self.folder(manifest) / name for name in manifest.checksums)
        return sum(file.stat().st_size for file in files if file.is_file())

    def damage(self, manifest: Manifest) -> list[str]:
        """What has happened to the model's files since it was stored. This reads them all."""
        return damage_in(self.folder(manifest), manifest)

    def verify(self, manifest: Manifest) -> None:
        if damage := self.damage(manifest):
            raise ModelError(
                f"{manifest.reference} does not load: {', '.join(damage)}. Import it again, and "
                "give its routes the new version with `dragoman routes set`."
            )

    def without_paths(self, message: str) -> str:
        """For readers who are not on this machine."""
        return message.replace(f"{self.home}{os.sep}", "")

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder in which to build a model for `add`. What is left in it is deleted."""
        with writing("The model store"), self._lock():
            self._staging.mkdir(exist_ok=True)
            self._sweep_staging()
            workspace = Path(tempfile.mkdtemp(dir=self._staging))
            in_use = FileLock(workspace / "lock")
            in_use.acquire()
            (workspace / "model").mkdir()
        try:
            yield workspace / "model"
        finally:
            in_use.release()
            shutil.rmtree(workspace, ignore_errors=True)

    def add(self, staged: Path, manifest: Manifest) -> Manifest:
        """Moves a staged folder in, as the next version of the manifest's name."""
        files = sorted(path for path in staged.rglob("*") if path.is_file())
        with writing(manifest.name):
            checksums = {path.relative_to(staged).as_posix(): _seal(path) for path in files}
        versions = self._models / manifest.name
        with writing(manifest.name), self._lock():
            versions.mkdir(parents=True, exist_ok=True)
            version = max((int(path.name) for path in versions.glob("[0-9]*")), default=0) + 1
            stored = manifest.model_copy(update={"version": version, "checksums": checksums})
            stored.write(staged / MANIFEST_FILE)
            staged.rename(self.folder(stored))
        return stored

    def remove(self, manifest: Manifest) -> None:
        """Leaves an empty folder, so that the number never comes to mean other weights.

        The manifest goes first and nothing is written, so this works on a full disk.
        """
        folder = self.folder(manifest)
        with writing("The model store"), self._lock():
            (folder / MANIFEST_FILE).unlink(missing_ok=True)
            for path in folder.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            kept = self.kept_checkpoint(manifest)
            if kept and kept not in map(self.kept_checkpoint, self.manifests()):
                shutil.rmtree(kept, ignore_errors=True)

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


def damage_in(folder: Path, manifest: Manifest) -> list[str]:
    findings = []
    for name, expected in manifest.checksums.items():
        try:
            if checksum(folder / name) != expected:
                findings.append(f"{name} does not match its checksum")
        except OSError as error:
            findings.append(f"{name} cannot be read ({error.strerror})")
    return findings


def _seal(path: Path) -> str:
    """Flushes a file to disk and returns its checksum."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return checksum(path)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""A stored model as one file, for hosts without a network: a zip of its manifest and its files."""

import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from dragoman_models.errors import InvalidInput, TooLarge
from dragoman_models.manifest import MANIFEST_FILE, Manifest, checked_name
from dragoman_models.records import describe
from dragoman_models.store import ModelStore, damage_in, writing

SUFFIX = ".dragoman"
MAX_PACK_BYTES = 64 * 2**30

_MAX_MANIFEST_BYTES = 2**24
_RELATIVE_PATH = re.compile(r"(\w[\w.-]{0,99}/){0,4}\w[\w.-]{0,99}", re.ASCII)


def write_pack(store: ModelStore, manifest: Manifest, file: IO[bytes]) -> None:
    store.verify(manifest)
    # Weights hardly compress, so they are stored as they are.
    with writing("The pack"), zipfile.ZipFile(file, "w", strict_timestamps=False) as pack:
        for name in MANIFEST_FILE, *manifest.checksums:
            pack.write(store.folder(manifest) / name, name)


def is_pack(path: Path) -> bool:
    """By its name, or else by its content."""
    if path.suffix.lower() == SUFFIX:
        return True
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return MANIFEST_FILE in archive.namelist()


def add_pack(store: ModelStore, file: IO[bytes], name: str | None = None) -> Manifest:
    """Stores the model as the next version of its name, if every file matches its checksum."""
    try:
        with zipfile.ZipFile(file) as pack, store.staging() as staged:
            manifest = _manifest(pack, name)
            if sum(pack.getinfo(one).file_size for one in manifest.checksums) > MAX_PACK_BYTES:
                raise TooLarge(f"The pack unpacks to over {MAX_PACK_BYTES >> 30} GiB.")
            for member in manifest.checksums:
                with pack.open(member) as packed, writing(manifest.name):
                    (staged / member).parent.mkdir(parents=True, exist_ok=True)
                    with (staged / member).open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
            if damage := damage_in(staged, manifest):
                raise _unusable(damage[0])
            return store.add(staged, manifest)
    # What zipfile raises for an archive that is damaged, lacks a member or has a password.
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, OSError) as error:
        raise _unusable(str(error).strip('"')) from error


def _manifest(pack: zipfile.ZipFile, name: str | None) -> Manifest:
    with pack.open(MANIFEST_FILE) as file:
        try:
            manifest = Manifest.model_validate_json(file.read(_MAX_MANIFEST_BYTES))
        except ValidationError as error:
            raise _unusable(f"its manifest is damaged or newer: {describe(error)}") from error
    files = manifest.tokenizer
    for path in files.source, files.target, *files.truecasers.values(), *manifest.checksums:
        is_own = path in manifest.checksums and path != MANIFEST_FILE
        if not (is_own and _RELATIVE_PATH.fullmatch(path)):
            raise _unusable(f"its manifest names {path[:80]!r}, which is no file of the model")
    return manifest.model_copy(update={"name": checked_name(name or manifest.name)})


def _unusable(cause: str) -> InvalidInput:
    return InvalidInput(
        f"The pack cannot be used ({cause}). Copy it again, or make one with "
        "`dragoman models pack`."
    )

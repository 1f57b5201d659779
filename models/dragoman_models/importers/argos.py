"""Argos Translate's packages: a ready engine, a tokenizer and `metadata.json`, zipped or not."""

import zipfile
from pathlib import Path

from dragoman_models.errors import InvalidInput, TooLarge
from dragoman_models.importers.engine_files import read_json
from dragoman_models.importers.families import Convention
from dragoman_models.languages import language_code
from dragoman_models.manifest import TargetTags

METADATA = "metadata.json"
ENGINE = "model"
MAX_UNPACKED_BYTES = 8 * 2**30

# Argos' own codes for Traditional Chinese and Brazilian Portuguese.
_SPELLINGS = {"zt": "zh-Hant", "pb": "pt"}


def unpack(archive: Path, scratch: Path) -> Path:
    """The package's folder, somewhere below `scratch`."""
    if not zipfile.is_zipfile(archive):
        raise InvalidInput(f"{archive} is not an Argos package. Give one, or a model's folder.")
    with zipfile.ZipFile(archive) as package:
        if sum(member.file_size for member in package.infolist()) > MAX_UNPACKED_BYTES:
            raise TooLarge(f"{archive} unpacks to over 8 GiB. Unpack it, and import the folder.")
        package.extractall(scratch)  # zipfile drops roots and `..`, and makes no links.
    for metadata in *scratch.glob(METADATA), *scratch.glob(f"*/{METADATA}"):
        return metadata.parent
    raise InvalidInput(f"{archive} has no {METADATA}. Give an Argos package, or a model's folder.")


def is_package(folder: Path) -> bool:
    return (folder / METADATA).exists() and (folder / ENGINE).is_dir()


def convention(folder: Path) -> Convention:
    metadata = read_json(folder / METADATA)
    if not (metadata.get("from_code") and metadata.get("to_code")):
        raise InvalidInput(f"The package's {METADATA} needs a from_code and a to_code. Add them.")
    source, target = (
        language_code(_SPELLINGS.get(code, code))
        for code in (metadata["from_code"], metadata["to_code"])
    )
    prefix = metadata.get("target_prefix")
    return Convention({source: ()}, {target: TargetTags(prefix=(prefix,) if prefix else ())})

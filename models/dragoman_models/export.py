"""Checkpoints become models in the store."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dragoman_models.checkpoint import END_PIECE, Checkpoint
from dragoman_models.engines.pytorch import STORED_TYPES
from dragoman_models.errors import InvalidInput
from dragoman_models.manifest import ENGINE_FOLDER, Manifest, Precision, checked_name
from dragoman_models.networks.ctranslate2_spec import CONVERTIBLE_KINDS, save_for_ctranslate2
from dragoman_models.store import ModelStore

EngineName = Literal["ctranslate2", "pytorch"]


@dataclass(frozen=True)
class ExportOptions:
    engine: EngineName | None = None
    """By default CTranslate2, if it can run the model."""
    precision: Precision | None = None
    """By default int8 on CTranslate2, and float32 on PyTorch."""
    licence: str = "unknown"


def export(
    folders: Sequence[Path], store: ModelStore, name: str, options: ExportOptions | None = None
) -> Manifest:
    """Stores one checkpoint as a model, or several as one per-step ensemble."""
    members = [Checkpoint(folder) for folder in folders]
    manifest = _manifest(members, name, options or ExportOptions())
    first = members[0]
    with store.staging() as staged:
        for file in first.description.tokenizer_files:
            shutil.copyfile(first.folder / file, staged / file)
        (staged / ENGINE_FOLDER).mkdir()
        if manifest.engine == "ctranslate2":
            save_for_ctranslate2(
                first.network(), first.pieces, manifest.precision, staged / ENGINE_FOLDER
            )
        else:
            for number, member in enumerate(members, 1):
                weights = member.network().to(STORED_TYPES[manifest.precision]).state_dict()
                folder = staged / ENGINE_FOLDER / str(number)
                Checkpoint.write(folder, member.description, weights, member.folder)
        return store.add(staged, manifest)


def _manifest(members: Sequence[Checkpoint], name: str, options: ExportOptions) -> Manifest:
    descriptions = [member.description for member in members]
    first = descriptions[0]
    is_language = first.architecture.kind == "language"
    engine, precision = _engine_and_precision(members, options)
    _check_vocabularies(members)
    sources = [code for code in first.sources if all(code in d.sources for d in descriptions)]
    targets = {
        code: tags
        for code, tags in first.targets.items()
        if all(other.targets.get(code) == tags for other in descriptions)
    }
    if not targets or any(bool(other.sources) != bool(sources) for other in descriptions):
        raise InvalidInput(
            "These checkpoints share no direction, or ask for it by different tags. "
            "Export each by itself, and name them all in one route."
        )
    return Manifest(
        name=checked_name(name),
        kind="language" if is_language else "translation",
        engine=engine,
        precision=precision,
        tokenizer=first.tokenizer,
        sources=dict.fromkeys(sources, ()),
        targets=targets,
        source_end=() if is_language else (END_PIECE,),
        max_pieces=min(other.architecture.max_pieces for other in descriptions),
        origin="trained: "
        + ", ".join(f"{other.architecture.kind} at step {other.step}" for other in descriptions),
        licence=options.licence,
        scores={f"validation {key}": score for key, score in first.scores.items()}
        if len(members) == 1
        else {},
    )


def _engine_and_precision(
    members: Sequence[Checkpoint], options: ExportOptions
) -> tuple[EngineName, Precision]:
    kind = members[0].description.architecture.kind
    convertible = len(members) == 1 and kind in CONVERTIBLE_KINDS
    engine = options.engine or ("ctranslate2" if convertible else "pytorch")
    if engine == "ctranslate2":
        if not convertible:
            what = "a per-step ensemble" if len(members) > 1 else f"a network of kind {kind}"
            raise InvalidInput(f"CTranslate2 cannot run {what}. Use the engine pytorch.")
        return engine, options.precision or "int8"
    if options.precision and options.precision not in STORED_TYPES:
        raise InvalidInput(
            f"This model runs on PyTorch, which has no {options.precision}. "
            f"Choose from {', '.join(STORED_TYPES)}."
        )
    return engine, options.precision or "float32"


def _check_vocabularies(members: Sequence[Checkpoint]) -> None:
    first = members[0]
    for other in members[1:]:
        if (other.pieces, other.description.tokenizer) != (
            first.pieces,
            first.description.tokenizer,
        ):
            raise InvalidInput(
                f"{first.folder} and {other.folder} have different vocabularies, so they cannot "
                "decode together. Export each by itself, and name them all in one route."
            )

"""From an origin to a checked model folder and its manifest."""

import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from huggingface_hub import metadata_load

from dragoman_models import hub
from dragoman_models.errors import DragomanError, InvalidInput, ModelError, NotFound
from dragoman_models.hardware import Hardware
from dragoman_models.importers import argos, check, families
from dragoman_models.importers.engine_files import WEIGHTS, EngineFiles, read_json
from dragoman_models.importers.families import Convention
from dragoman_models.importers.options import ImportOptions
from dragoman_models.importers.reports import Report, Step, Unusable
from dragoman_models.manifest import (
    ENGINE_FOLDER,
    Manifest,
    TargetTags,
    TokenizerFiles,
    checked_name,
)
from dragoman_models.model import Model

_MAX_PIECES = 512


def build(options: ImportOptions, staged: Path, report: Report) -> Manifest:
    if options.name is not None:
        checked_name(options.name)
    try:
        with tempfile.TemporaryDirectory(dir=staged.parent) as scratch:
            origin, folder = _fetch(options, Path(scratch), report)
            return _Import(options, origin, folder, staged).run(report)
    except check.CheckFailed as finding:
        raise Unusable(
            f"{options.origin} failed its check: {finding}.", "It was not stored."
        ) from None
    except DragomanError:
        raise
    except Exception as error:  # Each library has its own errors for files that it cannot read.
        cause = str(error).strip().partition("\n")[0][:200]
        raise ModelError(
            f"{options.origin} cannot be imported ({type(error).__name__}: {cause}). Check that "
            "its files are whole, and that `dragoman models import --help` names its family."
        ) from error


def _fetch(options: ImportOptions, scratch: Path, report: Report) -> tuple[str, Path]:
    """The origin as the manifest records it, and a folder with its files."""
    origin = options.origin
    if not options.remote and (path := Path(origin).expanduser()).exists():
        return str(path.resolve()), path if path.is_dir() else argos.unpack(path, scratch)
    if not hub.is_repository(origin):
        raise NotFound(f"{origin} does not exist. Give a path, or a hub name like OWNER/MODEL.")
    _need_torch()
    return origin, hub.download(origin, report, pickles=not options.remote)


def _need_torch() -> None:
    if find_spec("torch") is None:
        raise ModelError(
            "This installation serves models but cannot convert them: it has no torch. Pull with "
            "the full image into the same home folder, or import a packed model."
        )


class _Import:
    def __init__(self, options: ImportOptions, origin: str, folder: Path, staged: Path) -> None:
        self._options, self._origin, self._folder, self._staged = options, origin, folder, staged
        self._engine = EngineFiles(staged / ENGINE_FOLDER)
        self._ready = folder / argos.ENGINE if argos.is_package(folder) else folder
        self._is_checkpoint = not (self._ready / WEIGHTS).exists()
        self._config = read_json(folder / "config.json")
        card = folder / "README.md"
        self._card: dict[str, Any] = (card.exists() and metadata_load(card)) or {}

    def run(self, report: Report) -> Manifest:
        report(Step(f"Converting {self._options.origin}"))
        self._make_engine()
        manifest = self._manifest()
        for direction in self._options.directions:
            if not manifest.translates(direction):
                raise check.CheckFailed(f"it does not translate {direction}")
        report(Step(f"Checking {self._options.origin}"))
        self._check(manifest)
        return manifest

    def _make_engine(self) -> None:
        if not self._is_checkpoint:
            EngineFiles(self._ready).copy_to(self._engine.folder)
        elif "model_type" in self._config:
            _need_torch()
            from dragoman_models.importers import checkpoint

            precision = self._options.precision_for(checkpoint.is_language_model(self._folder))
            checkpoint.convert(self._folder, self._staged, precision)
        else:
            raise InvalidInput(
                f"{self._origin} holds no model. Give the folder with a checkpoint's config.json, "
                f"an engine's {WEIGHTS} or an Argos package's {argos.METADATA}."
            )

    def _manifest(self) -> Manifest:
        tokenizer = self._copy_tokenizer()
        convention = self._convention()
        stem = Path(self._origin).name.removesuffix(".argosmodel")
        positions = self._config.get("max_position_embeddings") or self._config.get("n_positions")
        return Manifest(
            name=self._options.name or "-".join(re.findall(r"[^\W_][\w.]*", stem, re.A))[:100],
            kind="language" if self._engine.is_language_model else "translation",
            precision=self._options.precision_for(self._engine.is_language_model),
            float16_safe=convention.float16_safe,
            tokenizer=tokenizer,
            sources=convention.sources,
            targets=convention.targets,
            source_end=self._engine.source_end,
            max_pieces=min(positions or _MAX_PIECES, _MAX_PIECES),
            origin=self._origin,
            licence=self._options.licence
            or ", ".join(self._listed("license"))
            or convention.licence
            or "unknown",
        )

    def _copy_tokenizer(self) -> TokenizerFiles:
        if self._is_checkpoint and self._engine.is_language_model:
            from dragoman_models.importers import checkpoint

            checkpoint.save_tokenizer(self._folder, self._staged / "tokenizer.json")
            return families.tokenizer_files(self._staged)
        files = families.tokenizer_files(self._folder)
        for name in {files.source, files.target}:
            shutil.copyfile(self._folder / name, self._staged / name)
        return files

    def _convention(self) -> Convention:
        if argos.is_package(self._folder):
            return argos.convention(self._folder)
        if not self._engine.is_language_model:
            return families.recognise(
                self._folder, self._engine.vocabulary("source"), self._options
            )
        if languages := self._options.languages or families.known_languages(
            self._listed("language")
        ):
            return Convention({}, dict.fromkeys(languages, TargetTags()))
        raise InvalidInput(f"{self._origin} names no language. Give it, as in `--languages en`.")

    def _listed(self, field: str) -> list[str]:
        """A field of the model card, which may hold one value or several."""
        value = self._card.get(field) or []
        return list(map(str, value if isinstance(value, list) else [value]))

    def _check(self, manifest: Manifest) -> None:
        model = Model.load(self._staged, manifest, Hardware(workers=1))
        if self._is_checkpoint:
            from dragoman_models.importers.checkpoint import Original

            original = Original(self._folder, manifest, len(self._engine.vocabulary("target")))
            check.compare(model, self._engine, original.expect)
        check.smoke_test(model, self._engine)

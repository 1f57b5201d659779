"""The models that write synthetic text, each on the fastest engine that can do the job."""

import asyncio
import threading
from pathlib import Path
from typing import NamedTuple

from dragoman_models.engines import Search
from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest
from dragoman_models.model import Model
from dragoman_models.offline import OfflineRunner
from dragoman_models.store import ModelStore


def names_a_folder(name: str) -> bool:
    """As a checkpoint is named, and no stored model."""
    return "/" in name or Path(name, "model").is_dir() or Path(name, "checkpoint.json").is_file()


class Teacher(NamedTuple):
    folder: Path
    manifest: Manifest

    @classmethod
    def find(cls, name: str, search: Search, store: ModelStore, scratch: ModelStore) -> "Teacher":
        """A stored model, or a checkpoint, which is exported into `scratch`."""
        needs_pytorch = bool(search.sample_above_entropy)
        if names_a_folder(name):
            from dragoman_models.export import ExportOptions, export

            options = ExportOptions(engine="pytorch" if needs_pytorch else None)
            store, manifest = (
                scratch,
                export([Path(name).expanduser()], scratch, "checkpoint", options),
            )
        else:
            manifest = store.get(name)
        if needs_pytorch and manifest.engine != "pytorch":
            raise InvalidInput(
                f"{manifest.reference} runs on CTranslate2, which has no controllable sampling. "
                "Name its checkpoint instead, or use plain sampling."
            )
        return cls(store.folder(manifest), manifest)


class Request(NamedTuple):
    teacher: Teacher
    direction: Direction
    search: Search
    lines: list[str]


Translations = list[list[str]]
"""Each line's, all different. A line has none if it is too long, or if none came to an end."""


class Desk:
    """Answers requests from any thread. It keeps one model loaded, as they come model by model."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware, self._runner = hardware, OfflineRunner(hardware)
        self._lock = threading.Lock()
        self._loaded: dict[Path, Model] = {}

    def translate(self, request: Request) -> Translations:
        model, direction = self._model(request.teacher), request.direction
        prompts = [model.prompt(line, direction) for line in request.lines]
        fitting = [n for n, p in enumerate(prompts) if len(p.source) <= model.manifest.max_pieces]
        work = self._runner.generate(model, [prompts[n] for n in fitting], request.search)
        decode = model.target_tokenizer(direction.target).decode
        translations: Translations = [[] for _ in prompts]
        for number, hypotheses in zip(fitting, asyncio.run(work), strict=True):
            texts = (decode(found.pieces) for found in hypotheses if found.finished)
            translations[number] = list(dict.fromkeys(filter(None, texts)))
        return translations

    def _model(self, teacher: Teacher) -> Model:
        with self._lock:
            if teacher.folder not in self._loaded:
                self._loaded = {teacher.folder: Model.load(*teacher, self._hardware)}
            return self._loaded[teacher.folder]

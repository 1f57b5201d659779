"""The files of a CTranslate2 engine, of any age."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dragoman_models.errors import InvalidInput, ModelError

WEIGHTS = "model.bin"


@dataclass(frozen=True)
class EngineFiles:
    folder: Path

    def copy_to(self, folder: Path) -> None:
        folder.mkdir()
        for pattern in WEIGHTS, "config.json", "*vocabulary.json", "*vocabulary.txt":
            for file in self.folder.glob(pattern):
                shutil.copyfile(file, folder / file.name)

    @property
    def is_language_model(self) -> bool:
        return any(self.folder.glob("vocabulary.*"))

    def vocabulary(self, side: str) -> list[str]:
        """The pieces of the side "source" or "target", by index."""
        for stem in f"{side}_vocabulary", "shared_vocabulary", "vocabulary":
            if pieces := read_json(self.folder / f"{stem}.json"):
                return list(pieces)
            if (file := self.folder / f"{stem}.txt").exists():
                return file.read_text("utf-8").removesuffix("\n").split("\n")
        raise ModelError("The engine has no vocabulary file. Convert the model again.")

    @property
    def source_end(self) -> tuple[str, ...]:
        """The end mark, if the model expects one and the engine does not add it."""
        config = read_json(self.folder / "config.json")
        # Of the converters' models, only OpenNMT's start decoding at <s>, and only they read none.
        is_opennmt = config.get("decoder_start_token", "<s>") == "<s>"
        if is_opennmt or config.get("add_source_eos"):
            return ()
        return (config.get("eos_token", "</s>"),)


def read_json(file: Path) -> Any:
    """A file that is absent says nothing."""
    try:
        return json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise InvalidInput(f"{file.name} is not JSON: {error}. Fetch the model again.") from error

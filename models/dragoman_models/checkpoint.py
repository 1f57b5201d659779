"""A trained network as a folder: `checkpoint.json`, `weights.safetensors` and its tokenizer."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

import sentencepiece
import torch
from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from dragoman_models.architecture import Architecture
from dragoman_models.errors import InvalidInput
from dragoman_models.manifest import TargetTags, TokenizerFiles
from dragoman_models.networks import Network, build_network
from dragoman_models.records import Record

DESCRIPTION_FILE = "checkpoint.json"
WEIGHTS_FILE = "weights.safetensors"
FINAL_FOLDER = "model"
"""Where a training run leaves its result. The run's own folder stands for it."""

START_PIECE, END_PIECE, UNKNOWN_PIECE = "<s>", "</s>", "<unk>"


class CheckpointDescription(Record):
    format_version: Literal[1] = 1
    architecture: Architecture
    tokenizer: TokenizerFiles
    sources: tuple[str, ...]
    targets: dict[str, TargetTags]
    step: int = 0
    scores: dict[str, float] = Field(default_factory=dict)
    """On the validation set."""

    @property
    def tokenizer_files(self) -> list[str]:
        return sorted({self.tokenizer.source, *self.tokenizer.truecasers.values()})


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        if (folder / FINAL_FOLDER / DESCRIPTION_FILE).is_file():
            folder /= FINAL_FOLDER
        if not (folder / DESCRIPTION_FILE).is_file():
            raise InvalidInput(
                f"{folder} holds no checkpoint. Name the output of a finished `dragoman train`, "
                "or one of the folders under its checkpoints/."
            )
        self.folder = folder
        self.description = CheckpointDescription.read(folder / DESCRIPTION_FILE)

    @classmethod
    def write(
        cls,
        folder: Path,
        description: CheckpointDescription,
        weights: Mapping[str, Tensor],
        tokenizer_folder: Path,
    ) -> "Checkpoint":
        with replacing(folder) as draft:
            save_file({name: one.cpu() for name, one in weights.items()}, draft / WEIGHTS_FILE)
            for name in description.tokenizer_files:
                shutil.copyfile(tokenizer_folder / name, draft / name)
            description.write(draft / DESCRIPTION_FILE)
            # safetensors makes its files private, and a server may well run as another user.
            shutil.copymode(draft / DESCRIPTION_FILE, draft / WEIGHTS_FILE)
        return cls(folder)

    @cached_property
    def pieces(self) -> list[str]:
        """In the order of the embedding's rows."""
        path = self.folder / self.description.tokenizer.source
        try:
            processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        except (OSError, RuntimeError) as error:
            raise self._damaged(path.name) from error
        return list(processor.id_to_piece(list(range(processor.get_piece_size()))))

    def weights(self) -> dict[str, Tensor]:
        try:
            return load_file(self.folder / WEIGHTS_FILE)
        except (OSError, SafetensorError) as error:
            raise self._damaged(WEIGHTS_FILE) from error

    def network(self) -> Network:
        """In float32 on the CPU, without dropout."""
        network = build_network(self.description.architecture, len(self.pieces))
        try:
            network.load_state_dict(self.weights())
        except RuntimeError as error:
            raise self._damaged(WEIGHTS_FILE) from error
        return network.eval()

    def _damaged(self, name: str) -> InvalidInput:
        return InvalidInput(
            f"{self.folder / name} is missing or damaged. Copy the checkpoint again."
        )


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A draft that becomes the folder by one rename, so that it never holds half of its files."""
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    for path in draft.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)


def average_weights(each: Iterable[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Holds one set of weights in memory at a time, beside the sum."""
    total: dict[str, Tensor] = {}
    count = 0
    for weights in each:
        count += 1
        for name, tensor in weights.items():
            total.setdefault(name, torch.zeros(tensor.shape)).add_(tensor)
    return {name: tensor / count for name, tensor in total.items()}

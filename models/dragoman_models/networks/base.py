"""What all networks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from dragoman_models.architecture import Architecture
from dragoman_models.networks.packing import Packed


@dataclass
class DecoderState:
    """All that a decoder knows beside its input. Each module keeps its own entries.

    A sentence may have several rows, as in a beam. They are adjacent, every sentence has equally
    many, and they share its memories.
    """

    source_mask: Tensor
    """[sentences, source length]"""
    memories: dict[Hashable, Tensor] = field(default_factory=dict)
    """[sentences, ...]: the source, as each attention reads it."""
    past: dict[Hashable, Tensor] = field(default_factory=dict)
    """[rows, ...]: what the pieces so far have left behind."""
    wants_alignment: bool = False
    alignment: Tensor | None = None
    """[pieces, source length]: where the pieces of the last call looked."""

    def keep_rows(self, rows: Tensor) -> None:
        self.past = {key: kept.index_select(0, rows) for key, kept in self.past.items()}

    def keep_sentences(self, sentences: Tensor) -> None:
        self.source_mask = self.source_mask[sentences]
        self.memories = {
            key: kept.index_select(0, sentences) for key, kept in self.memories.items()
        }


class Network(nn.Module, ABC):
    """One table embeds the source and the target, and scores the next piece."""

    def __init__(self, architecture: Architecture, vocabulary_size: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.embedding = nn.Embedding(vocabulary_size, architecture.width)
        nn.init.normal_(self.embedding.weight, std=0.5 * architecture.width**-0.5)
        self.projection: nn.Module | None = None
        """Only a frozen network has one: the same table, laid out for products."""

    @abstractmethod
    def encode(self, source: Packed) -> DecoderState: ...

    @abstractmethod
    def decode(self, target: Packed, state: DecoderState) -> Tensor:
        """[pieces, width], of whole targets or of one more piece for each row of `state`."""

    def forward(self, source: Packed, target: Packed) -> Tensor:
        return self.decode(target, self.encode(source))

    def embed(self, sequences: Packed) -> Tensor:
        return self.embedding.forward(sequences.pieces).mul(self.architecture.width**0.5)

    def log_probabilities(self, decoded: Tensor) -> Tensor:
        """[pieces, width] -> [pieces, vocabulary]"""
        project = self.projection
        logits: Tensor = project(decoded) if project else decoded @ self.embedding.weight.T
        return logits.log_softmax(-1, dtype=torch.float32)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

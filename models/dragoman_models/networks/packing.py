"""Batches without padding.

Nearly all of a network's work is done position by position, on the real pieces laid end to end.
Only attention and recurrence see the padded rectangle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Indices = Sequence[int] | NDArray[np.integer]


@dataclass(frozen=True)
class Packed:
    pieces: Tensor
    """[pieces]"""
    positions: Tensor
    """[pieces]: where each stands in its sequence."""
    slots: Tensor
    """[pieces]: where each stands in the flattened rectangle."""
    mask: Tensor
    """[sequences, longest]: False on padding."""

    @classmethod
    def of(cls, sequences: Sequence[Indices]) -> "Packed":
        lengths = np.array([len(sequence) for sequence in sequences])
        mask = np.arange(lengths.max()) < lengths[:, None]
        slots = np.flatnonzero(mask)
        pieces = np.concatenate(list(sequences), dtype=np.int64, casting="unsafe")
        return cls(*map(torch.from_numpy, (pieces, slots % max(mask.shape[1], 1), slots, mask)))

    @classmethod
    def step(cls, pieces: Tensor, position: int) -> "Packed":
        """One more piece for each of as many sequences."""
        slots = torch.arange(len(pieces), device=pieces.device)
        mask = torch.ones_like(pieces, dtype=torch.bool)[:, None]
        return cls(pieces, torch.full_like(pieces, position), slots, mask)

    def to(self, device: torch.device) -> "Packed":
        return Packed(*(getattr(self, field.name).to(device) for field in fields(self)))

    def shifted(self, start: int) -> "Packed":
        """What a decoder reads while it writes these: `start`, then all but the last piece."""
        pieces = self.pieces.roll(1).masked_fill(self.positions == 0, start)
        return Packed(pieces, self.positions, self.slots, self.mask)

    def pad(self, values: Tensor) -> Tensor:
        """[pieces, ...] -> [sequences, longest, ...], with zeros as padding."""
        if len(self.slots) < self.mask.numel():
            rectangle = values.new_zeros(self.mask.numel(), *values.shape[1:])
            values = rectangle.index_copy_(0, self.slots, values)
        return torch.unflatten(values, 0, self.mask.shape)

    def unpad(self, values: Tensor) -> Tensor:
        """[sequences, longest, ...] -> [pieces, ...]"""
        values = values.flatten(0, 1)
        return values.index_select(0, self.slots) if len(self.slots) < len(values) else values

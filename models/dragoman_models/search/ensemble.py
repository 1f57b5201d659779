"""Networks of one vocabulary that predict together. A single network is an ensemble of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman_models.errors import TooLarge
from dragoman_models.networks.base import DecoderState, Network
from dragoman_models.networks.packing import Indices, Packed

# Scoring holds the whole vocabulary's probabilities for this many pieces at a time.
_PIECES_AT_ONCE = 1024


class IndexedPrompt(NamedTuple):
    source: Indices
    prefix: Sequence[int] = ()


@dataclass(frozen=True)
class Ensemble:
    """The probability of each next piece is the mean of the members' probabilities."""

    networks: Sequence[Network]
    start: int
    end: int
    unknown: int

    @property
    def device(self) -> torch.device:
        return self.networks[0].device

    @property
    def max_pieces(self) -> int:
        return min(network.architecture.max_pieces for network in self.networks)

    def encode(self, prompts: Sequence[IndexedPrompt]) -> list[DecoderState]:
        source = self._pack([prompt.source for prompt in prompts])
        return [network.encode(source) for network in self.networks]

    def step(self, pieces: Tensor, position: int, states: Sequence[DecoderState]) -> Tensor:
        """Each row's last piece, [rows] -> log-probabilities of the next, [rows, vocabulary]"""
        target = Packed.step(pieces, position)
        return _mix(
            [
                network.log_probabilities(network.decode(target, state))
                for network, state in zip(self.networks, states, strict=True)
            ]
        )

    @torch.inference_mode()
    def score(self, prompts: Sequence[IndexedPrompt], targets: Sequence[Indices]) -> list[float]:
        """log p(target and end mark | prompt) for each pair."""
        pairs = zip(prompts, targets, strict=True)
        written = self._pack([[*prompt.prefix, *target, self.end] for prompt, target in pairs])
        read = written.shifted(self.start)
        members = [
            _log_probabilities_of(written.pieces, network, network.decode(read, state))
            for network, state in zip(self.networks, self.encode(prompts), strict=True)
        ]
        rows = written.pad(_mix(members)).cpu()
        return [
            float(row[len(prompt.prefix) :].sum())
            for row, prompt in zip(rows, prompts, strict=True)
        ]

    def _pack(self, sequences: Sequence[Indices]) -> Packed:
        if (longest := max(map(len, sequences))) > self.max_pieces:
            raise TooLarge(
                f"A sentence has {longest} pieces, and the model takes {self.max_pieces}. Split it."
            )
        return Packed.of(sequences).to(self.device)


def _log_probabilities_of(pieces: Tensor, network: Network, decoded: Tensor) -> Tensor:
    chunks = zip(
        torch.split(decoded, _PIECES_AT_ONCE), torch.split(pieces, _PIECES_AT_ONCE), strict=True
    )
    return torch.cat(
        [
            network.log_probabilities(rows).gather(1, wanted[:, None])[:, 0]
            for rows, wanted in chunks
        ]
    )


def _mix(log_probabilities: list[Tensor]) -> Tensor:
    if len(log_probabilities) == 1:
        return log_probabilities[0]
    return torch.stack(log_probabilities).logsumexp(0) - math.log(len(log_probabilities))

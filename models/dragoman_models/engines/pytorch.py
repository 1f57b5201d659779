"""Runs every network that Dragoman trains, and exact per-step ensembles of them.

The engine's folder holds one checkpoint for each member. A call keeps all of its state to itself,
so any number of threads can share the weights.
"""

from collections.abc import Sequence
from pathlib import Path

import torch

from dragoman_models.checkpoint import END_PIECE, START_PIECE, UNKNOWN_PIECE, Checkpoint
from dragoman_models.engines import Engine, Hypothesis, Pieces, Prompt, Search
from dragoman_models.errors import InvalidInput, ModelError
from dragoman_models.hardware import Hardware
from dragoman_models.manifest import Manifest
from dragoman_models.networks import Network
from dragoman_models.networks.frozen import freeze
from dragoman_models.search.ensemble import Ensemble, IndexedPrompt
from dragoman_models.search.strategies import generate

STORED_TYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def load(folder: Path, manifest: Manifest, hardware: Hardware) -> Engine:
    if hardware.device == "cuda" and not torch.cuda.is_available():
        raise ModelError(
            f"{manifest.reference} runs on PyTorch, which sees no GPU here. "
            "Install PyTorch's CUDA build, or use --device cpu."
        )
    # Batches run side by side, each on its caller's thread.
    torch.set_num_threads(1)
    dtype = STORED_TYPES[manifest.precision] if hardware.device == "cuda" else torch.float32
    members = [Checkpoint(member) for member in sorted(folder.glob("[0-9]*"))]
    if not members:
        raise ModelError(f"{folder} holds no checkpoint. Export {manifest.name} again.")
    networks = [member.network().to(hardware.device, dtype) for member in members]
    return PyTorchEngine(networks, members[0].pieces)


class PyTorchEngine:
    is_packed = False

    def __init__(self, networks: Sequence[Network], pieces: Sequence[str]) -> None:
        """Takes the networks over: on a CPU they are frozen."""
        for network in networks:
            if network.device.type == "cpu":
                freeze(network)
        self._pieces = pieces
        self._indices = {piece: index for index, piece in enumerate(pieces)}
        marks = (self._indices[piece] for piece in (START_PIECE, END_PIECE, UNKNOWN_PIECE))
        self._ensemble = Ensemble(networks, *marks)
        self._translates = networks[0].architecture.kind != "language"

    def generate(
        self, prompts: Sequence[Prompt], search: Search, max_pieces: int
    ) -> list[list[Hypothesis]]:
        if not self._translates:
            raise InvalidInput("A language model scores translations, but cannot make them.")
        if not prompts:
            return []
        return [
            [
                Hypothesis(
                    [self._pieces[index] for index in found.indices],
                    found.log_probability,
                    found.finished,
                    found.attention,
                )
                for found in n_best
            ]
            for n_best in generate(self._ensemble, self._index_all(prompts), search, max_pieces)
        ]

    def score(self, prompts: Sequence[Prompt], targets: Sequence[Pieces]) -> list[float]:
        if not prompts:
            return []
        return self._ensemble.score(self._index_all(prompts), list(map(self._index, targets)))

    def _index_all(self, prompts: Sequence[Prompt]) -> list[IndexedPrompt]:
        return [IndexedPrompt(*map(self._index, prompt)) for prompt in prompts]

    def _index(self, pieces: Pieces) -> list[int]:
        return [self._indices.get(piece, self._ensemble.unknown) for piece in pieces]

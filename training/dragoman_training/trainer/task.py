"""What is learnt. The trainer knows a network, its data and its loss only as a `Task`."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import torch
from torch import nn

from dragoman_models.architecture import Architecture
from dragoman_models.checkpoint import Checkpoint, CheckpointDescription, average_weights
from dragoman_models.engines import Search
from dragoman_models.errors import InvalidInput
from dragoman_models.networks import build_network
from dragoman_models.search.ensemble import Ensemble, IndexedPrompt
from dragoman_models.search.strategies import generate
from dragoman_training.corpus.shards import Codec
from dragoman_training.corpus.vocabulary import BEGIN, END, UNKNOWN
from dragoman_training.trainer.batches import Batch, Stream
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.data import TrainingData, ValidationSet
from dragoman_training.trainer.loss import Loss, projected_cross_entropy
from dragoman_training.trainer.team import Team
from dragoman_training.trainer.validation import Answer, validate


class Task(Protocol):
    @property
    def network(self) -> nn.Module:
        """All that is trained, and saved for resuming. It is on the team's device."""

    @property
    def streams(self) -> Sequence[Stream]: ...

    @property
    def identity(self) -> str:
        """Of the data. A run is resumed only while this stays the same."""

    @property
    def seed(self) -> int:
        """Of the order of the batches, and of their dropout."""

    def loss(self, batch: Batch) -> Loss: ...

    def validate(self) -> dict[str, float]:
        """At least `loss`, and the same in every process."""

    def save(self, folder: Path, step: int, scores: dict[str, float]) -> None:
        """Replaces the folder with a checkpoint of the network as it is."""

    def load_average(self, folders: Sequence[Path]) -> None:
        """Gives the network the mean weights of checkpoints that `save` wrote."""


class NetworkTask:
    """One of Dragoman's own networks learns prepared corpora, by cross-entropy."""

    def __init__(self, config: TrainingConfig, team: Team) -> None:
        self._config, self._team = config, team
        parent = Checkpoint(config.start_from) if config.start_from else None
        architecture = _architecture(config, parent)
        was_tagged = parent and any(tags.request for tags in parent.description.targets.values())
        self.data = TrainingData(config, architecture.max_pieces, bool(was_tagged))
        self.streams, self.identity = self.data.streams, self.data.identity
        torch.manual_seed(config.seed)
        self.network = build_network(architecture, len(self.data.codec.vocabulary))
        self.seed = config.seed
        if parent:
            # Or it would begin with the very batches that its parent began with.
            self.seed = zlib.crc32(parent.description.model_dump_json().encode(), config.seed)
            self.check_vocabulary(parent)
            self.network.load_state_dict(parent.weights())
        self.network.to(team.device)
        self.smoothing = config.smoothing

    def loss(self, batch: Batch) -> Loss:
        decoded = self.network(batch.source, batch.target.shifted(BEGIN))
        table = self.network.embedding.weight
        return projected_cross_entropy(decoded, table, batch.target.pieces, self.smoothing)

    def validate(self) -> dict[str, float]:
        return validate(self._answers, self.data, self._config, self._team)

    def save(self, folder: Path, step: int, scores: dict[str, float]) -> None:
        description = CheckpointDescription(
            architecture=self.network.architecture,
            tokenizer=self.data.codec.files,
            sources=self.data.sources,
            targets=self.data.targets,
            step=step,
            scores=scores,
        )
        Checkpoint.write(folder, description, self.network.state_dict(), self.data.codec.folder)

    def load_average(self, folders: Sequence[Path]) -> None:
        self.network.load_state_dict(average_weights(Checkpoint(one).weights() for one in folders))

    def check_vocabulary(self, checkpoint: Checkpoint) -> None:
        codec = Codec(checkpoint.folder, checkpoint.description.tokenizer)
        if codec.fingerprint != self.data.codec.fingerprint:
            raise InvalidInput(
                f"{checkpoint.folder} has another vocabulary than {self._config.corpora[0]}. "
                "Prepare the corpus with the checkpoint's vocabulary."
            )

    def _answers(self, held_out: ValidationSet, lines: list[int]) -> Iterator[Answer]:
        ensemble, settings = Ensemble([self.network], BEGIN, END, UNKNOWN), self._config.validation
        stream, language, _ = held_out
        prompts = [IndexedPrompt(stream.source[line] if stream.source else ()) for line in lines]
        scores = ensemble.score(prompts, [stream.target.sequences[line] for line in lines])
        translations: list[str | None] = [None] * len(lines)
        if stream.source and settings.metric == "bleu":
            limit = 2 * max(len(prompt.source) for prompt in prompts) + 16
            found = generate(ensemble, prompts, Search(settings.beam_size), limit)
            translations = [self.data.codec.decode(best.indices, language) for (best,) in found]
        return map(Answer, scores, translations)


def _architecture(config: TrainingConfig, parent: Checkpoint | None) -> Architecture:
    architecture = config.network
    if parent:
        inherited = parent.description.architecture
        architecture = architecture or inherited
        free = {"dropout", "attention_dropout", "max_pieces"}
        if architecture.model_dump(exclude=free) != inherited.model_dump(exclude=free):
            raise InvalidInput(
                f"`network` has another shape than {parent.folder}. Leave it out to keep that one."
            )
    assert architecture
    if (architecture.kind == "language") != bool(config.language):
        raise InvalidInput(
            "A network of kind language needs `language`, and no other kind takes it."
        )
    return architecture

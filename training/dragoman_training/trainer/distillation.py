"""Selective word-level distillation (Wang et al., 2021).

Only the pieces that the student finds hardest also learn their teacher's whole distribution.
"""

import math

import torch
from torch import Tensor

from dragoman_models.checkpoint import Checkpoint
from dragoman_models.errors import InvalidInput
from dragoman_models.networks import Network
from dragoman_training.corpus.vocabulary import BEGIN
from dragoman_training.trainer.batches import Batch
from dragoman_training.trainer.config import TrainingConfig, WordDistillationSettings
from dragoman_training.trainer.loss import Loss, projected_cross_entropy, projected_divergence
from dragoman_training.trainer.task import NetworkTask
from dragoman_training.trainer.team import Team


class Selector:
    """Picks the pieces whose loss is among the highest of the batch, or of the recent past."""

    def __init__(self, settings: WordDistillationSettings) -> None:
        self._share = settings.share
        self._remembered = settings.queue if settings.level == "global" else 0
        self._pool = torch.empty(0)

    def __call__(self, losses: Tensor) -> Tensor:
        """[pieces] -> the indices of the chosen."""
        size = max(self._remembered, len(losses))
        self._pool = torch.cat([self._pool.to(losses.device), losses])[-size:]
        hardest = math.ceil(self._share * len(self._pool))
        threshold = self._pool.kthvalue(len(self._pool) - hardest + 1).values
        return (losses >= threshold).nonzero()[:, 0]


class DistillationTask(NetworkTask):
    def __init__(self, config: TrainingConfig, team: Team) -> None:
        super().__init__(config, team)
        assert config.distillation
        self._select = Selector(config.distillation)
        checkpoints = map(Checkpoint, config.distillation.teachers)
        self._teachers = [self._teacher(checkpoint).to(team.device) for checkpoint in checkpoints]

    def loss(self, batch: Batch) -> Loss:
        read = batch.target.shifted(BEGIN)
        decoded, table = self.network(batch.source, read), self.network.embedding.weight
        loss = projected_cross_entropy(decoded, table, batch.target.pieces, self.smoothing)
        chosen = self._select(loss.cross_entropy)
        with torch.no_grad():
            opinions = [teacher(batch.source, read)[chosen] for teacher in self._teachers]

        def taught(pieces: slice) -> Tensor:
            pairs = zip(self._teachers, opinions, strict=True)
            each = [teacher.log_probabilities(own[pieces]).exp_() for teacher, own in pairs]
            return torch.stack(each).mean(0)

        divergence = projected_divergence(decoded[chosen], table, taught)
        return loss._replace(objective=loss.objective + divergence)

    def _teacher(self, checkpoint: Checkpoint) -> Network:
        self.check_vocabulary(checkpoint)
        knows = checkpoint.description
        if not (
            {*self.data.sources} <= {*knows.sources}
            and self.data.targets.items() <= knows.targets.items()
            and self.network.architecture.max_pieces <= knows.architecture.max_pieces
        ):
            raise InvalidInput(
                f"{checkpoint.folder} cannot teach this run word by word: it must know the same "
                "directions, by the same tags, and sentences as long. Use `corpus distil` instead."
            )
        return checkpoint.network()

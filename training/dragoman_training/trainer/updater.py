"""One step: its batches' gradients, summed over the team, become one update."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from dragoman_models.errors import InvalidInput, ModelError
from dragoman_training.trainer.batches import Batch, Batches
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.loss import Loss
from dragoman_training.trainer.optimizers import build_optimizers
from dragoman_training.trainer.precision import activation_type
from dragoman_training.trainer.task import Task
from dragoman_training.trainer.team import Team


class Diverged(ModelError):
    """The gradients are no longer numbers."""


class _Objective(nn.Module):
    """DistributedDataParallel must see all use of the weights, the loss's too, in one forward."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.network, self._task = task.network, task

    def forward(self, batch: Batch) -> Loss:
        return self._task.loss(batch)


class Updater:
    def __init__(self, task: Task, config: TrainingConfig, team: Team) -> None:
        self._network, self._config, self._team = task.network, config, team
        self._seed = task.seed
        self.batches_per_step = config.batches.per_step or team.size
        if self.batches_per_step % team.size:
            raise InvalidInput(
                f"{team.size} processes cannot share {self.batches_per_step} batches evenly. "
                f"Make batches.per_step a multiple of {team.size}."
            )
        self._batches = Batches(task.streams, config.batches, task.seed)
        self.steps_per_epoch = self._batches.per_epoch / self.batches_per_step
        self._parameters = list(task.network.parameters())
        self._dtype = activation_type(config, team.device)
        self._optimizers = build_optimizers(task.network, config.optimizer, self._dtype)
        self._scaler = torch.GradScaler(team.device.type, enabled=self._dtype == torch.float16)
        self._objective: nn.Module = _Objective(task)
        if team.size > 1:
            self._objective = DistributedDataParallel(self._objective, gradient_as_bucket_view=True)

    def update(self, step: int, learning_rate: float) -> tuple[Tensor, int]:
        """This process's part of the step's cross-entropy, and the whole step's target pieces."""
        numbers = range((step - 1) * self.batches_per_step, step * self.batches_per_step)
        own, pieces = [], 0
        for number in numbers:
            pieces += self._batches.target_pieces(number)
            if number % self._team.size == self._team.rank:
                own.append((number, self._batches[number].to(self._team.device)))
        # The team's gradients are averaged, and each piece is to count equally.
        weight = self._team.size / pieces
        parts = [self._backward(n, batch, weight, n == own[-1][0]) for n, batch in own]
        self._apply(step, learning_rate)
        return torch.stack(parts).sum(), pieces

    def _backward(self, number: int, batch: Batch, weight: float, is_last: bool) -> Tensor:
        # A batch meets the same dropout whichever process takes it, and after any restart.
        _seed_dropout(self._team.device, self._seed, number)
        shared = self._objective if isinstance(self._objective, DistributedDataParallel) else None
        with shared.no_sync() if shared and not is_last else nullcontext():
            with torch.autocast(self._team.device.type, self._dtype, self._dtype != torch.float32):
                loss: Loss = self._objective(batch)
            torch.autograd.backward(self._scaler.scale(loss.objective * weight))
        return loss.cross_entropy.detach().sum()

    def _apply(self, step: int, learning_rate: float) -> None:
        for optimizer in self._optimizers:
            self._scaler.unscale_(optimizer)
        limit = self._config.optimizer.clip_norm or float("inf")
        if nn.utils.clip_grad_norm_(self._parameters, limit, foreach=True).isfinite():
            for optimizer in self._optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = learning_rate
                optimizer.step()
        # In float16, an overflow only means that the loss was scaled up too far.
        elif self._scaler.get_scale() <= 1:
            raise Diverged(
                f"Training diverged at step {step}. Lower the learning rate, or warm up for longer."
            )
        self._scaler.update()
        for optimizer in self._optimizers:
            optimizer.zero_grad()

    def state(self) -> dict[str, Any]:
        return {
            "network": self._network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "scaler": self._scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._network.load_state_dict(state["network"])
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if state["scaler"]:
            self._scaler.load_state_dict(state["scaler"])


def _seed_dropout(device: torch.device, *keys: int) -> None:
    on_gpu = device.type == "cuda"
    generator = torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
    generator.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))

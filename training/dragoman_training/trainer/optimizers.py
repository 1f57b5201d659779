"""How gradients become updates."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from dragoman_training.trainer.config import OptimizerSettings


def learning_rate(settings: OptimizerSettings, step: int, done: float) -> float:
    """For `step`, counted from 1, when the share `done` of the run lies behind it."""
    warmup = max(settings.warmup_steps, 1)
    decay = {
        "inverse-sqrt": math.sqrt(warmup / max(step, warmup)),
        "linear": 1 - done,
        "constant": 1,
    }[settings.schedule]
    return settings.learning_rate * min(step / warmup, 1) * decay


def build_optimizers(
    network: nn.Module, settings: OptimizerSettings, activations: torch.dtype
) -> list[torch.optim.Optimizer]:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    tables = {id(part.weight) for part in network.modules() if isinstance(part, nn.Embedding)}
    vectors = [parameter for parameter in trained if parameter.ndim < 2]
    decayed = [parameter for parameter in trained if parameter.ndim >= 2]
    optimizers: list[torch.optim.Optimizer] = []
    if settings.kind == "muon":
        matrices = [parameter for parameter in decayed if id(parameter) not in tables]
        decayed = [parameter for parameter in decayed if id(parameter) in tables]
        # A gradient's norm can be too small for float16.
        dtype = torch.bfloat16 if activations == torch.bfloat16 else torch.float32
        optimizers.append(Muon(matrices, settings.betas[0], settings.weight_decay, dtype))
    groups: list[dict[str, Any]] = [{"params": decayed}, {"params": vectors, "weight_decay": 0.0}]
    if settings.kind == "adafactor":
        return [torch.optim.Adafactor(groups, weight_decay=settings.weight_decay)]
    adamw = torch.optim.AdamW(
        groups, betas=settings.betas, weight_decay=settings.weight_decay, fused=True
    )
    return [*optimizers, adamw]


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is made orthogonal (Jordan et al., 2024), and scaled to the
    size of AdamW's so that one learning rate serves both (Liu et al., 2025).

    PyTorch's own always computes in bfloat16, which many CPUs only emulate, and takes one matrix
    at a time.
    """

    def __init__(
        self, matrices: Iterable[Tensor], momentum: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": 0.0, "momentum": momentum, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape: defaultdict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in group["params"]:
            by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():
            directions = [self._direction(matrix, group["momentum"]) for matrix in matrices]
            updates = orthogonalize(torch.stack(directions).to(self._dtype))
            size = group["lr"] * 0.2 * math.sqrt(max(shape))
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=size)

    def _direction(self, matrix: Tensor, momentum: float) -> Tensor:
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            state["average"] = torch.zeros_like(matrix)
        return matrix.grad.lerp(state["average"].lerp_(matrix.grad, 1 - momentum), momentum)


def orthogonalize(matrices: Tensor) -> Tensor:
    """Brings the singular values of each of [matrices, rows, columns] near 1, by Newton-Schulz."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices

"""Losses that are fused with the output projection."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

# On a CPU a chunk's logits should stay in the cache. On a GPU they need only fit in memory.
_CHUNK_PIECES = {"cpu": 256, "cuda": 4096}


class Loss(NamedTuple):
    objective: Tensor
    """What is minimised, summed over a batch's target pieces."""
    cross_entropy: Tensor
    """Without smoothing, to be reported: [pieces], or their sum."""


_Judge = Callable[[Tensor, slice], tuple[Loss, Tensor]]
"""Some pieces' logits, and which pieces they are -> their loss, and its gradient in the logits."""


def projected_cross_entropy(
    decoded: Tensor, table: Tensor, targets: Tensor, smoothing: float
) -> Loss:
    """The loss of the logits `decoded @ table.T`: [pieces, width], [vocabulary, width], [pieces]"""

    def judge(logits: Tensor, pieces: slice) -> tuple[Loss, Tensor]:
        wanted = targets[pieces, None]
        errors = logits.softmax(-1, dtype=torch.float32)
        likelihoods = errors.gather(1, wanted)
        cross_entropy = -likelihoods[:, 0].clamp(min=1e-37).log()
        margin = (logits.gather(1, wanted) - logits.mean(1, True)).float().sum()
        errors.scatter_(1, wanted, likelihoods - (1 - smoothing)).sub_(smoothing / len(table))
        return Loss(cross_entropy.sum() + smoothing * margin, cross_entropy), errors

    return _project(decoded, table, judge)


def projected_divergence(
    decoded: Tensor, table: Tensor, wanted: Callable[[slice], Tensor]
) -> Tensor:
    """The summed KL divergence from `wanted`, which gives some pieces' whole distributions."""

    def judge(logits: Tensor, pieces: slice) -> tuple[Loss, Tensor]:
        distributions = wanted(pieces)
        predicted = logits.log_softmax(-1, dtype=torch.float32)
        cross_entropy = -torch.linalg.vecdot(distributions, predicted).float()
        divergence = cross_entropy.sum() - torch.special.entr(distributions).sum()
        return Loss(divergence, cross_entropy), predicted.exp_().sub_(distributions)

    return _project(decoded, table, judge).objective


def _project(decoded: Tensor, table: Tensor, judge: _Judge) -> Loss:
    return Loss(*_Projection.apply(decoded, table, judge))  # type: ignore[no-untyped-call]


class _Projection(torch.autograd.Function):
    """The logits are by far the largest tensor of a step. Their gradient is simply the predicted
    minus the wanted distribution, so each chunk is made, used and dropped in the forward pass."""

    @staticmethod
    def forward(
        context: Any, decoded: Tensor, table: Tensor, judge: _Judge
    ) -> tuple[Tensor, Tensor]:
        device = decoded.device.type
        table_gradient = torch.zeros_like(table)
        if torch.is_autocast_enabled(device):
            table = table.to(torch.get_autocast_dtype(device))
        losses, decoded_gradients = [], []
        size = _CHUNK_PIECES[device]
        for number, rows in enumerate(torch.split(decoded, size)):
            loss, errors = judge(rows @ table.T, slice(number * size, (number + 1) * size))
            errors = errors.to(table.dtype)
            losses.append(loss)
            decoded_gradients.append(errors @ table)
            table_gradient += errors.T @ rows
        context.save_for_backward(torch.cat(decoded_gradients).to(decoded.dtype), table_gradient)
        objectives, cross_entropies = zip(*losses, strict=True)
        cross_entropy = torch.cat(cross_entropies)
        context.mark_non_differentiable(cross_entropy)
        return torch.stack(objectives).sum(), cross_entropy

    @staticmethod
    def backward(context: Any, scale: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None]:
        decoded_gradient, table_gradient = context.saved_tensors
        return decoded_gradient * scale, table_gradient * scale, None

"""Label-smoothed cross-entropy, fused with the output projection."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

# On a CPU a chunk's logits should stay in the cache. On a GPU they need only fit in memory.
_CHUNK_PIECES = {"cpu": 256, "cuda": 4096}


class Loss(NamedTuple):
    """Sums over a batch's target pieces."""

    objective: Tensor
    """What is minimised."""
    cross_entropy: Tensor
    """Without smoothing, to be reported."""


def projected_cross_entropy(
    decoded: Tensor, table: Tensor, targets: Tensor, smoothing: float
) -> Loss:
    """The loss of the logits `decoded @ table.T`: [pieces, width], [vocabulary, width], [pieces]"""
    return Loss(*_ProjectedCrossEntropy.apply(decoded, table, targets, smoothing))  # type: ignore[no-untyped-call]


class _ProjectedCrossEntropy(torch.autograd.Function):
    """The logits are by far the largest tensor of a step. Their gradient is simply the predicted
    minus the wanted distribution, so each chunk is made, used and dropped in the forward pass."""

    @staticmethod
    def forward(
        context: Any, decoded: Tensor, table: Tensor, targets: Tensor, smoothing: float
    ) -> tuple[Tensor, Tensor]:
        device = decoded.device.type
        table_gradient = torch.zeros_like(table)
        if torch.is_autocast_enabled(device):
            table = table.to(torch.get_autocast_dtype(device))
        decoded_gradients = []
        cross_entropy, margin = torch.zeros(2, device=decoded.device)
        size = _CHUNK_PIECES[device]
        for rows, wanted in zip(
            torch.split(decoded, size), torch.split(targets[:, None], size), strict=True
        ):
            logits = rows @ table.T
            errors = logits.softmax(-1, dtype=torch.float32)
            likelihoods = errors.gather(1, wanted)
            cross_entropy = cross_entropy - likelihoods.clamp(min=1e-37).log().sum()
            margin = margin + (logits.gather(1, wanted) - logits.mean(1, True)).float().sum()
            errors.scatter_(1, wanted, likelihoods - (1 - smoothing)).sub_(smoothing / len(table))
            errors = errors.to(table.dtype)
            decoded_gradients.append(errors @ table)
            table_gradient += errors.T @ rows
        context.save_for_backward(torch.cat(decoded_gradients).to(decoded.dtype), table_gradient)
        context.mark_non_differentiable(cross_entropy)
        return cross_entropy + smoothing * margin, cross_entropy

    @staticmethod
    def backward(context: Any, scale: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None, None]:
        decoded_gradient, table_gradient = context.saved_tensors
        return decoded_gradient * scale, table_gradient * scale, None, None

"""Lays a network's matrices out for decoding on a CPU, which multiplies them by only a few rows."""

from typing import cast

import torch
from torch import Tensor, nn

from dragoman_models.networks.base import Network

# For a smaller matrix, calling oneDNN costs more than its packing saves.
_SMALLEST_PACKED = 2**18
_USUAL_ROWS = 64


class FrozenLinear(nn.Module):
    """BLAS rearranges a matrix for every product. Here that is done once."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        is_x86 = "AVX" in torch.backends.cpu.get_cpu_capability()
        self._is_packed = is_x86 and torch._C._has_mkldnn and weight.numel() >= _SMALLEST_PACKED
        self._bias = None if bias is None else bias.detach()
        if self._is_packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_ROWS)
        else:
            self._weight = weight.detach().T.contiguous()

    def forward(self, rows: Tensor) -> Tensor:
        if self._is_packed:
            product = torch.ops.mkldnn._linear_pointwise(rows, self._weight, None, "none", [], "")
        else:
            product = rows @ self._weight
        return cast(Tensor, product if self._bias is None else product.add_(self._bias))


def freeze(network: Network) -> None:
    """Afterwards the network gives the same results, but cannot be trained, moved or saved."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, FrozenLinear(child.weight, child.bias))
    network.projection = FrozenLinear(network.embedding.weight)

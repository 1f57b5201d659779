"""The parts of a Transformer. Values are [pieces, width] unless they say otherwise."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman_models.architecture import Architecture
from dragoman_models.networks.base import DecoderState
from dragoman_models.networks.packing import Packed

# On a CPU, the fused kernel overtakes two plain products only beyond this many keys.
_FEW_KEYS = 64


class Dropout(nn.Module):
    """On a CPU, PyTorch draws a double for each value, which takes as long as a 128-wide matrix
    product twice over. This cuts each 64 random bits into four decisions."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return values
        if not values.is_cpu:
            return functional.dropout(values, self.rate)
        words = torch.empty(math.ceil(values.numel() / 4), dtype=torch.int64)
        draws = words.random_(-(2**63), None).view(torch.int16)[: values.numel()]
        threshold = round(self.rate * 2**16) - 2**15
        kept = torch.ge(draws, threshold, out=values.new_empty(values.numel()))
        return values * kept.mul_(1 / (1 - self.rate)).view(values.shape)


class Positions(nn.Module):
    """Adds sinusoids to embeddings."""

    table: Tensor

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        frequencies = 10000 ** -torch.linspace(0, 1, shape.width // 2, device="cpu")
        angles = torch.arange(shape.max_pieces, device="cpu")[:, None] * frequencies
        self.register_buffer("table", torch.cat([angles.sin(), angles.cos()], 1), persistent=False)
        self.dropout = Dropout(shape.dropout)

    def forward(self, embedded: Tensor, sequences: Packed) -> Tensor:
        return self.dropout.forward(embedded + self.table.index_select(0, sequences.positions))


def linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.expand = linear(shape.width, shape.feed_forward)
        self.output = linear(shape.feed_forward, shape.width)
        self.dropout = Dropout(shape.dropout)

    def forward(self, values: Tensor) -> Tensor:
        return values + self.dropout.forward(self.output(self.expand(self.norm(values)).relu_()))


class _Attention(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads = shape.heads
        self.head_width = shape.width // shape.heads
        self.output = linear(shape.width, shape.width)
        self.dropout = Dropout(shape.attention_dropout)

    def _split(self, padded: Tensor) -> Tensor:
        """[sequences, length, n * width] -> [sequences, n, heads, length, head width]"""
        return torch.unflatten(padded, -1, (-1, self.heads, self.head_width)).permute(0, 2, 3, 1, 4)

    def _weights(self, queries: Tensor, keys: Tensor, mask: Tensor | None) -> Tensor:
        scores = (queries @ keys.mT).mul_(self.head_width**-0.5)
        if mask is not None:
            scores = scores.add_(torch.where(mask, 0.0, -math.inf))
        return scores.softmax(-1)

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        """[sequences, heads, length, head width] each -> [sequences, length, width]"""
        if queries.is_cpu and keys.shape[2] <= _FEW_KEYS:
            mixed = self.dropout.forward(self._weights(queries, keys, mask)) @ values
        else:
            rate = self.dropout.rate * self.training
            mixed = functional.scaled_dot_product_attention(queries, keys, values, mask, rate)
        return mixed.transpose(1, 2).flatten(2)


class SelfAttention(_Attention):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.query_key_value = linear(shape.width, 3 * shape.width)

    def forward(
        self, inputs: Tensor, sequences: Packed, state: DecoderState | None = None
    ) -> Tensor:
        """With a decoder's state, a piece sees only itself and what came before it."""
        projected = self._split(sequences.pad(self.query_key_value(inputs)))
        queries, keys, values = projected.unbind(1)
        mask: Tensor | None = None
        if state is None:
            mask = sequences.mask[:, None, None]
        elif (self, "keys") in state.past:
            # Kept apart, each is contiguous, and so attention's products need not copy it.
            keys = state.past[self, "keys"] = torch.cat([state.past[self, "keys"], keys], 2)
            values = state.past[self, "values"] = torch.cat([state.past[self, "values"], values], 2)
        else:
            state.past[self, "keys"], state.past[self, "values"] = keys, values
            mask = sequences.mask.new_ones(keys.shape[2], keys.shape[2]).tril()
        return self.output.forward(sequences.unpad(self._attend(queries, keys, values, mask)))


class CrossAttention(_Attention):
    def __init__(self, shape: Architecture, aligns: bool = False) -> None:
        super().__init__(shape)
        self.aligns = aligns
        self.query = linear(shape.width, shape.width)
        self.key_value = linear(shape.width, 2 * shape.width)

    def remember(self, memory: Tensor, source: Packed, state: DecoderState) -> None:
        keys, values = self._split(source.pad(self.key_value(memory))).unbind(1)
        if not self.training:  # Or every step would make these copies.
            keys, values = keys.contiguous(), values.contiguous()
        state.memories[self, "keys"], state.memories[self, "values"] = keys, values

    def forward(self, inputs: Tensor, sequences: Packed, state: DecoderState) -> Tensor:
        keys, values = state.memories[self, "keys"], state.memories[self, "values"]
        mask = state.source_mask[:, None, None]
        padded = sequences.pad(self.query(inputs))
        # The rows of a beam ask as if they were positions of one row, so its memory is not copied.
        queries = self._split(padded.view(len(keys), -1, padded.shape[-1])).squeeze(1)
        if self.aligns and state.wants_alignment:
            state.alignment = sequences.unpad(self._weights(queries, keys, mask).mean(1))
        return self.output.forward(sequences.unpad(self._attend(queries, keys, values, mask)))


class SelfAttentionBlock(nn.Module):
    """Self-attention on a residual connection."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.attention = SelfAttention(shape)
        self.dropout = Dropout(shape.dropout)

    def forward(
        self, values: Tensor, sequences: Packed, state: DecoderState | None = None
    ) -> Tensor:
        return values + self.dropout.forward(self.attention(self.norm(values), sequences, state))

"""The multiscale collaborative deep Transformer (Wei et al., 2020).

The encoder has one block of layers for each decoder layer. A GRU runs over the blocks, at each
position by itself, and its state is the context: C⁰ is the embedded source and Cⁿ = GRU(Cⁿ⁻¹, Bⁿ).
Encoder block n also attends to Cⁿ⁻¹. Decoder layer n attends to the block's output Bⁿ and to Cⁿ.
"""

import torch
from torch import Tensor, nn

from dragoman_models.architecture import Architecture
from dragoman_models.networks.base import DecoderState
from dragoman_models.networks.layers import (
    CrossAttention,
    Dropout,
    FeedForward,
    SelfAttention,
    SelfAttentionBlock,
)
from dragoman_models.networks.packing import Packed
from dragoman_models.networks.transformer import DecoderStack


class Collaboration(nn.Module):
    """A layer's usual attention and one to the context, gated, on a residual connection."""

    def __init__(self, shape: Architecture, usual: SelfAttention | CrossAttention) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.usual = usual
        self.context = CrossAttention(shape)
        self.gate = nn.Linear(2 * shape.width, shape.width)
        self.dropout = Dropout(shape.dropout)

    def forward(self, values: Tensor, sequences: Packed, state: DecoderState) -> Tensor:
        queries = self.norm(values)
        in_encoder = isinstance(self.usual, SelfAttention)
        usual = self.usual(queries, sequences, None if in_encoder else state)
        context = self.context(queries, sequences, state)
        gate = self.gate(torch.cat([usual, context], -1)).sigmoid()
        return values + self.dropout.forward(context + gate * (usual - context))


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.collaboration = Collaboration(shape, SelfAttention(shape))
        self.feed_forward = FeedForward(shape)

    def forward(self, values: Tensor, context: Tensor, source: Packed) -> Tensor:
        state = DecoderState(source.mask)
        self.collaboration.context.remember(context, source, state)
        return self.feed_forward.forward(self.collaboration(values, source, state))


class EncoderBlock(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        depth = shape.encoder_layers // shape.decoder_layers
        self.layers = nn.ModuleList(EncoderLayer(shape) for _ in range(depth))
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, values: Tensor, context: Tensor, source: Packed) -> tuple[Tensor, Tensor]:
        """The residual stream, and the same as the GRU and the decoder read it."""
        for layer in self.layers:
            values = layer(values, context, source)
        return values, self.norm(values)


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture, index: int) -> None:
        super().__init__()
        self.own = SelfAttentionBlock(shape)
        block = CrossAttention(shape, aligns=index == shape.alignment_layer)
        self.collaboration = Collaboration(shape, block)
        self.feed_forward = FeedForward(shape)

    def forward(self, values: Tensor, target: Packed, state: DecoderState) -> Tensor:
        values = self.own(values, target, state)
        return self.feed_forward.forward(self.collaboration(values, target, state))


class Msc(DecoderStack):
    def __init__(self, shape: Architecture, vocabulary_size: int) -> None:
        super().__init__(shape, vocabulary_size)
        blocks = range(shape.decoder_layers)
        self.encoder = nn.ModuleList(EncoderBlock(shape) for _ in blocks)
        self.decoder = nn.ModuleList(DecoderLayer(shape, n) for n in blocks)
        self.cell = nn.GRUCell(shape.width, shape.width)
        self.context_norm = nn.LayerNorm(shape.width)

    def encode(self, source: Packed) -> DecoderState:
        values = self.positions(self.embed(source), source)
        context = self.context_norm(values)
        state = DecoderState(source.mask)
        for block, layer in zip(self.encoder, self.decoder, strict=True):
            assert isinstance(layer, DecoderLayer)
            assert isinstance(layer.collaboration.usual, CrossAttention)
            values, output = block(values, context, source)
            context = self.context_norm(self.cell(output, context))
            layer.collaboration.usual.remember(output, source, state)
            layer.collaboration.context.remember(context, source, state)
        return state

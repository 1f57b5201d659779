"""The pre-norm Transformer, and its decoder alone as a language model."""

from torch import Tensor, nn

from dragoman_models.architecture import Architecture
from dragoman_models.networks.base import DecoderState, Network
from dragoman_models.networks.layers import (
    CrossAttention,
    Dropout,
    FeedForward,
    Positions,
    SelfAttentionBlock,
)
from dragoman_models.networks.packing import Packed


class Layer(nn.Module):
    """Of an encoder or, given a decoder's state, of a language model."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.own = SelfAttentionBlock(shape)
        self.feed_forward = FeedForward(shape)

    def forward(
        self, values: Tensor, sequences: Packed, state: DecoderState | None = None
    ) -> Tensor:
        return self.feed_forward.forward(self.own(values, sequences, state))


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture, index: int) -> None:
        super().__init__()
        self.own = SelfAttentionBlock(shape)
        self.norm = nn.LayerNorm(shape.width)
        self.source = CrossAttention(shape, aligns=index == shape.alignment_layer)
        self.dropout = Dropout(shape.dropout)
        self.feed_forward = FeedForward(shape)

    def forward(self, values: Tensor, target: Packed, state: DecoderState) -> Tensor:
        values = self.own(values, target, state)
        values = values + self.dropout(self.source(self.norm(values), target, state))
        return self.feed_forward.forward(values)


class DecoderStack(Network):
    """A network whose decoder is a stack of attention layers."""

    decoder: nn.ModuleList

    def __init__(self, architecture: Architecture, vocabulary_size: int) -> None:
        super().__init__(architecture, vocabulary_size)
        self.positions = Positions(architecture)
        self.decoder_norm = nn.LayerNorm(architecture.width)
        # With tied embeddings a new network is sure that each piece is followed by itself, and
        # spends its first steps on unlearning that. Alternating signs cancel the echo.
        nn.init.constant_(self.decoder_norm.weight[::2], -1)

    def decode(self, target: Packed, state: DecoderState) -> Tensor:
        values = self.positions(self.embed(target), target)
        for layer in self.decoder:
            values = layer(values, target, state)
        return self.decoder_norm.forward(values)


class Transformer(DecoderStack):
    def __init__(self, shape: Architecture, vocabulary_size: int) -> None:
        super().__init__(shape, vocabulary_size)
        self.encoder = nn.ModuleList(Layer(shape) for _ in range(shape.encoder_layers))
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.decoder = nn.ModuleList(DecoderLayer(shape, n) for n in range(shape.decoder_layers))

    def encode(self, source: Packed) -> DecoderState:
        values = self.positions(self.embed(source), source)
        for layer in self.encoder:
            values = layer(values, source)
        memory = self.encoder_norm(values)
        state = DecoderState(source.mask)
        for module in self.decoder.modules():
            if isinstance(module, CrossAttention):
                module.remember(memory, source, state)
        return state


class LanguageModel(DecoderStack):
    def __init__(self, shape: Architecture, vocabulary_size: int) -> None:
        super().__init__(shape, vocabulary_size)
        self.decoder = nn.ModuleList(Layer(shape) for _ in range(shape.decoder_layers))

    def encode(self, source: Packed) -> DecoderState:
        return DecoderState(source.mask)

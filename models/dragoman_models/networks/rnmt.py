"""RNMT+ (Chen et al., 2018): stacks of layer-normalised LSTMs with additive attention."""

import math

import torch
from torch import Tensor, nn

from dragoman_models.architecture import Architecture
from dragoman_models.networks.base import DecoderState, Network
from dragoman_models.networks.layers import Dropout, linear
from dragoman_models.networks.packing import Packed

_FIRST_RESIDUAL_LAYER = 2


class Lstm(nn.Module):
    """Each gate is normalised by itself, and the output has no tanh."""

    def __init__(self, inputs: int, width: int, fed_back: int = 0) -> None:
        super().__init__()
        self.width = width
        self.input = linear(inputs, 4 * width)
        self.recurrent = linear(width + fed_back, 4 * width)
        self.norm = nn.GroupNorm(4, 4 * width)

    def step(self, projected: Tensor, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """The next output and cell, [rows, width] each. `projected` has been through `input`."""
        gates = self.norm(projected + self.recurrent(recurrent))
        admit, keep, show, candidate = gates.chunk(4, -1)
        cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        return show.sigmoid() * cell, cell

    def forward(
        self, inputs: Tensor, sequences: Packed, state: DecoderState | None = None
    ) -> Tensor:
        """[pieces, inputs] -> [pieces, width]"""
        past = state.past if state else {}
        blank = inputs.new_zeros(len(sequences.mask), 2 * self.width)
        output, cell = past.get(self, blank).chunk(2, -1)
        outputs = []
        for projected in sequences.pad(self.input(inputs)).unbind(1):
            output, cell = self.step(projected, output, cell)
            outputs.append(output)
        past[self] = torch.cat([output, cell], -1)
        return sequences.unpad(torch.stack(outputs, 1))


class BidirectionalLstm(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.rightward = Lstm(inputs, width)
        self.leftward = Lstm(inputs, width)

    def forward(self, inputs: Tensor, source: Packed) -> Tensor:
        """[pieces, inputs] -> [pieces, 2 * width]"""
        lengths = source.unpad(source.mask.sum(1, keepdim=True).expand_as(source.mask))
        mirror = (
            torch.arange(len(inputs), device=inputs.device) + lengths - 1 - 2 * source.positions
        )
        leftward = self.leftward(inputs[mirror], source)[mirror]
        return torch.cat([self.rightward(inputs, source), leftward], -1)


class AdditiveAttention(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.split = (shape.heads, shape.width // shape.heads)
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = linear(shape.width, 2 * shape.width)
        self.energy = nn.Parameter(torch.randn(shape.width) * self.split[1] ** -0.5)
        self.dropout = Dropout(shape.attention_dropout)

    def remember(self, memory: Tensor, source: Packed, state: DecoderState) -> None:
        state.memories[self] = source.pad(self.key_value(memory))

    def forward(self, inputs: Tensor, state: DecoderState) -> tuple[Tensor, Tensor]:
        """[rows, width] -> the context [rows, width], and where it lies [rows, source length]"""
        keys, values = state.memories[self].chunk(2, -1)  # [sentences, source length, width]
        queries = self.query(inputs).view(len(keys), -1, 1, keys.shape[-1])
        energies = ((queries + keys[:, None]).tanh() * self.energy).unflatten(-1, self.split)
        # [sentences, rows of each, source length, heads]
        scores = energies.sum(-1).masked_fill(~state.source_mask[:, None, :, None], -math.inf)
        weights = scores.softmax(2)
        context = torch.einsum(
            "brsh,bshd->brhd", self.dropout(weights), torch.unflatten(values, -1, self.split)
        )
        return context.reshape(inputs.shape), weights.mean(-1).flatten(0, 1)


class AttentiveLstm(nn.Module):
    """The first decoder layer. Its output asks for a context, which it reads at the next step."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.lstm = Lstm(shape.width, shape.width, fed_back=shape.width)
        self.attention = AdditiveAttention(shape)

    def forward(self, inputs: Tensor, target: Packed, state: DecoderState) -> tuple[Tensor, Tensor]:
        """The outputs and the contexts, [pieces, width] each."""
        blank = inputs.new_zeros(len(target.mask), 3 * self.lstm.width)
        output, context, cell = state.past.get(self, blank).chunk(3, -1)
        steps = []
        for projected in target.pad(self.lstm.input(inputs)).unbind(1):
            output, cell = self.lstm.step(projected, torch.cat([output, context], -1), cell)
            context, alignment = self.attention(output, state)
            steps.append((output, context, alignment))
        state.past[self] = torch.cat([output, context, cell], -1)
        outputs, contexts, alignments = (
            target.unpad(torch.stack(series, 1)) for series in zip(*steps, strict=True)
        )
        state.alignment = alignments if state.wants_alignment else None
        return outputs, contexts


class Rnmt(Network):
    def __init__(self, shape: Architecture, vocabulary_size: int) -> None:
        super().__init__(shape, vocabulary_size)
        width = shape.width
        self.dropout = Dropout(shape.dropout)
        self.encoder = nn.ModuleList(
            BidirectionalLstm(2 * width if n else width, width) for n in range(shape.encoder_layers)
        )
        self.encoder_output = nn.Linear(2 * width, width)
        self.attentive = AttentiveLstm(shape)
        self.decoder = nn.ModuleList(Lstm(2 * width, width) for _ in range(1, shape.decoder_layers))
        self.decoder_output = nn.Linear(2 * width, width)

    def encode(self, source: Packed) -> DecoderState:
        values = self.dropout(self.embed(source))
        for depth, layer in enumerate(self.encoder):
            values = self._stack(values, layer(values, source), depth)
        state = DecoderState(source.mask)
        self.attentive.attention.remember(self.encoder_output(values), source, state)
        return state

    def decode(self, target: Packed, state: DecoderState) -> Tensor:
        values, contexts = self.attentive(self.dropout(self.embed(target)), target, state)
        values = self.dropout(values)
        for depth, layer in enumerate(self.decoder, 1):
            outputs = layer(torch.cat([values, contexts], -1), target, state)
            values = self._stack(values, outputs, depth)
        return self.decoder_output.forward(torch.cat([values, contexts], -1))

    def _stack(self, below: Tensor, outputs: Tensor, depth: int) -> Tensor:
        outputs = self.dropout.forward(outputs)
        return below + outputs if depth >= _FIRST_RESIDUAL_LAYER else outputs

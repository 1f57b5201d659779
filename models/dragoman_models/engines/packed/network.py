"""Runs the graphs on batches, and keeps what the decoder has read and written."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_models.engines.packed import layers
from dragoman_models.engines.packed.weights import Unsupported, Weights

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_HIDDEN = np.float32(-1e9)
# Attention reads unused slots too, and growing copies the used ones.
_SLOTS_AT_ONCE = 8
# A lone query is multiplied without copying the keys, so a few are quicker one at a time.
_FEW_QUERIES = 3
_OFF_BY_DEFAULT = (
    "decoder/alibi",
    "decoder/alibi_use_positive_positions",
    "decoder/scale_alibi",
    "encoder/embeddings_merge",
    "encoder/multi_query_attention",
)
_OF_THE_HEAD = {f"decoder/projection/{part}" for part in ("weight", "weight_scale", "bias")}


class _Inputs:
    """How one stack is told of pieces and their positions."""

    def __init__(self, weights: Weights, stack: str, embeddings: str) -> None:
        table = f"{stack}/{embeddings}/weight"
        is_small = weights.locate(table).type == "int8"
        self._table = weights.shared(table) if is_small else weights.mapped(table)
        scale = weights.number(f"{stack}/scale_embeddings", 1)
        scale = math.sqrt(self._table.shape[1]) if scale == 1 else scale or 1
        self._scales = scale / weights.scales(table)[:, None]
        self._starts_from_zero = weights.number(f"{stack}/start_from_zero_embedding")
        self._positions: Floats | None = None
        self._relative = _relative_biases(weights, stack)
        if self._relative is None:
            self._positions = weights.floats(f"{stack}/position_encodings/encodings")

    def embed(self, pieces: Indices, positions: Indices) -> Floats:
        rows: Floats = self._table[pieces] * self._scales[pieces]
        if self._starts_from_zero:
            rows[positions == 0] = 0
        return rows if self._positions is None else rows + self._positions[positions]

    def bias(self, visible: Mask, distances: Indices) -> Floats:
        """[sentences, queries, keys] each -> [sentences, heads or 1, queries, keys]"""
        if self._relative is None:
            return _mask(visible)[:, None]
        reach = self._relative.shape[1] // 2
        biases = self._relative.take(distances + reach, axis=1, mode="clip").swapaxes(0, 1)
        return np.ascontiguousarray(biases + _mask(visible)[:, None])


def _relative_biases(weights: Weights, stack: str) -> Floats | None:
    """T5's, by the distance from query to key: [heads, 2 * reach + 1]."""
    names = [f"{layer}/self_attention/relative_attention" for layer in weights.layers(stack)]
    if f"{names[0]}_bias" not in weights:
        return None
    reaches = {weights.number(f"{name}_max_distance") for name in names}
    if len(reaches) > 1 or len({weights.locate(f"{name}_bias") for name in names}) > 1:
        raise Unsupported("its layers have different relative positions")
    table, (reach,) = weights.floats(f"{names[0]}_bias"), reaches
    distances = np.arange(-reach, reach + 1)
    looks_ahead = stack == "encoder"
    buckets = len(table) // 2 if looks_ahead else len(table)
    # Half of the buckets hold one distance each, and the others grow geometrically.
    exact, away = buckets // 2, np.abs(distances)
    growth = np.log(np.maximum(away, exact) / exact) / math.log(reach / exact)
    far = np.minimum(exact + (growth * (buckets - exact) + 1e-6).astype(int), buckets - 1)
    chosen = np.where(away < exact, away, far) + buckets * (looks_ahead & (distances > 0))
    return np.ascontiguousarray(table[chosen].T)


def _mask(visible: Mask) -> Floats:
    return np.where(visible, np.float32(0), _HIDDEN)


def _grid(used: Mask, heads: int, groups: int = 1) -> tuple[Indices, Indices]:
    """The two ways between rows and a grid. Any row will do as padding."""
    sentences, places = used.nonzero()
    rows = np.maximum(used.cumsum() - 1, 0).reshape(len(used), 1, groups, -1)
    return rows, (sentences[:, None] * heads + np.arange(heads)) * used.shape[1] + places[:, None]


class Shape(NamedTuple):
    layers: int
    heads: int
    head_width: int


class Memory:
    """What a batch's decoder attends to. A sentence has one copy of its source, and one slot for
    each piece of its translations, however many of them share that piece."""

    def __init__(self, source: list[Floats], source_mask: Mask, shape: Shape) -> None:
        self.source = source
        self.source_bias = _mask(source_mask)[:, None, None, None]
        sentences = len(source_mask)
        blank = sentences, shape.heads, 1, 1, shape.head_width
        self.past = [np.zeros(blank, np.float32) for _ in range(2 * shape.layers)]
        self.positions = np.zeros((sentences, 1), np.intp)
        """[sentences, slots]: where each slot's piece stands in its translation."""

    def write(self, sees: Mask, used: Mask, position: int, written: list[Floats]) -> Mask:
        """Gives each row a slot that no row sees any longer, and returns what they see then."""
        taken = np.asarray(sees.any(axis=1))
        missing = (taken.sum(axis=1) + used.sum(axis=1)).max() - taken.shape[1]
        if missing > 0:
            more = max(missing, _SLOTS_AT_ONCE)
            for index, past in enumerate(self.past):
                self.past[index] = _widened(past, 3, more)
            self.positions = _widened(self.positions, 1, more)
            sees, taken = _widened(sees, 2, more), _widened(taken, 1, more)
        sentences, places = used.nonzero()
        slots = taken.argsort(axis=1, kind="stable")[sentences, places]
        for index, past in enumerate(self.past):
            layer, kind = divmod(index, 2)
            heads = written[layer].reshape(len(slots), 3, past.shape[1], -1)
            past[sentences, :, 0, slots] = heads[:, 1 + kind]
        self.positions[sentences, slots] = position
        sees[sentences, places, slots] = True
        return sees

    def keep(self, going_on: Mask) -> Indices:
        """Fills the gaps with the last sentences, which copies least. Returns the new order."""
        count = int(going_on.sum())
        gaps, last = np.flatnonzero(~going_on[:count]), count + np.flatnonzero(going_on[count:])

        def closed(values: NDArray[Any]) -> NDArray[Any]:
            values[gaps] = values[last]
            return values[:count]

        self.source, self.past = list(map(closed, self.source)), list(map(closed, self.past))
        self.source_bias, self.positions = closed(self.source_bias), closed(self.positions)
        return closed(np.arange(len(going_on)))


def _widened(values: NDArray[Any], axis: int, more: int) -> NDArray[Any]:
    shape = (*values.shape[:axis], more, *values.shape[axis + 1 :])
    return np.concatenate([values, np.zeros(shape, values.dtype)], axis)


class Network:
    def __init__(self, weights: Weights, epsilon: float | None) -> None:
        self.translates = bool(weights.layers("encoder"))
        if self.translates:
            self._source = _Inputs(weights, "encoder", "embeddings_0")
            self._encode = layers.encoder(weights, epsilon)
        self._target = _Inputs(weights, "decoder", "embeddings")
        decoder = layers.Decoder(weights, epsilon)
        self._shape = Shape(len(decoder.layers), decoder.heads, decoder.head_width)
        self._decode = decoder.compile()
        unknown = {name for name in _OFF_BY_DEFAULT if weights.number(name)} | weights.unread
        if unknown := unknown - _OF_THE_HEAD:
            raise Unsupported(f"it has {min(unknown)}")

    def encode(self, sources: Sequence[Sequence[int]]) -> Memory:
        lengths = np.array([len(source) for source in sources])
        places = np.arange(lengths.max())
        used = places < lengths[:, None]
        if not self.translates:
            return Memory([], used, self._shape)
        rows = self._source.embed(np.concatenate(sources), used.nonzero()[1])
        bias = self._source.bias(used[:, None], (places - places[:, None])[None])[:, :, None]
        return Memory(self._encode(rows, *_grid(used, self._shape.heads), bias), used, self._shape)

    def decode(
        self, memory: Memory, used: Mask, pieces: Indices, positions: Indices, sees: Mask
    ) -> list[Floats]:
        """`used`, `pieces` and `positions` are [sentences, places], and `sees` is [sentences,
        places, slots + places]. Gives the used places' rows, as `layers.Decoder` does."""
        keys = np.concatenate([memory.positions, positions], axis=1)
        bias = self._target.bias(sees, keys[:, None] - positions[:, :, None])
        sizes = np.array([memory.positions.shape[1], used.shape[1]])
        grids = [
            grid
            for at in range(0, len(memory.past), 2)
            for grid in (*memory.past[at : at + 2], *memory.source[at : at + 2])
        ]
        rows = self._target.embed(pieces[used], positions[used])
        groups = used.shape[1] if used.shape[1] <= _FEW_QUERIES else 1
        bias = bias.reshape(*bias.shape[:2], groups, -1, bias.shape[-1])
        places = _grid(used, self._shape.heads, groups)
        return self._decode(rows, *places, bias, memory.source_bias, sizes, *grids)

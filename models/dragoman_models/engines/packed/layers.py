"""CTranslate2's Transformer as two graphs: the encoder, and one call of the decoder.

Values are [rows, width], one row for each real piece. Only attention sees a padded grid,
[sentences, heads, groups, places of each, head width]. Each group of queries is one product, and
keys and values have one group.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from dragoman_models.engines.packed.graph import Graph, Program, Value
from dragoman_models.engines.packed.weights import Unsupported, Weights

_RELU = 0
# By CTranslate2's numbers.
_ACTIVATIONS: dict[int, tuple[str, dict[str, Any]]] = {
    _RELU: ("Relu", {}),
    1: ("Gelu", {"approximate": "tanh"}),
    2: ("QuickGelu", {"alpha": 1.0}),  # Swish.
    3: ("Gelu", {}),
}


class _Stack:
    """Its first inputs are the embedded rows; the row at each place, [sentences, 1, groups,
    places]; where each row's heads are in a flattened grid, [rows, heads]; and self-attention's
    bias, [sentences, heads or 1, groups, places, keys]."""

    def __init__(self, weights: Weights, name: str, epsilon: float | None) -> None:
        self.graph = graph = Graph(weights)
        self.weights, self.name, self._epsilon = weights, name, epsilon
        self.heads = weights.number(f"{name}/num_heads")
        self.layers = weights.layers(name)
        attention = f"{name}/layer_0/self_attention"
        (projected, _), (_, width) = (
            weights.locate(f"{attention}/linear_{index}/weight").shape for index in (0, 1)
        )
        if projected != 3 * width:
            raise Unsupported("its heads share their keys")
        self.head_width = width // self.heads
        self.rows = graph.input()
        self._grid, self._places = graph.input("int64"), graph.input("int64")
        self._gathers: dict[int, list[Value]] = {}
        self.bias = graph.input()
        self.rows = self.norm_if_any("layernorm_embedding")

    def norm_if_any(self, name: str) -> Value:
        name = f"{self.name}/{name}"
        return self._norm(name, self.rows) if f"{name}/gamma" in self.weights else self.rows

    def add(self, name: str, block: Callable[[str, Value], Value]) -> None:
        """Puts the block on a residual connection."""
        norm = partial(self._norm, f"{name}/layer_norm")
        if self.weights.number(f"{self.name}/pre_norm"):
            self.rows = self.graph("Add", self.rows, block(name, norm(self.rows)))
        else:
            self.rows = norm(self.graph("Add", self.rows, block(name, self.rows)))

    def feed_forward(self, name: str, rows: Value) -> Value:
        graph, activation = self.graph, self.weights.number(f"{self.name}/activation")
        if activation not in _ACTIVATIONS:
            raise Unsupported(f"its activation is number {activation}")
        inner = graph.linear(f"{name}/linear_0", rows)
        is_gated = f"{name}/linear_0_noact/weight" in self.weights
        if activation == _RELU and not is_gated:
            return graph.linear(f"{name}/linear_1", inner, rectified=True)
        operator, attributes = _ACTIVATIONS[activation]
        inner = graph(operator, inner, **attributes)
        if is_gated:
            inner = graph("Mul", inner, graph.linear(f"{name}/linear_0_noact", rows))
        return graph.linear(f"{name}/linear_1", inner)

    def split(self, rows: Value, parts: int) -> list[Value]:
        """[rows, parts * width] -> as many grids"""
        graph = self.graph
        if parts not in self._gathers:
            starts = graph("Mul", self._grid, parts * self.heads)
            offsets = np.arange(parts * self.heads).reshape(parts, self.heads, 1, 1)
            self._gathers[parts] = [graph("Add", starts, own) for own in offsets]
        heads = graph("Reshape", rows, [-1, self.head_width])
        return [graph("Gather", heads, indices) for indices in self._gathers[parts]]

    def unpad(self, grid: Value) -> Value:
        """[sentences, heads, groups, places, n] -> [rows, heads, n]"""
        return self.graph("Gather", self.graph("Flatten", grid, axis=4), self._places)

    def attention(self, name: str, queries: Value, keys: Sequence[Value], bias: Value) -> Value:
        """The weights over all of the keys, laid end to end."""
        graph = self.graph
        scale = float(self.weights.number(f"{name}/queries_scale", self.head_width**-0.5))
        scores = [graph("FusedMatMul", queries, some, transB=1, alpha=scale) for some in keys]
        joined = graph("Concat", *scores, axis=4) if len(scores) > 1 else scores[0]
        return graph("Softmax", graph("Add", joined, bias))

    def merge(self, name: str, mixed: Value) -> Value:
        """A grid -> [rows, width], through attention's output matrix."""
        return self.graph.linear(name, self.graph("Flatten", self.unpad(mixed)))

    def _norm(self, name: str, rows: Value) -> Value:
        gain = self.weights.floats(f"{name}/gamma")
        if f"{name}/beta" not in self.weights:
            epsilon = self._epsilon or 1e-6
            return self.graph("SimplifiedLayerNormalization", rows, gain, axis=-1, epsilon=epsilon)
        shift = self.weights.floats(f"{name}/beta")
        return self.graph("LayerNormalization", rows, gain, shift, epsilon=self._epsilon or 1e-5)


def encoder(weights: Weights, epsilon: float | None) -> Program:
    """Gives the source as each decoder layer reads it: a grid of keys, then one of values."""
    stack = _Stack(weights, "encoder", epsilon)
    graph = stack.graph
    if stack.heads != weights.number("decoder/num_heads"):
        raise Unsupported("its encoder and decoder have different numbers of heads")

    def attend(name: str, rows: Value) -> Value:
        queries, keys, values = stack.split(graph.linear(f"{name}/linear_0", rows), 3)
        attention = stack.attention(name, queries, [keys], stack.bias)
        return stack.merge(f"{name}/linear_1", graph("MatMul", attention, values))

    for layer in stack.layers:
        stack.add(f"{layer}/self_attention", attend)
        stack.add(f"{layer}/ffn", stack.feed_forward)
    encoded = stack.norm_if_any("layer_norm")
    memories = (
        stack.split(graph.linear(f"{layer}/attention/linear_1", encoded), 2)
        for layer in weights.layers("decoder")
    )
    return graph.compile([grid for pair in memories for grid in pair])


class Decoder(_Stack):
    """Its further inputs are the source's bias, [past slots, places], and for each layer the past
    keys and values, then the source's. Self-attention's keys are the past slots, then the places.
    """

    def __init__(self, weights: Weights, epsilon: float | None) -> None:
        super().__init__(weights, "decoder", epsilon)
        self._source_bias, self._sizes = self.graph.input(), self.graph.input("int64")
        self._written: list[Value] = []
        self._source_attention: list[Value] = []

    def compile(self) -> Program:
        """Gives the decoded rows, their alignment [rows, source], and each layer's queries, keys
        and values [rows, 3 * width]. A language model gives only the first."""
        graph, weights = self.graph, self.weights
        for layer in self.layers:
            self.add(f"{layer}/self_attention", self._attend_to_target)
            if weights.layers("encoder"):
                self.add(f"{layer}/attention", self._attend_to_source)
            self.add(f"{layer}/ffn", self.feed_forward)
        scale = np.float32(weights.number("decoder/scale_outputs", 1))
        decoded = graph("Mul", self.norm_if_any("layer_norm"), scale)

        aligning = weights.number("decoder/alignment_layer", -1)
        heads = weights.number("decoder/alignment_heads", 1) or self.heads
        if not self._source_attention:
            return graph.compile([decoded])
        attention = self._source_attention[aligning]
        attention = graph("Slice", self.unpad(attention), [0], [heads], [1])
        alignment = graph("ReduceMean", attention, [1], keepdims=0)
        return graph.compile([decoded, alignment, *self._written])

    def _attend_to_target(self, name: str, rows: Value) -> Value:
        graph = self.graph
        past_keys, past_values = graph.input(), graph.input()
        projected = graph.linear(f"{name}/linear_0", rows)
        self._written.append(projected)
        queries, *grouped = self.split(projected, 3)
        keys, values = (graph("Reshape", grid, [0, 0, 1, -1, self.head_width]) for grid in grouped)
        # Joining the new keys to the past ones would copy the whole past at every step.
        attention = self.attention(name, queries, [past_keys, keys], self.bias)
        on_past, on_new = graph.several("Split", 2, attention, self._sizes, axis=4)
        mixed = graph("Add", graph("MatMul", on_past, past_values), graph("MatMul", on_new, values))
        return self.merge(f"{name}/linear_1", mixed)

    def _attend_to_source(self, name: str, rows: Value) -> Value:
        graph = self.graph
        keys, values = graph.input(), graph.input()
        (queries,) = self.split(graph.linear(f"{name}/linear_0", rows), 1)
        attention = self.attention(name, queries, [keys], self._source_bias)
        self._source_attention.append(attention)
        return self.merge(f"{name}/linear_2", graph("MatMul", attention, values))

"""Where CTranslate2 expects each weight of a Transformer or a language model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from numpy.typing import NDArray
from torch import Tensor, nn

from dragoman_models.manifest import Precision
from dragoman_models.networks.base import Network
from dragoman_models.networks.transformer import (
    DecoderLayer,
    DecoderStack,
    LanguageModel,
    Layer,
    Transformer,
)

CONVERTIBLE_KINDS = ("transformer", "language")


def save_for_ctranslate2(
    network: Network, pieces: Sequence[str], precision: Precision, folder: Path
) -> None:
    """The specs' defaults are ours: pre-norm, ReLU, scaled embeddings, `<s>` and `</s>`."""
    shape = network.architecture
    if isinstance(network, Transformer):
        spec = specs.TransformerSpec.from_config(
            (shape.encoder_layers, shape.decoder_layers),
            shape.heads,
            alignment_layer=shape.alignment_layer,
            alignment_heads=shape.heads,
        )
        spec.encoder.embeddings[0].weight = _array(network.embedding.weight)
        _fill_stack(spec.encoder, network.encoder, network.encoder_norm, network)
        spec.register_source_vocabulary(list(pieces))
        spec.register_target_vocabulary(list(pieces))
    else:
        assert isinstance(network, LanguageModel)
        spec = specs.TransformerDecoderModelSpec.from_config(shape.decoder_layers, shape.heads)
        spec.register_vocabulary(list(pieces))
    spec.decoder.embeddings.weight = _array(network.embedding.weight)
    spec.decoder.projection.weight = _array(network.embedding.weight)
    _fill_stack(spec.decoder, network.decoder, network.decoder_norm, network)
    spec.validate()
    spec.optimize(precision)
    spec.save(str(folder))


def _fill_stack(
    spec: Any, layers: nn.ModuleList, norm: nn.LayerNorm, network: DecoderStack
) -> None:
    spec.position_encodings.encodings = _array(network.positions.table)
    _fill_norm(spec.layer_norm, norm)
    for layer_spec, layer in zip(spec.layer, layers, strict=True):
        assert isinstance(layer, Layer | DecoderLayer)
        own, feed_forward = layer.own.attention, layer.feed_forward
        _fill_norm(layer_spec.self_attention.layer_norm, layer.own.norm)
        _fill_linears(layer_spec.self_attention.linear, [own.query_key_value, own.output])
        if isinstance(layer, DecoderLayer):
            source = layer.source
            _fill_norm(layer_spec.attention.layer_norm, layer.norm)
            _fill_linears(
                layer_spec.attention.linear, [source.query, source.key_value, source.output]
            )
        _fill_norm(layer_spec.ffn.layer_norm, feed_forward.norm)
        _fill_linears(
            [layer_spec.ffn.linear_0, layer_spec.ffn.linear_1],
            [feed_forward.expand, feed_forward.output],
        )


def _fill_linears(linear_specs: Sequence[Any], linears: Sequence[nn.Linear]) -> None:
    for spec, linear in zip(linear_specs, linears, strict=True):
        spec.weight = _array(linear.weight)


def _fill_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _array(tensor: Tensor) -> NDArray[np.float32]:
    # A copy, because quantisation rescales its input in place.
    return tensor.detach().float().numpy().copy()

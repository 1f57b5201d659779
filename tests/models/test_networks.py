import pytest
import torch
from pydantic import ValidationError

from dragoman_models.architecture import PRESETS, Architecture
from dragoman_models.networks import build_network
from dragoman_models.networks.layers import Dropout
from dragoman_models.networks.packing import Packed
from tests.training.toy_runs import SHAPES, random_network

every_kind = pytest.mark.parametrize("kind", SHAPES)


def random_lines(*lengths):
    return [torch.randint(4, 20, (length,)).tolist() for length in lengths]


@every_kind
@pytest.mark.parametrize("longest", [7, 70])  # Either side of the switch to the fused kernel.
def test_cached_decoding_equals_uncached(kind, longest):
    network = random_network(kind, 20)
    source = Packed.of(random_lines(3, longest, 5))
    targets = random_lines(longest, longest, longest)
    whole = network(source, Packed.of(targets)).view(3, longest, -1)

    state = network.encode(source)
    steps = [
        network.decode(Packed.step(pieces, position), state)
        for position, pieces in enumerate(torch.tensor(targets).T)
    ]
    torch.testing.assert_close(torch.stack(steps, 1), whole, atol=1e-4, rtol=1e-4)


@every_kind
def test_a_sentence_is_untouched_by_its_neighbours(kind):
    network = random_network(kind, 20)
    sources, targets = random_lines(2, 9, 5), random_lines(6, 1, 4)
    alone = [network(Packed.of([s]), Packed.of([t])) for s, t in zip(sources, targets, strict=True)]
    together = network(Packed.of(sources), Packed.of(targets))
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-5, rtol=1e-4)


@every_kind
def test_every_weight_is_used(kind):
    network = random_network(kind, 20)
    decoded = network(Packed.of(random_lines(4, 6)), Packed.of(random_lines(5, 3)))
    decoded.square().sum().backward()
    assert [name for name, weight in network.named_parameters() if not weight.grad.any()] == []


@pytest.mark.parametrize(
    ("preset", "millions"),
    # With 32,000 pieces. Vaswani et al. give 65 and 213 with 37,000, and biases.
    [("transformer-base", 60), ("transformer-big", 209), ("msc-48", 279)],
)
def test_the_sizes_of_the_presets(preset, millions):
    with torch.device("meta"):
        network = build_network(Architecture(preset=preset), 32_000)
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6) == millions


def test_a_preset_is_a_name_or_a_starting_point():
    assert {Architecture.model_validate(name).kind for name in PRESETS} == set(SHAPES)
    narrow = Architecture(preset="msc-48", width=64)
    assert (narrow.kind, narrow.encoder_layers, narrow.width) == ("msc", 48, 64)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"preset": "huge"}, "not a preset"),
        ({"width": 100}, "multiple of heads"),
        ({"kind": "msc", "encoder_layers": 7}, "multiple of decoder_layers"),
        ({"encoder_layers": 0}, "language model"),
    ],
)
def test_impossible_shapes_are_refused(fields, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Architecture(**fields)


def test_dropout_drops_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(333, 333))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(torch.ones(9)).tolist() == [1] * 9

import math
from collections import Counter
from itertools import chain, product

import numpy as np
import pytest
import torch

from dragoman_models.engines import Search
from dragoman_models.errors import TooLarge
from dragoman_models.networks import frozen
from dragoman_models.networks.packing import Packed
from dragoman_models.search.ensemble import Ensemble, IndexedPrompt
from dragoman_models.search.strategies import generate
from tests.training.toy_runs import random_network

UNKNOWN, START, END, SIZE = 0, 1, 2, 4
PROMPTS = [IndexedPrompt([3, 0, 2]), IndexedPrompt([1, 3, 3, 0, 2], [3]), IndexedPrompt([2])]
MIXED = ("transformer", "msc", "rnmt")


def ensemble_of(*kinds, size=SIZE):
    return Ensemble([random_network(kind, size) for kind in kinds], START, END, UNKNOWN)


@pytest.mark.parametrize("kinds", [*zip(MIXED), MIXED])
@pytest.mark.parametrize("length_penalty", [0, 1])
def test_a_wide_beam_finds_what_exhaustive_search_finds(kinds, length_penalty):
    ensemble = ensemble_of(*kinds)
    lists = generate(ensemble, PROMPTS, Search(400, 400, length_penalty), max_pieces=5)
    for prompt, n_best in zip(PROMPTS, lists, strict=True):
        lengths = range(1, 5 - len(prompt.prefix))
        targets = [list(row) for n in lengths for row in product([0, 1, 3], repeat=n)]
        scores = ensemble.score([prompt] * len(targets), targets)
        ranked = sorted(
            zip(targets, scores, strict=True),
            key=lambda pair: -pair[1] / (len(prompt.prefix) + len(pair[0]) + 1) ** length_penalty,
        )
        found = [one for one in n_best if one.finished]
        assert [one.indices for one in found[:10]] == [target for target, _ in ranked[:10]]
        assert [one.log_probability for one in found] == pytest.approx(
            [score for _, score in ranked], abs=1e-4
        )


def test_an_ensemble_averages_probabilities_at_each_step():
    ensemble = ensemble_of(*MIXED)
    source, read = Packed.of([PROMPTS[0].source]), Packed.of([[START, 3, 0]])
    members = [net.log_probabilities(net(source, read)).exp() for net in ensemble.networks]
    expected = torch.stack(members).mean(0)[[0, 1, 2], [3, 0, END]].log().sum()
    assert ensemble.score(PROMPTS[:1], [[3, 0]]) == pytest.approx([expected.item()], abs=1e-5)


def test_a_batch_gives_what_each_prompt_gives_alone():
    ensemble, search = ensemble_of(*MIXED), Search(3, 2, length_penalty=0.5, attention=True)
    for prompt, together in zip(PROMPTS, generate(ensemble, PROMPTS, search, 12), strict=True):
        (alone,) = generate(ensemble, [prompt], search, 12)
        assert [one.indices for one in together] == [one.indices for one in alone]
        for one, other in zip(together, alone, strict=True):
            assert one.attention.shape == (len(one.indices), len(prompt.source))
            np.testing.assert_allclose(one.attention, other.attention, atol=1e-5)
            np.testing.assert_allclose(one.attention.sum(1), 1, atol=1e-5)


@pytest.mark.parametrize("smallest_packed", [0, math.inf])
def test_freezing_changes_no_result(monkeypatch, smallest_packed):
    monkeypatch.setattr(frozen, "_SMALLEST_PACKED", smallest_packed)
    ensemble = ensemble_of(*MIXED)
    before = list(chain(*generate(ensemble, PROMPTS, Search(3, 3), 12)))
    for network in ensemble.networks:
        frozen.freeze(network)
    after = list(chain(*generate(ensemble, PROMPTS, Search(3, 3), 12)))
    assert [one.indices for one in after] == [one.indices for one in before]
    assert [one.rank_score for one in after] == pytest.approx(
        [one.rank_score for one in before], abs=1e-4
    )


def test_samples_follow_the_model():
    ensemble, count = ensemble_of("transformer"), 4000
    torch.manual_seed(0)
    (samples,) = generate(ensemble, PROMPTS[:1], Search(n_best=count, sample_above_entropy=0), 3)
    assert len(samples) == count
    not_empty = 1 - math.exp(ensemble.score(PROMPTS[:1], [[]])[0])
    drawn = Counter(tuple(sample.indices) for sample in samples)
    for sample in samples:
        expected = math.exp(sample.log_probability) / not_empty
        assert drawn[tuple(sample.indices)] / count == pytest.approx(expected, abs=0.025)


def test_controllable_sampling_is_greedy_only_where_the_model_is_sure():
    ensemble = ensemble_of("transformer", size=12)
    decoded = ensemble.networks[0](Packed.of([PROMPTS[0].source]), Packed.of([[START]]))
    first = ensemble.networks[0].log_probabilities(decoded)[0].detach()
    first[END] = -math.inf
    entropy = torch.special.entr(first.softmax(0)).sum().item()

    def sampled(threshold):
        torch.manual_seed(0)
        (samples,) = generate(ensemble, PROMPTS[:1], Search(1, 50, 1, 0, False, threshold), 6)
        return {tuple(sample.indices) for sample in samples}

    assert {sample[0] for sample in sampled(entropy + 0.01)} == {first.argmax().item()}
    assert len({sample[0] for sample in sampled(entropy - 0.01)}) > 1
    ((greedy,),) = generate(ensemble, PROMPTS[:1], Search(), 6)
    assert sampled(math.inf) == {tuple(greedy.indices)}


@pytest.mark.parametrize("size", [1, 2, 3])
def test_forbidden_pieces_are_never_written(size):
    ensemble = ensemble_of("transformer", size=6)
    search = Search(4, 4, length_penalty=3, no_repeat_ngram=size, ban_unknown=True)
    for n_best in generate(ensemble, PROMPTS, search, 30):
        for one in n_best:
            ngrams = list(zip(*(one.indices[n:] for n in range(size)), strict=False))
            assert len(ngrams) == len(set(ngrams))
            assert UNKNOWN not in one.indices


def test_a_source_past_the_limit_is_refused():
    with pytest.raises(TooLarge, match="513 pieces"):
        generate(ensemble_of("transformer"), [IndexedPrompt([3] * 513)], Search(), 5)

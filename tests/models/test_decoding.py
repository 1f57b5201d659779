import asyncio
import math
from types import SimpleNamespace

import numpy as np
import pytest

from dragoman_models.decoding import Effort
from dragoman_models.engines.ctranslate2 import TranslationEngine
from dragoman_models.hardware import Hardware
from dragoman_models.offline import offline_decoder, translate_lines
from dragoman_models.reranking import Weights
from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_models.store import ModelStore
from dragoman_models.unknown_letters import respelt
from tests.models.tiny import add_cipher_model, cipher

HARDWARE = Hardware("cpu", 1)


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    store = ModelStore(tmp_path_factory.mktemp("home"))
    add_cipher_model(store)
    add_cipher_model(store, "copy", spell=str)
    return RouteStore(store)


def decode(routes, sentence, effort, exhaustive=True, **route):
    decoding = Decoding(n_best=3, exhaustive=exhaustive)
    route = Route(source="en", target="de", decoding=decoding, **route)
    decoder = offline_decoder(routes, route, HARDWARE)
    return decoder, asyncio.run(decoder.decode([sentence], effort))[0]


def log_probability(decoder, name, source, target):
    model = decoder.model(name)
    prompt = model.prompt(source, decoder.route.direction)
    return model.score([(prompt, model.target_tokenizer("de").encode(target))])[0]


def test_an_ensemble_pools_its_lists_and_every_member_scores_every_candidate(routes):
    decoder, candidates = decode(routes, "good day", Effort("best"), forward=("cipher", "copy"))
    by_text = {candidate.text: candidate for candidate in candidates}
    for text in "good day", cipher("good day"):
        scores = [log_probability(decoder, name, "good day", text) for name in ("cipher", "copy")]
        assert by_text[text].forward == pytest.approx(np.mean(scores), abs=1e-3)


def test_the_score_is_the_noisy_channel_formula(routes):
    weights = Weights(reverse=0.7, length=0.5, agreement=2)
    route = {"forward": ("cipher",), "reverse": "cipher", "weights": weights}
    decoder, candidates = decode(routes, "good day", Effort("best"), **route)
    assert len(candidates) == 3
    for one in candidates:
        assert one.reverse == pytest.approx(
            log_probability(decoder, "cipher", one.text, "good day"), abs=1e-3
        )
        channel = (one.forward + 0.7 * one.reverse) / math.sqrt(one.length)
        assert one.score == pytest.approx(channel + 2 * one.agreement)
    assert [one.score for one in candidates] == sorted((c.score for c in candidates), reverse=True)


@pytest.mark.parametrize(("reverse", "winner"), [("cipher", cipher("good")), ("copy", "good")])
def test_the_reverse_model_decides_between_members(routes, reverse, winner):
    route = {"forward": ("cipher", "copy"), "reverse": reverse, "weights": Weights(reverse=2)}
    assert decode(routes, "good", Effort("best"), **route)[1][0].text == winner


def test_only_a_packed_engines_contenders_reach_the_scorers(routes, monkeypatch):
    route = {"forward": ("cipher",), "reverse": "cipher", "weights": Weights(reverse=1)}
    _, every = decode(routes, "good day", Effort("best"), **route)
    assert len(decode(routes, "good day", Effort("best"), exhaustive=False, **route)[1]) == 3
    monkeypatch.setattr(TranslationEngine, "is_packed", True)
    _, contenders = decode(routes, "good day", Effort("best"), exhaustive=False, **route)
    assert every[1].forward < every[0].forward - 2
    assert [one.text for one in contenders] == [every[0].text]
    assert len(decode(routes, "good day", Effort("best", 3), exhaustive=False, **route)[1]) == 3


def test_greedy_decoding_can_go_without_scores(routes):
    (scored,), (unscored,) = (
        decode(routes, "good", Effort("fast", scored=wanted), forward=("cipher",))[1]
        for wanted in (True, False)
    )
    assert (unscored.text, unscored.finished) == (scored.text, True)
    assert scored.forward < unscored.forward == 0


def test_fast_uses_only_the_first_member(routes):
    _, candidates = decode(routes, "good", Effort("fast"), forward=("copy", "cipher"))
    assert [candidate.text for candidate in candidates] == ["good"]


def test_attention_aligns_words(routes):
    _, (best, *_) = decode(routes, "we saw it, too", Effort(aligned=True), forward=("cipher",))
    assert best.align().argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_lines_keep_their_order_through_a_pivot(routes):
    routes.set(Route(source="de", target="en", forward=("cipher",)))
    routes.set(Route(source="en", target="fr", forward=("copy",)))
    lines = ["a long first line", "", "short", "the middle"]
    pivot = Route(source="de", target="fr", via="en")
    assert translate_lines(routes, pivot, lines, "fast", HARDWARE) == list(map(cipher, lines))


@pytest.mark.parametrize(
    ("language", "pieces", "expected"),
    [
        ("de", ["▁", "<unk>", "ffnen"], "▁Öffnen"),
        ("de", ["▁", "<unk>", "nderung", "▁", "<unk>", "l"], "▁Änderung▁Öl"),
        ("fr", ["▁l", "'", "<unk>", "uf", "▁No", "<unk>", "l"], "▁l'œuf▁Noël"),
        ("de", ["▁", "<unk>", "▁und"], "▁<unk>▁und"),
        ("fr", ["▁c", "<unk>", "ur", "▁na", "<unk>", "f"], "▁cœur▁naïf"),
        ("fr", ["▁", "<unk>", "▁midi"], "▁À▁midi"),
        ("hu", ["▁", "<unk>", "sz"], "▁<unk>sz"),
    ],
)
def test_letters_that_the_vocabulary_lacks_are_put_in(language, pieces, expected):
    tokenizer = SimpleNamespace(knows=lambda letter: letter not in "ÄÖÀœïë")
    assert "".join(respelt(pieces, tokenizer, language)) == expected

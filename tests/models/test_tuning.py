import random

import pytest

from dragoman_models.decoding import Candidate
from dragoman_models.routes import Route
from dragoman_models.tuning import tune

ROUTE = Route(source="de", target="en", forward=("f",), reverse="r", language_model="l")
LINES = 200


@pytest.fixture(autouse=True)
def _fewer_trials(monkeypatch):
    monkeypatch.setattr("dragoman_models.tuning._TRIALS", 100)


def lists_and_references(reverse_knows):
    """Four candidates with 0 to 3 wrong words. Only the reverse model may know which is which."""
    chance = random.Random(0)
    lists, references = [], []
    for line in range(LINES):
        words = [f"w{chance.randrange(1000)}" for _ in range(8)]
        candidates = [
            Candidate(
                " ".join(words[: 8 - wrong] + ["wrong"] * wrong),
                finished=True,
                length=9,
                forward=-5 + chance.random(),
                score=0,
                reverse=-20 + 5 * wrong * (-1 if reverse_knows(line) else 1),
                language_model=-30 + 5 * chance.random(),
                agreement=chance.random(),
            )
            for wrong in range(4)
        ]
        lists.append(sorted(candidates, key=lambda candidate: -candidate.forward))
        references.append(" ".join(words))
    return lists, references


def test_only_the_scorer_that_helps_is_kept():
    tuning = tune(*lists_and_references(lambda line: True), ROUTE)
    assert tuning.tuned_bleu == pytest.approx(100)
    assert tuning.top_beam_bleu < 85
    assert tuning.weights.agreement == 0
    route = tuning.applied_to(ROUTE)
    assert (route.reverse, route.language_model) == ("r", None)


def test_a_gain_that_does_not_carry_over_to_unseen_lines_is_not_kept():
    tuning = tune(*lists_and_references(lambda line: line < LINES // 2), ROUTE)
    assert tuning.held_out_lines == LINES // 2
    assert tuning.tuned_bleu < tuning.top_beam_bleu
    assert tuning.applied_to(ROUTE) == Route(source="de", target="en", forward=("f",))

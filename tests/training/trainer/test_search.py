import pytest
import torch
import yaml

from dragoman_models.checkpoint import Checkpoint
from dragoman_models.errors import Conflict, InvalidInput
from dragoman_training.settings import validated
from dragoman_training.trainer.run import train
from dragoman_training.trainer.search import SearchConfig, search
from dragoman_training.trainer.updater import Diverged, Updater
from tests.training.commands import dragoman
from tests.training.toy_runs import toy_config, toy_corpus

SPACE = {
    "optimizer.learning_rate": {"low": 0.003, "high": 0.03, "log": True},
    "optimizer.warmup_steps": {"low": 1, "high": 4},
    "network.width": [16, 48],
}


@pytest.fixture
def settings(tmp_path, tmp_path_factory):
    corpus = toy_corpus(tmp_path_factory)
    config = toy_config(corpus, tmp_path / "run", optimizer={"learning_rate": 1e-6})
    return config.model_dump(mode="json") | {"trials": 3, "space": SPACE}


def test_the_folder_stands_for_the_best_trial_and_a_search_can_be_widened(settings, tmp_path):
    (tmp_path / "search.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    assert "as given" in dragoman("search", tmp_path / "search.yaml")
    first_state = (tmp_path / "run/trials/2/state.pt").stat().st_mtime_ns

    trials = search(SearchConfig(**settings | {"trials": 5}))
    assert (tmp_path / "run/trials/2/state.pt").stat().st_mtime_ns == first_state
    losses = [trial.result.scores["loss"] for trial in trials]
    assert losses == sorted(losses)
    assert trials[-1].changes == {}
    best = Checkpoint(trials[0].result.checkpoint)
    assert best.description.architecture.width == trials[0].changes["network.width"]
    torch.testing.assert_close(Checkpoint(tmp_path / "run").weights(), best.weights())


def test_draws_stay_in_range_and_keep_their_type(settings):
    config = SearchConfig(**settings)
    optimizers = [config.trial(number).optimizer for number in range(2, 400)]
    assert {optimizer.warmup_steps for optimizer in optimizers} == {1, 2, 3, 4}
    rates = sorted(optimizer.learning_rate for optimizer in optimizers)
    assert 0.003 <= rates[0] < rates[-1] <= 0.03
    assert rates[len(rates) // 2] == pytest.approx((0.003 * 0.03) ** 0.5, rel=0.2)


def test_a_trial_that_diverges_comes_last(settings, monkeypatch):
    update = Updater.update

    def fail_if_slow(self, step, rate):
        if rate < 1e-5:
            raise Diverged("Training diverged.")
        return update(self, step, rate)

    monkeypatch.setattr(Updater, "update", fail_if_slow)
    last = search(SearchConfig(**settings))[-1]
    assert (last.number, last.outcome) == (1, "diverged")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"optimizer.rate": [1]}, "optimizer.rate"),
        ({"network.heads": [5]}, "multiple of heads"),
        ({"seed": []}, "some values"),
        ({"seed": {"low": 3, "high": 1}}, "low must be below high"),
    ],
)
def test_a_faulty_space_is_refused_before_any_training(settings, space, message):
    with pytest.raises(InvalidInput, match=message):
        validated(SearchConfig, settings | {"space": space})


def test_a_search_leaves_another_run_alone(settings, tmp_path, tmp_path_factory):
    train(toy_config(toy_corpus(tmp_path_factory), tmp_path / "run"))
    with pytest.raises(Conflict, match="overwritten"):
        search(SearchConfig(**settings))

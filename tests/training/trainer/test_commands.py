from pathlib import Path

import pytest
import yaml

from dragoman_models.errors import InvalidInput
from dragoman_training.trainer.config import TrainingConfig
from tests.training.commands import dragoman
from tests.training.toy_runs import toy_corpus

EXAMPLE = Path(__file__).parents[3] / "examples" / "training.yaml"
LEAST = "corpora: ~/Wörter\noutput: run\nnetwork: msc-48\nstop: {steps: 9}\n"


def test_the_example_names_every_setting():
    written = yaml.safe_load(EXAMPLE.read_text())
    for name, value in TrainingConfig.from_yaml(EXAMPLE).model_dump().items():
        assert name in written
        if isinstance(value, dict):
            assert value.keys() <= written[name].keys()


def test_the_example_runs_and_each_command_names_the_next(tmp_path, tmp_path_factory):
    config = tmp_path / "short.yaml"
    shortened = EXAMPLE.read_text().replace("steps: null", "steps: 2")
    config.write_text(shortened.replace("pieces: 1800", "pieces: 64"))
    corpus = toy_corpus(tmp_path_factory).folder
    output = dragoman("train", config, "--corpus", corpus, "--out", tmp_path / "run")
    assert "Trained for 2 steps" in output
    for expected in ("Stored NAME@1: ctranslate2, int8", "de-fr@1 is live"):
        output = dragoman(*output.rpartition("dragoman ")[2].split())
        assert expected in output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_people_write_them(tmp_path, encoding):
    text = LEAST + "directions: DE-fra\noptimizer: {learning_rate: 3e-4}\n"
    (tmp_path / "run.yaml").write_text(text, encoding, newline="\r\n")
    config = TrainingConfig.from_yaml(tmp_path / "run.yaml")
    assert config.corpora == (Path.home() / "Wörter",)
    assert (config.directions, config.optimizer.learning_rate) == (("de-fr",), 0.0003)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "holds no settings"),
        ("stop: [", "is not YAML"),
        (LEAST + "optimizer: {learning_rte: 1}", "optimizer.learning_rte"),
        (LEAST + "batches: {temperature: .inf}", "batches.temperature"),
        (LEAST + "directions: [german]", "not a direction"),
        (LEAST + "directions: de-fr\nlanguage: fr", "not both"),
        (LEAST.replace("steps", "patience"), "give steps, epochs or minutes"),
        (LEAST.replace("msc-48", "null"), "give a network"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, complaint):
    (tmp_path / "run.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=complaint):
        TrainingConfig.from_yaml(tmp_path / "run.yaml")

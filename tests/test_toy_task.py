"""From raw text to a reranked answer over HTTP, by the commands that a user types.

The task is to put number words into French, in reverse order.
"""

import json
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient

from dragoman import Settings, Translator
from dragoman.http.app import create_app
from dragoman_models.languages import Direction
from dragoman_models.routes import RouteStore
from dragoman_models.store import ModelStore, default_home
from tests.training.corpus.texts import write_aligned
from tests.training.toy_runs import sentences

RECIPE = """
parameters: {data: null}
stages:
  corpus:
    prepare:
      languages: [de, fr]
      train: ["${data}/train"]
      validation: ["${data}/val"]
      test: ["${data}/test"]
      vocabulary: {size: 400}
      cleaning: {identify_languages: false}
  train-translator:
    train: &training
      corpora: ["${corpus}"]
      network: &tiny
        {encoder_layers: 1, decoder_layers: 1, width: 32, feed_forward: 64, heads: 2, dropout: 0}
      batches: {pieces: 256}
      optimizer: {learning_rate: 0.01, warmup_steps: 30, schedule: linear}
      stop: {steps: 700}
      validation: {metric: loss}
      hardware: {threads: 1}
  train-french:
    train:
      <<: *training
      language: fr
      network: {<<: *tiny, kind: language, encoder_layers: 0}
      stop: {steps: 100}
  export-${model}:
    for: {model: [translator, french]}
    export: {checkpoints: ["${train-${model}}"], name: "${model}"}
  routes:
    route:
      directions: [de-fr]
      forward: ["${export-translator}"]
      reverse: ["${export-translator}"]
      language_model: ["${export-french}"]
      weights: {reverse: 0.5, language_model: 0.25, length: 0}
  tuned:
    route:
      directions: [fr-de]
      forward: ["${export-translator}"]
      reverse: ["${export-translator}"]
      tune_on: ${data}/val
      decoding: {n_best: 2}
  scores:
    evaluate:
      test: ${data}/test
      directions: [de-fr]
      systems: [{name: reranked, routes: ["${routes}"], quality: best}]
"""


def dragoman(*arguments):
    command = [sys.executable, "-m", "dragoman", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_train_export_serve_and_rerank(tmp_path):
    text = sentences(1500, seed=0)
    rows = list(dict.fromkeys(zip(text["de"], text["fr"], strict=True)))
    held_out = [row for row in rows if len(row[0].split()) == 4][:60]
    write_aligned(tmp_path / "train", rows)  # Cleaning has to take the held-out lines away.
    write_aligned(tmp_path / "val", held_out[:40])
    write_aligned(tmp_path / "test", held_out[40:])
    (tmp_path / "toy.yaml").write_text(RECIPE)

    run = ["recipe", "run", tmp_path / "toy.yaml", "--data", tmp_path, "--out", tmp_path / "run"]
    report = dragoman(*run)
    assert "de-fr@1 is live" in report
    tuned = RouteStore(ModelStore(default_home())).get(Direction("fr", "de"))
    assert (tuned.reverse is None) == (tuned.weights is None or tuned.weights.reverse == 0)
    assert f" {len(rows) - len(held_out)} |" in report
    (scores,) = json.loads((tmp_path / "run/scores/evaluation.json").read_text())["rows"]
    assert scores["scores"]["BLEU"]["value"] > 90
    assert "to do" not in dragoman(*run, "--dry-run")

    german, french = zip(*held_out[40:], strict=True)
    request = {"text": german, "source": "de", "target": "fr", "quality": "best", "alternatives": 3}
    with (
        Translator(Settings(home=default_home(), workers=1)) as translator,
        TestClient(create_app(translator), base_url="http://127.0.0.1") as client,
    ):
        translations = client.post("/v1/translate", json=request).json()["translations"]
    right = [found["text"] == line for found, line in zip(translations, french, strict=True)]
    assert sum(right) >= 18
    for found in translations:
        ranked = [found, *found["alternatives"]]
        totals = [candidate["scores"]["total"] for candidate in ranked]
        assert len(ranked) == 4
        assert totals == sorted(totals, reverse=True)
        for scores in (candidate["scores"] for candidate in ranked):
            channel = scores["forward"] + 0.5 * scores["reverse"] + 0.25 * scores["language_model"]
            assert scores["total"] == pytest.approx(channel)
            assert max(scores["reverse"], scores["language_model"]) < 0

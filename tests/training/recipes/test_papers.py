"""The shipped recipes, whole, on number words."""

import json
import shutil

import pytest

from dragoman_models.languages import Direction
from dragoman_models.routes import RouteStore
from dragoman_models.store import ModelStore, default_home
from dragoman_training.recipes.recipe import find_recipe, plan, read_recipe
from dragoman_training.recipes.stages import KINDS
from tests.training.commands import dragoman, run_stages_in_this_process
from tests.training.corpus.texts import write_aligned
from tests.training.toy_runs import SHAPES, TINY, sentences

COMMON = {
    "vocabulary": {"size": 400},
    "cleaning": {"identify_languages": False},
    "batches": {"pieces": 128, "sorted_together": 2},
    "validation": {"lines": 20},
    "decoding": {"beam_size": 2, "n_best": 2},
}


def write_text(folder, languages):
    text = sentences(500, 0)
    rows = list(dict.fromkeys(zip(*(text[code] for code in languages), strict=True)))
    parts = {"val": rows[:40], "test": rows[40:50], "mono": rows[50:110]}
    for name, own in (parts | {"a/train": rows[110:250], "b/train": rows[250:]}).items():
        write_aligned(folder / name, own, languages)
    return {
        "train": [f"{folder}/*/train"],
        "monolingual": [f"{folder}/mono"],
        "validation": f"{folder}/val",
        "test": f"{folder}/test",
    }


@pytest.fixture
def run(tmp_path, monkeypatch):
    run_stages_in_this_process(monkeypatch)

    def run(parent, parameters, stages=None):
        recipe = {"extends": parent, "parameters": COMMON | parameters, "stages": stages or {}}
        (tmp_path / "toy.yaml").write_text(json.dumps(recipe))
        arguments = tmp_path / "toy.yaml", "--data", tmp_path, "-o", tmp_path / "run"
        report = dragoman("recipe", "run", *arguments, "--cores", 1)
        for state in (tmp_path / "run").glob("*/state.pt"):  # As users do, for the space.
            state.unlink()
            shutil.rmtree(state.with_name("checkpoints"))
        assert "to do" not in dragoman("recipe", "run", *arguments, "--dry-run")
        return report, RouteStore(ModelStore(default_home())).live()

    return run


def test_iie(run, tmp_path):
    networks = {"msc": SHAPES["msc"], "base": TINY, "rnmt": TINY | {"kind": "rnmt"}}
    few = {"steps": 30, "epochs": None}
    text = write_text(tmp_path, ("de", "fr"))
    monolingual = {code: [f"{tmp_path}/mono.{code}"] for code in ("de", "fr")}
    report, live = run(
        "iie-small",
        {
            "text": text | {"monolingual": monolingual, "domain": [f"{tmp_path}/val"]},
            "keep": {"monolingual": {"de": 40, "fr": 30}, "in_domain": 100},
            "others": ["base", "rnmt"],
            "served": ["${member-base-*}"],
            "networks": networks | {"language": SHAPES["language"]},
            "distillation": {"lines": 60, "min_bleu": 1},
            "optimizers": {"first": {"warmup_steps": 3}},
            "stops": dict.fromkeys(("first", "others"), few)
            | dict.fromkeys(("round", "distilled", "language"), few | {"steps": 3}),
        },
    )
    rows = "MSC", "+ iterative BT", "+ KD and ensemble", "+ fine-tuning", "+ reranking"
    for row in (*rows, "on CTranslate2", "per step", "pooled"):
        assert f"| {row} " in report
    assert (tmp_path / "run/curves/curves.png").stat().st_size > 10_000
    assert live[Direction("fr", "de")].forward == ("iie-small-base-fr-de@1",)
    assert [route.version for route in live.values()] == [1, 1]


def test_lmu(run, tmp_path):
    languages = ["de", "fr", "en"]
    few = {"batches": {"pieces": 128}, "stop": {"steps": 3}}
    report, live = run(
        "lmu-small",
        {
            "languages": languages,
            "text": write_text(tmp_path, languages) | {"exclude": [], "select": ["a"]},
            "sample": ["de-fr", "fr-de"],
            "pairs": ["de-fr"],
            "network": TINY,
            "optimizer": {"warmup_steps": 3},
            "stop": {"steps": 40},
            "bilingual": {"batches": {"pieces": 128}, "stop": {"steps": 30}, "trials": 2},
            "longer": dict.fromkeys(("multilingual", "bilingual"), few),
            "augmented": {"stop": {"steps": 3}},
        },
        {"scores-flores": None},
    )
    for row in "1 bilingual whole", "4 multilingual select", "6 + BT by bilingual", "8 + KD global":
        assert f"| {row} " in report
    assert "| 2 trained longer " in report and "| 4 trained longer " in report
    assert (tmp_path / "run/scores-all/grid.png").exists()
    assert {route.forward for route in live.values()} == {("lmu-small-kd-global@1",)}
    assert len(live) == 6


def steps(name, tmp_path):
    recipe = read_recipe(find_recipe(name), ["data=text"])
    return {step.name: step for step in plan(recipe, tmp_path, KINDS)}


def test_iie_at_full_size_has_the_papers_settings(tmp_path):
    found = steps("iie-wmt20", tmp_path)
    last = found["msc-3-fr-de"].stage
    assert (last.network.kind, last.network.encoder_layers, last.network.width) == ("msc", 48, 512)
    assert (last.batches.pieces, last.batches.per_step, last.directions) == (4096, 16, ("fr-de",))
    text, models = {"monolingual-de", "monolingual-fr"}, {"msc-2-de-fr", "msc-2-fr-de"}
    assert found["back-translated-3"].needs == text | models
    teachers = {name for name in found["distilled-big-de-fr"].needs if name.startswith("taught")}
    assert teachers == {"taught-by-msc", "taught-by-base", "taught-by-rnmt"}
    assert len(found["ensemble-fine-tuned-de-fr"].stage.checkpoints) == 4


def test_lmu_at_full_size_has_the_papers_settings(tmp_path):
    found = steps("lmu-wmt21", tmp_path)
    assert sum(name.startswith("bilingual-select") for name in found) == 30
    best = found["kd-global"].stage
    assert (best.network.width, best.network.dropout, best.start_from) == (1024, 0.3, None)
    assert (best.optimizer.learning_rate, best.optimizer.warmup_steps) == (0.0003, 4000)
    assert found["kd-global"].needs >= {"bt-bilingual", "back-translated-bilingual"}
    assert len(found["routes"].stage.all_directions) == 30

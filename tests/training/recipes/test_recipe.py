import pytest
from typer.testing import CliRunner

from dragoman.cli import app
from dragoman_models.errors import DragomanError, InvalidInput
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore
from dragoman_training.recipes.recipe import shipped_recipes
from dragoman_training.recipes.stage import Context
from dragoman_training.recipes.stages.scoring import EvaluateStage
from dragoman_training.recipes.stages.storing import RouteStage
from tests.models.tiny import add_cipher_model
from tests.training.corpus.texts import PAIRS, write_aligned
from tests.training.recipes.kinds import steps_of


def steps(tmp_path, text, *assignments):
    (tmp_path / "recipe.yaml").write_text(text)
    return {step.name: step for step in steps_of(tmp_path / "recipe.yaml", tmp_path, *assignments)}


def test_loops_expand_and_references_order_the_stages(tmp_path):
    found = steps(
        tmp_path,
        """
        parameters: {ways: [de-fr, fr-de], size: {width: 8}}
        stages:
          all: {join: {parts: [x, "${round2-*}"]}}
          round0-${way}:
            for: {way: "${ways}"}
            join: {words: "${way.target} ${size.width}"}
          round${n.this}-${way}:
            for: {n: [{this: 1, last: 0}, {this: 2, last: 1}], way: "${ways}"}
            join: {parts: ["${round${n.last}-${way.reversed}}/text"]}
        """,
        "size.width=16",
    )
    assert list(found)[-1] == "all"
    assert found["all"].stage.parts[1:] == (tmp_path / "round2-de-fr", tmp_path / "round2-fr-de")
    assert found["round2-de-fr"].needs == {"round1-fr-de"}
    assert found["round0-fr-de"].stage.words == "de 16"


def test_a_recipe_extends_another_and_a_parameter_replaces_a_stage(tmp_path):
    (tmp_path / "base.yaml").write_text("""
      stages:
        data: {join: {}}
        main: {join: {words: no, parts: ["${data}"], cards: 8}}
        extra: {join: {}}
    """)
    text = "{extends: base.yaml, stages: {main: {join: {cards: 1}}, extra: null}}"
    (main,) = steps(tmp_path, text, "data=mine").values()
    assert (main.stage.words, main.stage.cards, str(*main.stage.parts)) == ("no", 1, "mine")
    assert not main.needs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stages: [", "not valid YAML"),
        ("just words", "valid dictionary"),
        ("{format_version: 2, stages: {a: {join: {}}}}", "format_version"),
        ("stages: {a: {join: {}}, a: {join: {}}}", "a is given twice"),
        ("stages: {a: {jion: {}}}", "must have one of join, but has jion"),
        ("stages: {a: {join: {wrods: x}}}", "Stage a: wrods"),
        ("stages: {a: {join: {words: '${b}'}}}", r"\$\{b\} is no parameter or stage"),
        ("stages: {a: {join: {words: '${b}'}}, b: {join: {words: '${a}'}}}", "wait for each other"),
        ("stages: {a: {for: {x: [1, 2]}, join: {}}}", "name of its own"),
        ("stages: {a: {for: {x: de-fr}, join: {}}}", "for: each variable takes a list"),
        ("stages: {a: {join: {parts: x}}}", "parts: Input should be a list"),
        ("stages: {../a: {join: {}}}", "name of its own"),
        ("{parameters: {x: '${x}'}, stages: {a: {join: {words: '${x}'}}}}", "contains itself"),
        ("{parameters: {x: [1]}, stages: {a: {join: {words: 'a ${x}'}}}}", "longer text"),
        ("{parameters: {x: a}, stages: {a: {join: {words: '${x.source}'}}}}", "no part 'source'"),
        ("{parameters: {x: null}, stages: {a: {join: {}}}}", "needs a value for 'x'"),
        ("extends: recipe.yaml", "extends itself"),
        ("extends: nothing", "neither a file nor one of: .*quickstart"),
    ],
)
def test_a_faulty_recipe_is_explained(tmp_path, text, message):
    with pytest.raises(DragomanError, match=message):
        steps(tmp_path, text)


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("route: {directions: [de-fr], forward: ['${trained}']}", "models from trained"),
        (
            "evaluate: {test: t, directions: [de-fr], systems: [{name: a, routes: ['${stored}']}]}",
            "routes from stored, .* kind tune or route",
        ),
    ],
)
def test_a_stage_of_the_wrong_kind_is_refused_before_anything_runs(tmp_path, stage, message):
    (tmp_path / "recipe.yaml").write_text(f"""
      stages:
        trained: {{train: {{corpora: c, start_from: s, stop: {{steps: 1}}}}}}
        stored: {{export: {{checkpoints: ["${{trained}}"], name: a}}}}
        last: {{{stage}}}
    """)
    with pytest.raises(InvalidInput, match=f"Stage last takes {message}"):
        command("run", tmp_path / "recipe.yaml", "--dry-run")


def command(*arguments):
    return CliRunner().invoke(app, ["recipe", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_quickstart_downloads_only_without_data_and_a_dry_run_writes_nothing(tmp_path):
    dry_run = ["run", "quickstart", "--dry-run", "--out", tmp_path / "out"]
    assert "download" in command(*dry_run)
    with pytest.raises(InvalidInput, match="train, which names no file"):
        command(*dry_run, "--data", tmp_path)
    for name in "train", "val", "test2016":
        write_aligned(tmp_path / name, PAIRS)
    assert "download" not in command(*dry_run, "--data", tmp_path)
    with pytest.raises(InvalidInput, match="no parameter 'stpo'"):
        command(*dry_run, "--set", "stpo.steps=1")
    assert not (tmp_path / "out").exists()


def test_lists_and_shows_what_is_shipped():
    assert "quickstart: " in command("list")
    assert command("show", "quickstart") == shipped_recipes()["quickstart"].read_text()


def test_stages_follow_the_store(tmp_path):
    routes = RouteStore(ModelStore(tmp_path / "home"))
    add_cipher_model(routes.models, "german", languages=("en", "de"))
    add_cipher_model(routes.models, "french", languages=("en", "fr"))
    stage = RouteStage(directions=("en-de", "en-fr"), forward=("german", "french"))
    context = Context(tmp_path, routes)
    assert stage.run(context) == stage.run(context) == "en-de@1 is live; en-fr@1 is live"
    assert [route.forward for route in routes.live().values()] == [("german@1",), ("french@1",)]
    assert stage.is_in_effect(context)

    scoring = EvaluateStage(test="test", directions=("en-de",))
    before = stage.looks_up(routes), scoring.looks_up(routes)
    add_cipher_model(routes.models, "german", languages=("en", "de"))
    routes.set(Route(source="en", target="de", forward=("german",), reverse="german"))
    assert stage.looks_up(routes) != before[0]
    assert scoring.looks_up(routes) != before[1]
    assert not stage.is_in_effect(context)
    assert "en-de@3 is live in place of en-de@2" in stage.run(context)
    with pytest.raises(InvalidInput, match="`reverse` fits en-fr, which needs one for fr-en"):
        stage.model_copy(update={"reverse": ("german",)}).run(context)

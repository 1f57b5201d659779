import json
from itertools import permutations

import pytest
from typer.testing import CliRunner

from dragoman.cli import app
from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore, default_home
from dragoman_training.evaluation.grid import grid_figure
from dragoman_training.evaluation.results import Evaluation
from dragoman_training.evaluation.run import EvaluationSettings, evaluate
from tests.models.tiny import add_cipher_model, cipher
from tests.training.corpus.texts import TRIPLES, write_aligned

LANGUAGES = ["de", "fr", "en", "nl"]
ROWS = [(*row, row[0]) for row in TRIPLES[::5]]


def command(*arguments):
    return (
        CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout
    )


def bleu_by_row(output):
    rows = json.loads(output)["rows"]
    return {
        (row["system"], row["direction"]): round(row["scores"]["BLEU"]["value"]) for row in rows
    }


def test_scores_routes_their_versions_models_and_files(tmp_path, monkeypatch):
    routes = RouteStore(ModelStore(default_home()))
    add_cipher_model(routes.models, "right")
    add_cipher_model(routes.models, "copy", spell=str)
    for name in "copy", "right":
        routes.set(Route(source="en", target="de", forward=(name,)))
    rows = [(line, cipher(line)) for line in ("we go on and on", "it is a red hat")]
    test = write_aligned(tmp_path / "test", rows, ["en", "de"])

    expected = {"route": 100, "en-de@1": 0, "en-de:fast": 100, "copy": 0, f"{test}.de": 100}
    systems = [part for name in expected for part in ("-s", name)]
    output = command(test, "-d", "en-de", *systems, "--json", "-o", tmp_path / "out")
    assert bleu_by_row(output) == {(name, "en-de"): value for name, value in expected.items()}
    assert (tmp_path / "out/4-copy.en-de.txt").read_text() == (tmp_path / "test.en").read_text()
    assert Evaluation.read(tmp_path / "out/evaluation.json").systems == list(expected)

    with monkeypatch.context() as patch:
        qualities = []
        patch.setattr(
            "dragoman_training.evaluation.systems.translate_through",
            lambda legs, lines, quality, advance: qualities.append(quality) or lines,
        )
        command(test, "-d", "en-de", "-s", "copy", "-s", "copy,right", "-s", "route:fast")
    warm_ups, runs = qualities[::2], qualities[1::2]
    assert warm_ups == runs == ["balanced", "best", "fast"]

    with pytest.raises(NotFound, match="de-en has no route"):
        command(test, "-d", "de-en")
    with pytest.raises(NotFound, match="no file, route or stored model"):
        command(test, "-d", "en-de", "-s", "missing.txt")
    with pytest.raises(NotFound, match="no route for en-de"):
        command(test, "-d", "en-de", "-s", "en-de@9")


@pytest.fixture
def test_set(tmp_path):
    """Beside files that are perfect from German, and copy their source otherwise."""
    test = write_aligned(tmp_path / "test", ROWS, LANGUAGES)
    for source, target in permutations(LANGUAGES, 2):
        copied = tmp_path / f"test.{target if source == 'de' else source}"
        (tmp_path / f"ours.{source}-{target}.out").write_bytes(copied.read_bytes())
    return test


def test_many_directions_give_a_mean_a_best_and_a_grid(test_set, tmp_path):
    ours = f"{tmp_path}/ours.{{source}}-{{target}}.out"
    options = ["-l", ",".join(LANGUAGES), "-s", ours, "-o", tmp_path / "out"]
    output = command(test_set, *options, "--grid", tmp_path / "grid.png")
    assert "de-fr (100.0)" in output
    assert "tok:13a" in output
    assert (tmp_path / "grid.png").read_bytes().startswith(b"\x89PNG")

    evaluation = Evaluation.read(tmp_path / "out/evaluation.json")
    each = evaluation.by_direction(ours, "BLEU")
    assert evaluation.rows[-1].scores["BLEU"].value == pytest.approx(sum(each.values()) / 12)
    assert evaluation.by_direction(ours, "off-target %")["fr-en"] == 100
    cells = grid_figure(evaluation).axes[0].images[0].get_array()
    assert (cells[0, 1], cells[1, 0]) == (each["de-fr"], each["fr-de"])
    assert cells.mask.diagonal().all()


@pytest.mark.parametrize(("baseline", "stars"), [("first", [0, 1, 1]), ("previous", [0, 1, 0])])
def test_systems_are_tested_against_the_baseline(test_set, baseline, stars):
    files = {"copy": f"{test_set}.de", "good": f"{test_set}.fr", "same": f"{test_set}.fr"}
    systems = [{"name": name, "hypotheses": path} for name, path in files.items()]
    given = {"test": test_set, "directions": ["de-fr"], "systems": systems, "baseline": baseline}
    table = evaluate(EvaluationSettings.model_validate(given), None).summary().splitlines()[4:7]
    assert [row.split("|")[3].count("*") for row in table] == stars


def test_a_file_of_the_wrong_length_or_for_one_direction_is_refused(test_set, tmp_path):
    (tmp_path / "short.txt").write_text("un\n\n")
    with pytest.raises(InvalidInput, match=r"short\.txt has 2 lines, but the test set has 20"):
        command(test_set, "-d", "de-fr", "-s", tmp_path / "short.txt")
    with pytest.raises(InvalidInput, match=r"put \{source\} and \{target\}"):
        command(test_set, "-d", "de-fr,de-en", "-s", f"{test_set}.fr")
    with pytest.raises(InvalidInput, match="name the directions"):
        command(test_set)
    with pytest.raises(InvalidInput, match="one set for de-hu"):
        command(test_set, "-d", "de-fr,de-hu")

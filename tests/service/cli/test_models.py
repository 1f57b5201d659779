import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from dragoman.cli import app
from dragoman_models.errors import Conflict, InvalidInput, NotFound
from tests.models import checkpoints, mock_hub


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    checkpoints.import_in_this_process(monkeypatch)
    with mock_hub.serving(monkeypatch, tmp_path / "cache") as hub:
        hub.folders["google-t5/t5-small"] = checkpoints.t5()
        yield hub


def models(*arguments):
    return CliRunner().invoke(app, ["models", *map(str, arguments)], catch_exceptions=False)


def serving():
    listing = json.loads(models("list", "--json").stdout)
    return {facts["model"]: facts["routes"] for facts in listing["models"]}


def test_pull_says_what_it_took_and_list_what_is_better(hub):
    result = models("pull", "EN-deu")
    assert result.stdout == "en-de: t5-small@1\n"
    assert "The hub refused Helsinki-NLP/opus-mt-en-de (404)" in result.stderr
    hub.asked.clear()
    assert "Better for en-de: Helsinki-NLP/opus-mt-en-de" in models("list").stdout
    assert hub.asked == []

    hub.folders["Helsinki-NLP/opus-mt-en-de"] = checkpoints.opus_mt()
    models("pull", "en-de")
    assert json.loads(models("list", "--json").stdout)["better"] == {}
    assert serving() == {"opus-mt-en-de@1": ["en-de"], "t5-small@1": []}


def test_import_routes_a_few_directions_and_takes_none_away():
    assert models("import", checkpoints.opus_mt()).stdout == "opus_mt@1\n"
    models("import", "google-t5/t5-small", "--name", "second")
    assert serving() == {"opus_mt@1": ["en-de"], "second@1": ["en-fr", "en-ro"]}


def test_import_of_many_directions_routes_only_those_asked_for():
    assert "dragoman routes set" in models("import", checkpoints.m2m_100()).stderr
    models("import", checkpoints.m2m_100(), "--pairs", "hr-hu, sr-Latn-et")
    assert serving() == {"m2m_100@1": [], "m2m_100@2": ["hr-hu", "sr-Latn-et"]}


def test_a_non_commercial_model_serves_only_on_request():
    result = models("import", checkpoints.opus_mt(), "--licence", "CC-BY-NC-4.0")
    assert "forbids commercial use" in result.stderr
    assert serving() == {"opus_mt@1": []}


def test_show():
    models("import", checkpoints.llama(), "--languages", "EN,deu")
    facts = json.loads(models("show", "llama", "--json").stdout)
    assert (facts["kind"], facts["targets"]) == ("language", ["de", "en"])
    assert str(checkpoints.llama()) in models("show", "llama@1").stdout


def test_remove_spares_a_model_that_serves():
    for _ in range(2):
        models("import", checkpoints.opus_mt())
    with pytest.raises(Conflict, match="opus_mt@1 serves en-de"):
        models("remove", "opus_mt@1")
    models("remove", "opus_mt@2")
    assert serving() == {"opus_mt@1": ["en-de"]}
    with pytest.raises(NotFound):
        models("remove", "opus_mt@2")


def test_an_empty_store_and_a_misspelt_direction_say_what_to_do():
    assert "dragoman models pull" in models("list").stdout
    with pytest.raises(InvalidInput, match="like 'de-fr'"):
        models("pull", "german")


def test_the_process_that_pulls_loads_neither_torch_nor_the_hub_client(hub):
    hub.folders["facebook/m2m100_418M"] = checkpoints.m2m_100()
    script = """
import sys
from dragoman.cli.models import Direction, _routes, pull_with_progress
print(pull_with_progress([Direction("en", "de")], _routes())[0].forward[0])
print({"torch", "transformers", "huggingface_hub"} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["m2m100_418M@1", "set()"], result.stderr
    assert "The hub refused Helsinki-NLP/opus-mt-en-de (404). Taking" in result.stderr
    assert "Warning" not in result.stderr


@pytest.mark.parametrize("name", ["missing.dragoman", "packs/missing.argosmodel"])
def test_a_mistyped_file_is_not_sought_on_the_hub(hub, name):
    with pytest.raises(NotFound, match="does not exist"):
        models("import", name)
    assert hub.asked == []


def test_packing_into_a_missing_folder_says_so(tmp_path):
    models("import", checkpoints.opus_mt())
    with pytest.raises(InvalidInput, match="Make it first"):
        models("pack", "opus_mt", "-o", tmp_path / "missing/a.dragoman")

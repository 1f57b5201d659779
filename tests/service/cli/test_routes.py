import json

import pytest
from typer.testing import CliRunner

from dragoman.cli import app
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction
from tests.models.tiny import cipher


def dragoman(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_route_is_set_and_listed(home):
    assert "de-fr@1 is live" in dragoman("routes", "set", "de-fr", "cipher", "--reverse", "cipher")
    listed = json.loads(dragoman("routes", "list", "--json"))
    (route,) = (one for one in listed if (one["source"], one["target"]) == ("de", "fr"))
    assert (route["forward"], route["reverse"]) == (["cipher@1"], "cipher@1")


def test_a_route_needs_models_or_a_pivot(home):
    with pytest.raises(InvalidInput, match="either forward models or a language"):
        dragoman("routes", "set", "de-fr")


def test_tuning_drops_a_scorer_that_cannot_help(routes, tmp_path):
    dragoman("routes", "set", "en-de", "cipher", "--reverse", "cipher", "--n-best", 2)
    text = "".join(f"we saw {number} red cars\n" for number in range(40))
    (tmp_path / "dev.en").write_text(text)
    (tmp_path / "dev.de").write_text(cipher(text), encoding="utf-16", newline="\r\n")
    output = dragoman("routes", "tune", "en-de", tmp_path / "dev.en", tmp_path / "dev.de")
    assert "20 held-out lines: top beam 100.0" in output
    route = routes.get(Direction("en", "de"))
    assert (route.version, route.reverse, route.weights) == (3, None, None)


def test_a_setting_out_of_range_is_named(home):
    with pytest.raises(InvalidInput, match="beam_size"):
        dragoman("routes", "set", "de-fr", "cipher", "--beam-size", 0)

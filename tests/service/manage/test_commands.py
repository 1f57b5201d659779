import pytest

from dragoman_models.errors import Conflict, InvalidInput, ModelError
from tests.service.cli.test_routes import dragoman
from tests.service.manage.calls import flip_a_weight


def test_a_trial_is_listed_rolled_back_and_remembered(swapcase, tmp_path):
    text = "".join(f"we saw {number} red cars\n" for number in range(50))
    (tmp_path / "en").write_text(text)
    (tmp_path / "de").write_text(text.swapcase(), encoding="utf-16", newline="\r\n")
    with pytest.raises(InvalidInput, match="Name a test set"):
        dragoman("routes", "promote", "en-de", "swapcase")
    test = "--test", tmp_path / "en", tmp_path / "de"
    assert "trial for 10%" in dragoman(
        "routes", "promote", "en-de", "swapcase", *test, "--share", 0.1
    )
    assert "90%" in dragoman("routes", "list")
    assert dragoman("routes", "rollback", "en-de") == "en-de@1 is live.\n"
    with pytest.raises(Conflict, match="No route is on trial"):
        dragoman("routes", "promote", "en-de")
    dragoman("routes", "drop", "en-de")
    assert "en-de" not in dragoman("routes", "list")
    assert "candidate 100.00" in dragoman("routes", "history", "en-de")


def test_a_pack_carries_a_model_to_an_empty_home(home, tmp_path, monkeypatch):
    dragoman("models", "pack", "cipher", "--out", tmp_path / "carried.zip")
    monkeypatch.setenv("DRAGOMAN_HOME", str(tmp_path / "elsewhere"))
    assert dragoman("models", "import", tmp_path / "carried.zip") == "cipher@1\n"
    assert dragoman("models", "verify") == "cipher@1: intact\n"
    assert "de-fr@1" in dragoman("routes", "list")


@pytest.mark.parametrize("command", ["models verify", "models pack", "routes set en-de"])
def test_a_damaged_model_is_refused(swapcase, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flip_a_weight(swapcase)
    with pytest.raises(ModelError, match="swapcase@1"):
        dragoman(*command.split(), "swapcase")
    assert not list(tmp_path.glob("*.dragoman"))

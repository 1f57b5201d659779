import pytest

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction, language_code


@pytest.mark.parametrize(
    ("spelling", "code"),
    [
        ("EN-GB", "en"),
        ("fra", "fr"),
        ("srp_Cyrl", "sr"),
        ("sr-latn", "sr-Latn"),
        ("zh-Hans", "zh"),
        ("zh-TW", "zh-Hant"),
    ],
)
def test_a_language_has_one_code(spelling, code):
    assert language_code(spelling) == code


def test_a_direction_may_name_scripts():
    assert Direction.parse("sr-Latn-EN") == Direction("sr-Latn", "en")


@pytest.mark.parametrize("text", ["de", "de-de", "de-fr-en", "xx-de", "../x-de", ""])
def test_anything_else_is_no_direction(text):
    with pytest.raises(InvalidInput):
        Direction.parse(text)

import pytest

from dragoman.text.numbers import lost_numbers


@pytest.mark.parametrize(
    ("source", "translation", "language"),
    [
        ("1,500 people", "1.500 Leute", "de"),
        ("1,500,000.25 euros", "1 500 000,25 euros", "fr"),
        ("10 000 personnes", "10,000 people", "en"),
        ("3.5 km", "3,5 km", "de"),
        ("at 5 pm", "um 17 Uhr", "de"),
        ("at 5:30", "um 17.30 Uhr", "de"),
        ("um 17:00 Uhr", "at 5 pm", "en"),
        ("on 2019-03-05", "am 5.3.2019", "de"),
        ("2 dogs, the 3rd time", "zwei Hunde, das dritte Mal", "de"),
        ("the 1990s", "les années 90", "fr"),
        ("room 42", "غرفة ٤٢", "ar"),
    ],
)
def test_a_number_in_the_target_s_own_form_is_not_lost(source, translation, language):
    assert lost_numbers(source, translation, language) == []


@pytest.mark.parametrize(
    ("source", "translation", "lost"),
    [
        ("train 207 at gate 365", "Zug 207", ["365"]),
        ("1.5 km", "15 km", ["1.5"]),
        ("10,000 people", "1.000 Leute", ["10,000"]),
        ("5 dogs", "17 Hunde", ["5"]),
        ("2 dogs", "drei Hunde", ["2"]),
    ],
)
def test_a_missing_or_changed_number_is_lost(source, translation, lost):
    assert lost_numbers(source, translation, "de") == lost

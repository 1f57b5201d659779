import gzip

import numpy as np
import pytest

from dragoman_models.detection import _identifier
from dragoman_training.corpus.identification import identifier, in_any_script
from tests.training.corpus.texts import TRIPLES

CROATIAN = "Sutra ćemo zajedno otići na tržnicu i kupiti svježe povrće za cijeli tjedan."
SERBIAN = "Сутра ћемо заједно отићи на пијацу и купити свеже поврће за целу недељу."
SERBIAN_IN_LATIN = "Sutra ćemo zajedno otići na pijacu i kupiti sveže povrće za celu nedelju."


def test_gives_the_probabilities_that_the_library_gives():
    lines = [
        *(line for row in TRIPLES[::3] for line in row),
        "ALLES GROSS",
        "a",
        "猫がいる",
        SERBIAN,
    ]
    labels = [label.partition("-")[0] for label in identifier().labels]
    for line, ours in zip(lines, identifier().probabilities(lines), strict=True):
        for label, theirs in _identifier().rank(line)[:3]:
            assert ours[np.equal(labels, label)].sum() == pytest.approx(theirs, abs=1e-4)


def test_croatian_and_serbian_are_not_held_against_each_other():
    lines = [CROATIAN, SERBIAN_IN_LATIN, SERBIAN, TRIPLES[0][2]]
    assert identifier().foreign(lines, in_any_script("hr")).tolist() == [False, False, True, True]
    assert identifier().foreign(lines, in_any_script("sr")).tolist() == [False, False, False, True]
    assert identifier().foreign(lines, ["sr"]).tolist() == [True, True, False, True]


def test_judges_neither_scraps_nor_languages_that_it_does_not_know():
    assert not identifier().foreign(["", "OK", "42", "Hotel"], ["de"]).any()
    assert not identifier().foreign([CROATIAN], ["haw"]).any()
    assert identifier().foreign([], ["de"]).shape == (0,)


@pytest.mark.parametrize("language", ["hr", "sr", "sr-Latn", "mk", "hu", "et"])
def test_news_survives_and_its_english_original_does_not(shared, language):
    def foreign(name):
        lines = gzip.decompress((shared / f"data/news/ntrex-dev.{name}.gz").read_bytes())
        return identifier().foreign(lines.decode().splitlines(), in_any_script(language)).mean()

    assert foreign(language) < 0.01
    assert foreign("en") > 0.98

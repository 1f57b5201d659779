import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import corpus_bleu
from sacremoses import MosesPunctNormalizer

from dragoman_models import preparation
from dragoman_models.preparation import Preparation, Truecaser, learn_typography

MARKS = "ab1 ()%:;!?,.\"'`„“”–—´‘‚’…«»\u00a0\u202f\r"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Er sagte „ja“ – und ging…"),
        ("en", "It’s  50 % ( or so ) : ‘fine’ — really"),
        ("fr", "Vraiment\u00a0? Oui\u00a0: l’été\u00a0!"),
    ],
)
def test_normalises_as_moses_does(language, text):
    expected = MosesPunctNormalizer(language).normalize(text)
    assert Preparation(language, True, None).prepare(text) == expected != text


@pytest.mark.parametrize("text", ["1\u00a0000 étudiant(e)s", "f(x) = `y`", 'Il dit "non." Puis'])
def test_leaves_what_moses_would_falsify(text):
    assert Preparation("fr", True, None).prepare(text) == text


def test_guillemets_keep_the_words_around_them_apart():
    prepare = Preparation("fr", True, None).prepare
    assert prepare("un « mot » ici") == prepare("un «\u202fmot\u00a0» ici") == 'un "mot" ici'


@given(st.text(MARKS, max_size=12), st.sampled_from(["de", "fr"]))
def test_the_shortcut_skips_only_lines_that_no_rule_changes(text, language):
    expected = text.strip()
    for pattern, replacement in preparation._moses_rules(language):
        expected = pattern.sub(replacement, expected)
    assert Preparation(language, True, None).prepare(text) == expected.strip()


@pytest.mark.parametrize(
    ("language", "lines"),
    [
        ("de", ["Er las „Die Zeit“ – zu 50 % …", "Sie rief: „Halt!“, und ging."]),
        ("fr", ["L’«\u00a0ami\u00a0» dit\u00a0: «\u00a0c’est vrai\u00a0»\u00a0!"]),
        ("en", ['He said "it\'s fine": 50%, at 10:30 - or not.']),
    ],
)
def test_restores_the_typography_of_the_training_text(language, lines):
    own = Preparation(language, True, None, learn_typography(lines))
    assert [own.restore(own.prepare(line)) for line in lines] == lines


def test_restoring_leaves_code_times_and_lone_quotes():
    typography = learn_typography(["« oui » : 5 % – ou l’autre – non"])
    text = 'a="b" à 10:30, 3 - 2, http://x.fr, 20%d et 12" de'
    assert Preparation("fr", True, None, typography).restore(text) == text


def test_truecasing_changes_the_first_word_only_and_is_undone(tmp_path):
    Truecaser.learn(["Heute kam der Hund.", "Der Hund und der Mann. Der Rest, das iPhone"]).write(
        tmp_path / "truecaser"
    )
    german = Preparation("de", False, tmp_path / "truecaser")
    lines = ["Der Hund. Der Mann", '"Das ist gut"', "Hund und Mann", "DER HUND", "iPhone", "3 der"]
    prepared = [german.prepare(line) for line in lines]
    assert prepared == ["der Hund. Der Mann", '"das ist gut"', *lines[2:]]
    assert [german.restore(line) for line in prepared] == lines


@pytest.mark.parametrize("name", ["multi30k/val", "news/ntrex-dev"])
@pytest.mark.parametrize("language", ["de", "fr"])
def test_a_perfect_translation_stays_nearly_perfect(shared, tmp_path, name, language):
    lines = gzip.decompress((shared / f"data/{name}.{language}.gz").read_bytes()).decode()
    seen, unseen = lines.splitlines()[:500], lines.splitlines()[500:]
    Truecaser.learn(seen).write(tmp_path / "truecaser")
    own = Preparation(language, True, tmp_path / "truecaser", learn_typography(seen))
    assert corpus_bleu([own.restore(own.prepare(line)) for line in unseen], [unseen]).score > 98

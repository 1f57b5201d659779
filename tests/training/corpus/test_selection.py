import numpy as np
import pytest

from dragoman_models.errors import InvalidInput
from dragoman_training.corpus.ngrams import NgramModel
from dragoman_training.corpus.prepare import CorpusSettings, prepare
from dragoman_training.corpus.selection import SelectionSettings, select
from dragoman_training.corpus.shards import Encoded
from dragoman_training.corpus.vocabulary import END
from tests.training.corpus.texts import PAIRS, stored_rows, write_aligned

KITCHEN = [pair for pair in PAIRS if "Küche" in pair[0]]
ELSEWHERE = [pair for pair in PAIRS if pair not in KITCHEN]


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("context", [[], [5], [5, 6], [8, 8, 7]])
def test_the_next_piece_has_probabilities_that_sum_to_one(order, context):
    model = NgramModel(Encoded.of([[5, 6, 7], [5, 6, 5, 6], [], [7]]), order, pieces=5)
    following = [model.probabilities(Encoded.of([[*context, p]]))[-2] for p in (5, 6, 7, 8, END)]
    assert sum(following) == pytest.approx(1)


def test_cross_entropy_is_by_line_and_minds_the_order():
    model = NgramModel(Encoded.of([[5, 6]] * 4), order=2, pieces=3)
    unigram = (4 - 0.75 + 0.75 * 3 / 3) / 12
    seen, unseen = (4 - 0.75 + 0.75 * unigram) / 4, 0.75 * unigram / 4
    found = model.cross_entropies(Encoded.of([[6, 5], [5, 6]]))
    assert found == pytest.approx(-np.log([unseen, seen]))


def corpus_of(folder, rows, **given):
    train = [write_aligned(folder.with_name(f"{folder.name}-text"), rows)]
    settings = {"languages": ["de", "fr"], "train": train, "vocabulary": {"size": 500}} | given
    return prepare(CorpusSettings.model_validate(settings), folder).folder


@pytest.mark.parametrize("languages", [("de", "fr"), ("de",)])
def test_picks_the_domain_from_real_and_synthetic_pairs(tmp_path, languages):
    validation = [write_aligned(tmp_path / "val", ELSEWHERE[:2])]
    real = corpus_of(tmp_path / "real", ELSEWHERE[2:40] + KITCHEN[1::4], validation=validation)
    synthetic = corpus_of(
        tmp_path / "synthetic", KITCHEN[3::4] + ELSEWHERE[40:], extends=real, origin="distilled"
    )
    domain = write_aligned(tmp_path / "domain", KITCHEN[::2] + KITCHEN[1::2], languages)
    settings = SelectionSettings(corpora=(real, synthetic), in_domain=(domain,), keep=10)
    chosen = select(settings, tmp_path / "chosen")
    assert stored_rows(chosen) == KITCHEN[1::4] + KITCHEN[3::4]
    assert [shard.origin for shard in chosen.shards("train")] == ["real", "distilled"]
    assert stored_rows(chosen, "validation") == ELSEWHERE[:2]


def test_both_sides_count(tmp_path):
    crossed = [(a[0], b[1]) for a, b in zip(KITCHEN[:8], ELSEWHERE, strict=False)]
    crossed += [(b[0], a[1]) for a, b in zip(KITCHEN[:8], ELSEWHERE, strict=False)]
    corpus = corpus_of(tmp_path / "all", crossed + ELSEWHERE + KITCHEN[8:14])
    domain = write_aligned(tmp_path / "domain", KITCHEN)
    settings = SelectionSettings(corpora=(corpus,), in_domain=(domain,), keep=6)
    assert stored_rows(select(settings, tmp_path / "chosen")) == KITCHEN[8:14]


def test_corpora_of_different_vocabularies_do_not_mix(tmp_path):
    corpora = corpus_of(tmp_path / "a", KITCHEN), corpus_of(tmp_path / "b", ELSEWHERE)
    settings = SelectionSettings(corpora=corpora, in_domain=(str(tmp_path / "a-text"),), keep=1)
    with pytest.raises(InvalidInput, match="another vocabulary"):
        select(settings, tmp_path / "chosen")

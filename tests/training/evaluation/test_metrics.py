import random

import numpy as np
import pytest
import sacrebleu
import sentencepiece
import torch
import transformers

from dragoman_models.errors import InvalidInput
from dragoman_models.metrics import bleu_metric, chrf_metric
from dragoman_models.significance import Estimate
from dragoman_training.corpus.vocabulary import Vocabulary, VocabularySettings
from dragoman_training.evaluation import metrics
from dragoman_training.evaluation.bertscore import BertScore
from dragoman_training.evaluation.metrics import OffTarget, bleu, piece_bleu_metric
from tests.training.corpus.texts import PAIRS

GERMAN, FRENCH = map(list, zip(*PAIRS, strict=True))


def spoilt(lines, share, seed):
    chance = random.Random(seed)
    return [" ".join(w if chance.random() > share else "x" for w in line.split()) for line in lines]


def score(metric, hypotheses, references):
    return metric.score(metric.statistics(hypotheses, references).sum(0))


@pytest.mark.parametrize(
    ("ours", "theirs"), [(bleu_metric("fr"), sacrebleu.BLEU()), (chrf_metric(), sacrebleu.CHRF())]
)
def test_scores_and_signatures_are_those_of_sacrebleu(ours, theirs):
    hypotheses = ["", *spoilt(FRENCH[1:], 0.2, 0)]
    expected = theirs.corpus_score(hypotheses, [FRENCH]).score
    assert score(ours, hypotheses, FRENCH) == pytest.approx(expected)
    assert ours.signature == str(theirs.get_signature())


def test_languages_without_spaces_get_a_tokenizer_that_splits_them():
    hypothesis, reference = ["今天的天气非常好啊"], ["今天的天气非常好"]
    assert bleu(hypothesis, reference, "de") == 0
    assert bleu(hypothesis, reference, "zh-Hant") == bleu(hypothesis, reference, "ja") > 80


def test_piece_bleu_is_called_spbleu_only_with_the_flores_model(tmp_path, monkeypatch):
    path = tmp_path / "sacrebleu_tokenizer_spm.model"
    size = len(Vocabulary.learn(FRENCH, ["fr"], path, VocabularySettings(size=330)))
    processor, hypotheses = sentencepiece.SentencePieceProcessor(str(path)), spoilt(FRENCH, 0.2, 0)
    cut = [[" ".join(p) for p in processor.encode(t, out_type=str)] for t in (hypotheses, FRENCH)]
    metric = piece_bleu_metric(path)
    expected = sacrebleu.corpus_bleu(cut[0], cut[1:], tokenize="none").score
    assert score(metric, hypotheses, FRENCH) == pytest.approx(expected)
    assert metric.name == "piece BLEU"
    assert "flores" not in metric.signature

    monkeypatch.setattr(metrics, "_FLORES_PIECES", size)
    assert piece_bleu_metric(path).name == "spBLEU"
    assert "tok:flores101" in piece_bleu_metric(path).signature
    assert piece_bleu_metric(path.rename(tmp_path / "mine.model")).name == "piece BLEU"
    with pytest.raises(InvalidInput, match="not a SentencePiece model"):
        piece_bleu_metric(path)


def test_off_target_counts_lines_in_another_language():
    assert score(OffTarget("fr"), [*GERMAN[:25], "", *FRENCH[26:]], FRENCH) == 25


def test_bertscore_is_greedy_matching_whatever_the_batch(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcde"]
    tokenizer = transformers.BertTokenizer({word: index for index, word in enumerate(words)})
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(words), num_hidden_layers=3, **shape)
    network = transformers.BertModel(config).eval()
    tokenizer.save_pretrained(tmp_path)
    network.save_pretrained(tmp_path)

    def by_hand(*lines):
        outputs = (
            network(**tokenizer(x, return_tensors="pt"), output_hidden_states=True) for x in lines
        )
        ours, theirs = (output.hidden_states[2][0] for output in outputs)
        cosines = torch.cosine_similarity(ours[:, None], theirs[None], dim=-1)
        precision, recall = cosines[1:-1].amax(1).mean(), cosines[:, 1:-1].amax(0).mean()
        return (2 / (1 / precision + 1 / recall)).item()

    hypotheses, references = ["a b c d e a b", "c", "a b", ""], ["b a", "d e a", "a b", "a"]
    expected = [*map(by_hand, hypotheses[:2], references[:2]), 1, 0]
    found = BertScore(str(tmp_path), layer=2).statistics(hypotheses, references)[:, 0]
    assert found == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InvalidInput, match="no usual layer"):
        BertScore(str(tmp_path))


def estimate(hypotheses):
    return Estimate.of(bleu_metric("fr"), bleu_metric("fr").statistics(hypotheses, FRENCH))


def test_the_bootstrap_tells_a_real_gain_from_none():
    baseline = estimate(spoilt(FRENCH, 0.2, 0))
    assert estimate(spoilt(FRENCH, 0.1, 1)).p_value(baseline) < 0.01
    assert estimate(spoilt(FRENCH, 0.2, 1)).p_value(baseline) > 0.05
    assert baseline.p_value(baseline) == 1


def test_pairing_finds_a_small_steady_difference_inside_the_margin():
    worse = spoilt(FRENCH, 0.3, 0)
    baseline = estimate(worse)
    longer = estimate([line + " y" * (number % 4 > 0) for number, line in enumerate(worse)])
    assert abs(longer.value - baseline.value) < baseline.margin
    assert longer.p_value(baseline) < 0.01


def test_margins_and_p_values_are_those_of_theory():
    values = np.random.default_rng(1).normal(size=(2, 400))
    values = (values - values.mean(1, keepdims=True)) / values.std(1, keepdims=True)
    error = 1 / 400**0.5
    mean = OffTarget("fr")
    first = Estimate.of(mean, mean.counted(values[0]))
    second = Estimate.of(mean, mean.counted(values[0] + values[1] + 1.96 * error))
    assert first.margin == pytest.approx(100 * 1.96 * error, rel=0.1)
    assert second.p_value(first) == pytest.approx(0.05, abs=0.02)

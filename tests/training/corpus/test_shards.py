import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction
from dragoman_training.corpus.cleaning import WordEncoder
from dragoman_training.corpus.shards import Codec, CorpusWriter, Encoded, PreparedCorpus, Shard
from dragoman_training.corpus.vocabulary import (
    PAD,
    VOCABULARY_FILE,
    Vocabulary,
    VocabularySettings,
)
from tests.training.corpus.texts import PAIRS

LINES = [line for pair in PAIRS for line in pair]


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def vocabulary(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("vocabulary") / VOCABULARY_FILE
    settings = VocabularySettings(size=400, algorithm=request.param)
    return Vocabulary.learn([*LINES, *["<2de> <BT> </s>"] * 50], ["de", "fr"], path, settings)


def test_no_text_produces_a_tag(vocabulary):
    tags = ["<2de>", "<2fr>", "<BT>", "</s>", "<s>", "<pad>", "<unk>"]
    for tag, indices in zip(tags, vocabulary.encode(tags), strict=True):
        assert vocabulary.decode(indices) == tag
        assert {*indices}.isdisjoint(map(vocabulary.index, tags))
    with pytest.raises(InvalidInput, match="has no <2hu>"):
        vocabulary.index("<2hu>")


def test_characters_that_it_never_saw_come_back(vocabulary):
    text = "猫 🙂 m² ﬁ a\u00a0b"
    assert vocabulary.decode(vocabulary.encode([text])[0]) == text


@given(st.lists(st.text("der Mann▁\u00a0猫.", max_size=15), max_size=4))
def test_cutting_word_by_word_gives_the_pieces_of_whole_lines(vocabulary, lines):
    encoder = WordEncoder(vocabulary)
    expected = Encoded.of(vocabulary.encode(lines))
    for found in encoder.encode(lines), encoder.encode(lines):
        assert found.tokens.tolist() == expected.tokens.tolist()
        assert found.lengths.tolist() == expected.lengths.tolist()


def test_a_vocabulary_too_small_for_the_alphabet_says_what_it_needs(tmp_path):
    with pytest.raises(InvalidInput, match=r"size above \d+"):
        Vocabulary.learn(LINES, ["de"], tmp_path / "v", VocabularySettings(size=280))


@pytest.fixture
def corpus(vocabulary, tmp_path):
    writer = CorpusWriter(tmp_path, Codec(vocabulary.path.parent))
    batches = [[Encoded.of([[7, 8], []])], [Encoded.of([])], [Encoded.of([[9, 10, 300]])]]
    writer.add(Shard(name="mono", languages=("de",)), batches)
    return writer.finish()


def test_lines_come_back_across_batches(corpus):
    lines = corpus.sequences(corpus.shards("train")[0], "de")
    assert lines.lengths.tolist() == [2, 0, 3]
    assert lines[2].tolist() == [9, 10, 300]
    assert lines.padded(np.array([2, 1, 0])).tolist() == [[9, 10, 300], [PAD] * 3, [7, 8, PAD]]
    assert isinstance(lines.tokens.base, np.memmap)


def test_a_damaged_or_newer_corpus_is_refused(corpus):
    (corpus.folder / "mono.de.tokens").write_bytes(b"\0\0")
    with pytest.raises(InvalidInput, match="damaged"):
        corpus.sequences(corpus.shards("train")[0], "de")
    description = corpus.folder / "corpus.json"
    description.write_text(description.read_text().replace('version": 1', 'version": 2'))
    with pytest.raises(InvalidInput, match="newer"):
        PreparedCorpus(corpus.folder)


def test_synthetic_pairs_go_one_way():
    real = Shard(name="a", languages=("de", "fr"))
    assert real.directions == [Direction("de", "fr"), Direction("fr", "de")]
    assert real.model_copy(update={"origin": "distilled"}).directions == [Direction("de", "fr")]

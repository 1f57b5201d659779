import json

import pytest

from dragoman_models.errors import ModelError
from dragoman_models.moses_bpe import MosesBpeTokenizer


def tokenizer(folder, merges, language="en"):
    (folder / "engine").mkdir()
    (folder / "engine/shared_vocabulary.json").write_text(json.dumps(["l@@", "w", ","]))
    (folder / "bpe.model").write_text(merges, "utf-8")
    return MosesBpeTokenizer(folder / "bpe.model", language)


def test_earlier_merges_go_first_and_word_ends_count(tmp_path):
    bpe = tokenizer(tmp_path, "#version: 0.2\nl o\no w\nlo w</w>\ne r</w>\nl o\n")
    assert bpe.encode("low, lower") == ["low", ",", "lo@@", "w@@", "er"]
    assert bpe.encode("éloß") == ["é@@", "lo@@", "ß"]


@pytest.mark.parametrize(
    ("language", "text"),
    [("en", "Low & lower (in 1999), isn't it?"), ("fr", "L'été, c'est 3,5 jours.")],
)
def test_text_comes_back(language, text, tmp_path):
    bpe = tokenizer(tmp_path, "#version: 0.2\nl o\né t\n", language)
    assert bpe.decode(bpe.encode(text)) == text


def test_a_dangling_continuation_is_dropped(tmp_path):
    assert tokenizer(tmp_path, "#version: 0.2\nl o\n").decode(["lo@@", "w@@"]) == "low"


def test_knows_the_characters_of_the_vocabulary(tmp_path):
    bpe = tokenizer(tmp_path, "#version: 0.2\nl o\n")
    assert list(filter(bpe.knows, "lw, ß😀\u200b")) == list("lw, ")


def test_an_older_format_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"format 0\.2"):
        tokenizer(tmp_path, "l o\n")

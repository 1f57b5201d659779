import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from dragoman.cli import app
from dragoman_models.errors import Conflict, InvalidInput
from dragoman_models.tokenizers import load_tokenizer
from dragoman_training.corpus.cleaning import Seen
from dragoman_training.corpus.prepare import CorpusSettings, prepare
from dragoman_training.corpus.report import cleaning_report
from dragoman_training.corpus.survey import Sample
from tests.training.corpus.texts import PAIRS, TRIPLES, stored_rows, write_aligned

HELD_OUT, GOOD = PAIRS[:3], PAIRS[3:]
DIRT = {
    "incomplete": [("", PAIRS[5][1])],
    "punctuation": [("Ja!!", "Oui, bien."), ("$ 5 + €", "$ 5 + €")],
    "duplicate": [GOOD[0], (GOOD[1][0].replace(" ", "  "), GOOD[1][1])],
    "language": [(TRIPLES[7][2], PAIRS[7][1])],
    "length": [
        (" ".join(de for de, _ in GOOD[:60]), " ".join(fr for _, fr in GOOD[:60])),
        ("Der Mann", " ".join(fr for _, fr in GOOD[:3])),
        (GOOD[9][0] + " " * 5000 + "und mehr", GOOD[10][1]),
    ],
    "copy": [("12 34 56", "12 34 56.")],
    "evaluation": [(HELD_OUT[0][0].lower().replace(".", " !"), GOOD[0][1])],
}


def prepared(folder, **given):
    settings = {"languages": ["de", "fr"], "vocabulary": {"size": 500}} | given
    return prepare(CorpusSettings.model_validate(settings), folder)


@pytest.fixture
def dirty(tmp_path):
    rows = GOOD + [row for rows in DIRT.values() for row in rows]
    return {
        "train": [write_aligned(tmp_path / "train", rows)],
        "validation": [write_aligned(tmp_path / "val", HELD_OUT)],
    }


def test_each_filter_takes_what_is_meant_for_it(dirty, tmp_path):
    corpus = prepared(tmp_path / "corpus", **dirty)
    (source,) = cleaning_report(corpus).sources
    assert source.verdicts == {name: len(rows) for name, rows in DIRT.items()} | {"kept": len(GOOD)}
    assert stored_rows(corpus) == GOOD
    assert stored_rows(corpus, "validation") == HELD_OUT


def test_filters_can_be_turned_off(dirty, tmp_path):
    cleaning = {"deduplicate": False, "identify_languages": False, "drop_copies": False}
    (source,) = cleaning_report(prepared(tmp_path / "corpus", **dirty, cleaning=cleaning)).sources
    assert source.verdicts["kept"] == len(GOOD) + 4


def test_several_processes_write_what_one_does(dirty, tmp_path, monkeypatch):
    prepared(tmp_path / "one", **dirty)
    monkeypatch.setattr("dragoman_training.corpus.sources.BATCH_LINES", 7)
    monkeypatch.setattr("dragoman_training.corpus.prepare.BATCH_LINES", 7)
    monkeypatch.setattr("dragoman_training.corpus.workers._LINES_PER_WORKER", 50)
    monkeypatch.setattr("dragoman_training.corpus.workers.usable_cores", lambda: 2)
    prepared(tmp_path / "two", **dirty, extends=tmp_path / "one")
    one, two = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("one", "two"))
    assert one == two


def test_the_table_counts_the_whole_and_the_selected(tmp_path):
    write_aligned(tmp_path / "crawl/train", PAIRS[:60])
    write_aligned(tmp_path / "wiki/train", PAIRS[50:])
    corpus = prepared(tmp_path / "corpus", train=[f"{tmp_path}/*/train"], select=["Wiki"])
    assert stored_rows(corpus) == PAIRS[50:]
    table = [line.replace(" ", "") for line in cleaning_report(corpus).table().splitlines()]
    assert (table[0], table[2]) == ("|Lines|Whole|Select|", "|Nofilter|110|50|")
    assert "|+duplicatefilter|100|50|" in table
    with pytest.raises(InvalidInput, match=r"No source .* 'news'"):
        prepared(tmp_path / "other", train=[f"{tmp_path}/*/train"], select=["news"])


def test_three_languages_give_three_pairs_and_one_held_out_set(tmp_path):
    languages = ["de", "fr", "en"]
    corpus = prepared(
        tmp_path / "corpus",
        languages=languages,
        cleaning={"max_length_ratio": 9},
        train=[write_aligned(tmp_path / "train", TRIPLES[3:50], languages)],
        monolingual=[write_aligned(tmp_path / "mono", [*PAIRS[50:], PAIRS[0], PAIRS[60]], ["de"])],
        test=[write_aligned(tmp_path / "test", TRIPLES[:3], languages)],
        exclude=[write_aligned(tmp_path / "other", [row[2:] for row in TRIPLES[3:5]], ["en"])],
    )
    assert {shard.name: shard.lines for shard in corpus.description.shards} == {
        "train.de-fr": 47,
        "train.de-en": 45,
        "train.fr-en": 45,
        "mono": 50,
        "test": 3,
    }


def test_serving_cuts_text_as_the_shards_have_it_and_gives_it_back(tmp_path):
    rows = [(f"{de[:-1]} – „die Zeit“.", fr.replace("'", "’")) for de, fr in PAIRS]
    train = [write_aligned(tmp_path / "train", rows)]
    corpus = prepared(tmp_path / "corpus", train=train, cleaning={"truecase": True})
    files, pieces = corpus.description.tokenizer, corpus.codec.vocabulary.pieces
    for language, line in zip(("de", "fr"), rows[2], strict=True):
        served = load_tokenizer(corpus.folder, files, files.source, language)
        stored = corpus.sequences(corpus.shards("train")[0], language)[2]
        assert served.encode(line) == [pieces[index] for index in stored]
        assert served.encode(line)[0].islower()
        assert served.decode(served.encode(line)) == line


def test_an_extension_shares_the_vocabulary_and_avoids_the_same_evaluation_lines(dirty, tmp_path):
    base = prepared(tmp_path / "base", **dirty)
    synthetic = prepared(
        tmp_path / "synthetic",
        languages=["fr", "de"],
        train=[write_aligned(tmp_path / "back", PAIRS[:9])],
        origin="back-translated",
        extends=base.folder,
    )
    assert synthetic.codec.fingerprint == base.codec.fingerprint
    assert stored_rows(synthetic) == [pair[::-1] for pair in PAIRS[3:9]]
    assert list(map(str, synthetic.shards("train")[0].directions)) == ["fr-de"]


def test_swapped_files_stop_it_and_the_folder_can_be_used_again(tmp_path):
    train = [write_aligned(tmp_path / "train", PAIRS, ["fr", "de"])]
    with pytest.raises(InvalidInput, match=r"should be de in .*train\.de reads as fr"):
        prepared(tmp_path / "corpus", train=train)
    write_aligned(tmp_path / "train", PAIRS)
    assert stored_rows(prepared(tmp_path / "corpus", train=train)) == PAIRS
    with pytest.raises(Conflict, match="not empty"):
        prepared(tmp_path / "corpus", train=train)


@pytest.mark.parametrize("role", ["validation", "test", "exclude"])
def test_a_swapped_evaluation_set_stops_it_too(tmp_path, role):
    sets = {"train": [write_aligned(tmp_path / "train", PAIRS[20:])]}
    sets[role] = [write_aligned(tmp_path / "set", PAIRS[:20], ["fr", "de"])]
    with pytest.raises(InvalidInput, match=r"should be .. in .*set\... reads as"):
        prepared(tmp_path / "corpus", **sets)


def test_nothing_left_is_an_error(tmp_path):
    train = [write_aligned(tmp_path / "train", PAIRS)]
    with pytest.raises(InvalidInput, match="No line passes"):
        prepared(tmp_path / "corpus", train=train, test=train)
    with pytest.raises(InvalidInput, match="left nothing"):
        prepared(tmp_path / "corpus", train=train, cleaning={"max_pieces": 2})


@given(st.lists(st.lists(st.integers(0, 30), max_size=12), max_size=12))
def test_seen_agrees_with_a_set(batches):
    seen, plain = Seen(), []
    for batch in batches:
        repeats = seen.repeats(np.array(batch, dtype=np.uint64)).tolist()
        assert repeats == [value in plain + batch[:place] for place, value in enumerate(batch)]
        plain += batch


def test_the_sample_favours_no_part_of_the_stream():
    sample = Sample(1000)
    for start in range(0, 50_000, 100):
        sample.add(range(start, start + 100))
    assert len({*sample.lines()}) == 1000
    assert np.histogram(sample.lines(), bins=5, range=(0, 50_000))[0].min() > 160


def test_the_commands_lead_from_raw_to_clean_text(dirty, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["corpus", *map(str, arguments)], catch_exceptions=False)

    (train,), (validation,), out = dirty["train"], dirty["validation"], tmp_path / "corpus"
    assert run("preview", train, "-l", "FR, de", "--lines", 1).stdout.splitlines() == [
        "fr\tde",
        "\t".join(GOOD[0][::-1]),
    ]
    options = ["-l", "de,fr", "--validation", validation, "-o", out]
    with pytest.raises(InvalidInput, match=r"vocabulary\.sise"):
        run("prepare", train, *options, "--set", "vocabulary.sise=400")
    assert (
        "has 400 pieces" in run("prepare", train, *options, "--set", "vocabulary.size=400").stdout
    )
    assert json.loads(run("show", out, "--json").stdout)["cleaning"][0]["verdicts"]["length"] == 3
    assert "duplicate" in run("show", out).stdout
    run("select", out, "--in-domain", validation, "--keep", 5, "-o", tmp_path / "best")
    clean = run("text", tmp_path / "best", "-l", "de,fr").stdout.splitlines()
    assert len(clean) == 6
    assert {tuple(line.split("\t")) for line in clean[1:]} <= {*GOOD}

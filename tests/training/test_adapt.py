import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

import pytest

from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.importers import ImportOptions, import_model
from dragoman_models.importers.origins import checkpoint_of
from dragoman_models.languages import Direction
from dragoman_models.pull import import_and_route
from dragoman_models.routes import RouteStore
from dragoman_models.store import ModelStore, default_home
from dragoman_training.adaptation import Adaptation, candidates
from dragoman_training.cli.adapt import _offer
from dragoman_training.corpus import datasets
from dragoman_training.corpus.holding_out import HoldOutSettings, hold_out
from dragoman_training.corpus.shards import PreparedCorpus
from dragoman_training.evaluation.results import Evaluation, Row, Score
from dragoman_training.evaluation.run import RESULTS_FILE
from dragoman_training.recipes.stored import STORED_FILE, Stored
from tests.models import checkpoints
from tests.models.tiny import add_cipher_model
from tests.training.commands import dragoman, run_stages_in_this_process
from tests.training.corpus.texts import stored_rows, write_aligned

EN_DE = Direction("en", "de")
WORDS = {"house": "Haus", "small": "klein", "train": "Zug", "is": "ist"}
PAIRS = [(" ".join(row), " ".join(map(WORDS.get, row))) for row in product(WORDS, repeat=4)]
QUICKLY = [
    *("--cores", 1, "--set", "cleaning.identify_languages=false"),
    *("--set", "fine_tuning.stop={steps: 60, epochs: null}"),
    *("--set", "fine_tuning.batches.pieces=256"),
    *("--set", "fine_tuning.optimizer={kind: adafactor, learning_rate: 0.1}"),
    *("--set", "student_training.stop.steps=10", "--set", "student_training.batches.pieces=64"),
    *("--set", "student_training.network={width: 32, encoder_layers: 1}"),
]


@pytest.fixture
def routes(monkeypatch):
    checkpoints.import_in_this_process(monkeypatch)
    run_stages_in_this_process(monkeypatch)
    routes = RouteStore(ModelStore(default_home()))
    import_and_route(ImportOptions(str(checkpoints.opus_mt()), "opus"), [EN_DE], routes)
    return routes


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Of NTREX. It is empty until a test fills it."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(datasets, "NTREX_URL", f"http://127.0.0.1:{server.server_port}")
        yield folder
        server.shutdown()


def write_table(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in [("en", "de"), *rows]))
    return path


def test_a_memory_becomes_a_better_route_only_when_asked(routes, mirror, tmp_path, monkeypatch):
    for name, code in ("src.eng", "en"), ("ref.deu", "de"):
        lines = [f"{line} {line}\r\n" for line in checkpoints.LINES[code]]
        (mirror / f"newstest2019-{name}.txt").write_text("".join(lines))
    memory = write_table(tmp_path / "our ${memory}.tsv", PAIRS)
    (tmp_path / "more.txt").write_text("is is\nsmall house\n")
    command = ["adapt", "en-de", memory, "--student", "--source-text", tmp_path / "more.txt"]
    command += ["-o", tmp_path / "${run}", *QUICKLY]

    output = dragoman(*command)
    for text in "| current ", "| student ", "Words/s", "on general text", "fine-tuned model wins":
        assert text in output
    assert routes.get(EN_DE).forward == ("opus@1",)
    corpus = PreparedCorpus(tmp_path / "${run}/corpus")
    splits = [stored_rows(corpus, split) for split in ("train", "validation", "test")]
    assert sorted(row for rows in splits for row in rows) == sorted(PAIRS)

    output = dragoman(*command, "--promote")
    assert "starts on" not in output
    assert routes.get(EN_DE).forward == ("opus-en-de-adapted@1",)
    assert routes.models.get("opus-en-de-adapted-student").licence == "cc-by-4.0"

    # Again, it starts from the public model, and so has nothing to do but compare.
    output = dragoman(*command, "--promote")
    assert "fine-tune is up to date" in output
    assert "opus-en-de-adapted@1 already serves en-de" in output

    shutil.rmtree(tmp_path / "${run}")
    moved = routes.models.home.rename(tmp_path / "restored")
    monkeypatch.setenv("DRAGOMAN_HOME", str(moved))
    routes = RouteStore(ModelStore(moved))
    assert Adaptation(EN_DE, [str(memory)]).recipe(routes).parameters["model"] == "opus@1"
    dragoman(*command, "--model", "opus-en-de-adapted", "--dry-run")
    dragoman("routes", "rollback", "en-de")
    assert routes.get(EN_DE).forward == ("opus@1",)
    (kept,) = moved.glob("checkpoints/*")
    other = ModelStore(tmp_path / "other")
    assert checkpoint_of(import_model(ImportOptions(str(kept), "copy"), other), other) == kept
    dragoman("models", "remove", "opus-en-de-adapted", "--force")
    assert list(moved.glob("checkpoints/*")) == []


@pytest.mark.parametrize(
    ("original", "p", "verdict", "served"),
    [
        (29, 0.001, "is live", "tuned@1"),
        (29, 0.3, "not significantly better", "opus@1"),
        (31, 0.001, "original model is better", "opus@1"),
    ],
)
def test_a_winner_is_significantly_better_and_beats_the_original(
    routes, tmp_path, capsys, original, p, verdict, served
):
    bleu = {"current": 10, "original": original, "fine-tuned": 30}
    scores = {name: {"BLEU": Score(value=n, margin=1, p_value=p)} for name, n in bleu.items()}
    rows = [Row(system=name, direction="en-de", scores=own) for name, own in scores.items()]
    for stage in "scores", "fine-tuned":
        (tmp_path / stage).mkdir()
    evaluation = Evaluation(test="test", baseline="first", rows=rows, signatures=())
    evaluation.write(tmp_path / "scores" / RESULTS_FILE)
    add_cipher_model(routes.models, "tuned")
    Stored(models=[routes.models.get("tuned")]).write(tmp_path / "fine-tuned" / STORED_FILE)
    _offer(candidates(EN_DE, tmp_path, ["scores"]), is_judged=True, promote=True, routes=routes)
    assert verdict in capsys.readouterr().out
    assert routes.get(EN_DE).forward == (served,)


def test_a_student_needs_only_source_text(routes, mirror, tmp_path):
    (tmp_path / "texts.txt").write_text("".join(f"{source}\n" for source, _ in PAIRS))
    output = dragoman(
        *("adapt", "en-de", "--student", "--source-text", tmp_path / "texts.txt"),
        *("-o", tmp_path / "run", *QUICKLY),
    )
    assert "Forgetting will not be measured" in output
    assert "show only agreement" in output
    assert routes.get(EN_DE).forward == ("opus@1",)
    dragoman(*next(line for line in output.splitlines() if "routes set" in line).split()[1:])
    assert routes.get(EN_DE).forward == ("opus-en-de-adapted-student@1",)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (["en-de"], InvalidInput, "Name some translated text"),
        (["en-de", "--source-text", "a.txt"], InvalidInput, "Add --student"),
        (["en-de", "missing.tmx"], InvalidInput, "names no file"),
        (["en-de", "a.tmx", "--test", "few"], InvalidInput, "too few lines"),
        (["en-de", "a.tmx", "--student", "--source-text", "few.de"], InvalidInput, "no text in en"),
        (["en-de", "few", "--set", "fine_tuning.rate=1"], InvalidInput, "has no part 'rate'"),
        (["en-de", "few", "--name", "My model"], InvalidInput, "cannot name a model"),
        (["en-fr", "a.tmx"], NotFound, "models pull en-fr"),
        (["en-fr", "a.tmx", "--model", "opus"], InvalidInput, "does not translate en-fr"),
    ],
)
def test_what_cannot_work_is_refused_at_once(
    routes, tmp_path, monkeypatch, arguments, error, message
):
    monkeypatch.chdir(tmp_path)
    write_aligned(tmp_path / "few", PAIRS[:9], EN_DE)
    with pytest.raises(error, match=message):
        dragoman("adapt", *arguments, "--general", "none", "-o", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_general_set_with_swapped_languages_is_refused(routes, tmp_path):
    pairs = [
        (
            f"The {n} children are playing in the garden.",
            f"Die {n} Kinder spielen draußen im Garten.",
        )
        for n in range(2, 14)
    ]
    text = write_aligned(tmp_path / "text", pairs, EN_DE)
    swapped = write_aligned(tmp_path / "swapped", pairs, EN_DE.reversed)
    command = ["adapt", "en-de", "--student", "--source-text", text, "--dry-run", "--general"]
    assert "general-scores" in dragoman(*command, text)
    with pytest.raises(InvalidInput, match=r"should be en in .*swapped\.en reads as de"):
        dragoman(*command, swapped)


def held_out(folder, pattern):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    cleaning = {"identify_languages": False}
    hold_out(HoldOutSettings(languages=EN_DE, text=[str(pattern)], cleaning=cleaning), folder)
    return {path.name: path.read_text().splitlines() for path in folder.iterdir()}


def test_held_out_lines_are_clean_and_distinct_whatever_the_order(tmp_path):
    junk = [("--- ***", "--- ***"), ("left as it was", "Left as it was."), ("house", "")]
    shouted = [(source.upper() + "!", target + "!") for source, target in PAIRS]
    clean = held_out(tmp_path / "out", write_aligned(tmp_path / "a", PAIRS + shouted, EN_DE))
    messy = write_table(tmp_path / "b.tsv", [*junk, *shouted[::-1], *PAIRS, *PAIRS])
    assert held_out(tmp_path / "out", messy) == clean
    assert (len(clean["test.de"]), len(clean["validation.en"])) == (50, 25)
    assert (
        len({line.lower().strip("!") for line in clean["test.en"] + clean["validation.en"]}) == 75
    )

    with pytest.raises(InvalidInput, match="199 different usable lines"):
        held_out(tmp_path / "out", write_table(tmp_path / "c.tsv", junk + 3 * PAIRS[:199]))


def test_a_script_with_few_characters_is_held_out_like_any_other(tmp_path):
    chinese = dict(zip(WORDS, "房小车是", strict=True))
    rows = [(source, "".join(map(chinese.get, source.split()))) for source, _ in PAIRS]
    assert len(held_out(tmp_path / "out", write_table(tmp_path / "a.tsv", rows))["test.de"]) == 50

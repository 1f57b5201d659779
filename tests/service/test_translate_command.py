import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dragoman.cli import main
from dragoman.files import Destination, translate_file
from dragoman_models.errors import Conflict
from tests.models.tiny import cipher
from tests.service.jobs.calls import HELLO, pack


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "work/docs/deep").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    Path("docs/a.txt").write_text(HELLO)
    Path("docs/deep/b.html").write_text("<p>The library is open every day.</p>")


@pytest.fixture
def run(home, folder, monkeypatch, capsys):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["dragoman", "translate", *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_it_works_in_a_pipe_and_keeps_line_ends(home):
    text = "Die Tür ist schön.\r\n\r\n  Wir müssen gehen.\nEs ist spät."
    command = [sys.executable, "-m", "dragoman", "translate", "--from", "de", "--to", "en"]
    done = subprocess.run(command, input=text.encode("utf-16"), capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (cipher(text).encode(), b"")


def test_arguments(run):
    morning = cipher("Good morning")
    assert run("Good morning", "--from", "en", "--to", "de") == (0, f"{morning}\n", "")
    assert run("<2fr> Good morning", "--from", "en")[1] == f"{morning}\n"
    assert (
        run("Good morning", "--from", "en", "-t", "de,fr")[1] == f"de: {morning}\nfr: {morning}\n"
    )
    assert run("--to", "de") == (0, "", "")
    (one,) = json.loads(run(HELLO, "--to", "de", "--alternatives", "2", "--json")[1])[
        "translations"
    ]
    assert (one["source"], len(one["alternatives"])) == ("en", 2)


def test_a_glossary_file_and_warnings(run, engine):
    Path("terms.csv").write_text("library;Bücherei\n", encoding="utf-8")
    assert "Bücherei" in run(HELLO, "--to", "de", "--glossary", "terms.csv")[1]
    run("--file", "docs/a.txt", "--to", "de", "--glossary", "terms.csv")
    assert "Bücherei" in Path("docs/a.de.txt").read_text(encoding="utf-8")
    engine.script = lambda text: "ab " * 200
    code, out, err = run(HELLO, "--to", "de")
    assert code == 0 and err.startswith("warning: ") and "warning" not in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("Hello", "--to de"),
        ("Hello --to hu", "models pull en-hu"),
        ("--file none.txt --to de", "does not exist"),
        ("Hello --file docs --to de", "Drop them"),
        ("--file docs --to de -o out.txt", "must be a folder"),
        ("--file docs/a.txt --to de -o out.docx", "Name the output out.txt"),
        ("--file docs/a.txt --to de -o out.PDF", "Name the output out.txt"),
        ("--file docs/deep/b.html --to de -o out.md", "Name the output out.html"),
        ("Hello --to de --glossary docs", "docs is a folder"),
        ("Hello --to de -o out.docx", "Name the output .txt"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(run, arguments, cause):
    code, out, err = run(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1) and cause in err


@pytest.mark.parametrize("output", ["out.HTM", "out.html", "out", "out.de"])
def test_an_output_may_have_any_name_that_promises_no_other_type(run, output):
    assert run("--file", "docs/deep/b.html", "--to", "de", "-o", output)[:2] == (0, f"{output}\n")


@pytest.mark.parametrize(
    ("text", "is_hinted"),
    [("docs/a.txt", True), ("docs/", True), ("docs", False), ("a " * 200, False)],
)
def test_a_path_given_as_text_gets_a_hint(run, text, is_hinted):
    code, _, err = run(text, "--from", "en", "--to", "de")
    assert (code, f"--file {text}" in err) == (0, is_hinted)


def test_in_a_folder_a_bad_file_fails_alone(run):
    Path("docs/bad.docx").write_text("no zip")
    Path("docs/logo.png").write_text("")
    for _ in range(2):  # The second time, the output lies among the input.
        code, out, err = run("--file", "docs", "--to", "de,fr", "-o", "docs/out", "--overwrite")
        assert code == 3 and "bad.docx" in err and "logo.png" in err
        assert out.split() == [
            f"docs/out/{target}/{name}"
            for name in ("a.txt", "deep/b.html")
            for target in ("de", "fr")
        ]
    assert Path("docs/out/fr/a.txt").read_text() == cipher(HELLO)


def test_outputs_lie_beside_their_inputs(run):
    Path("more.zip").write_bytes(pack({"c.txt": HELLO}))
    code, out, _ = run("-f", "docs/", "-f", "more.zip", "--to", "de", "--json")
    outputs = [file["output"] for file in json.loads(out)["files"]]
    assert (code, outputs) == (0, ["docs.de/a.txt", "docs.de/deep/b.html", "more.de/c.txt"])
    assert Path("more.de/c.txt").read_text() == cipher(HELLO)


def test_nothing_is_overwritten_unasked_and_an_input_never(run):
    Path("link.txt").hardlink_to("docs/a.txt")
    for output in "docs/a.txt", "docs", "link.txt":
        code, _, err = run("--file", "docs/a.txt", "--to", "de", "-o", output, "--overwrite")
        assert code == 2 and "is an input" in err
    assert run("--file", "docs", "--to", "de", "-o", "docs", "--overwrite")[0] == 2
    assert Path("docs/a.txt").read_text() == HELLO

    Path("mine.txt").write_text("mine")
    assert run("--file", "docs/a.txt", "--to", "de", "-o", "mine.txt")[0] == 1
    assert run(HELLO, "--to", "de", "-o", "mine.txt")[0] == 1
    assert Path("mine.txt").read_text() == "mine"
    assert run("--file", "docs/a.txt", "--to", "de", "-o", "mine.txt", "--overwrite")[0] == 0
    assert Path("mine.txt").read_text() == cipher(HELLO)


def test_a_failed_write_leaves_the_old_file_and_no_litter(folder, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        Destination([], overwrite=True).write(Path("docs/a.txt"), b"new")
    assert Path("docs/a.txt").read_text() == HELLO
    assert sorted(path.name for path in Path("docs").iterdir()) == ["a.txt", "deep"]


def test_an_empty_store_fetches_only_what_is_needed(run, home, cipher_home, monkeypatch):
    def pull(directions, routes):
        pulled.extend(map(str, directions))
        shutil.copytree(cipher_home, home, dirs_exist_ok=True)

    pulled = []
    shutil.rmtree(home)
    monkeypatch.setattr("dragoman.cli.models.pull_with_progress", pull)
    for _ in range(2):
        assert run(HELLO, "--from", "en", "--to", "de")[1] == cipher(HELLO)
    assert pulled == ["en-de"]


def test_from_python(translator, folder):
    done = translate_file(translator, "docs/a.txt", "DE", do_not_translate=["library"])
    assert (done.output, done.source) == (Path("docs/a.de.txt"), "en")
    assert done.output.read_text() == cipher(HELLO).replace(cipher("library"), "library")
    with pytest.raises(Conflict, match="exists already"):
        translate_file(translator, "docs/a.txt", "de")

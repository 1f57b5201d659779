import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from dragoman_models.errors import Conflict, DragomanError, InvalidInput
from dragoman_training.recipes.recipe import Step
from dragoman_training.recipes.resources import Resources, Share
from dragoman_training.recipes.runner import up_to_date
from dragoman_training.recipes.workspace import Workspace
from tests.training.recipes.kinds import Join, Log, run, steps_of, wait_until


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def recipe(tmp_path):
    def write(text):
        (tmp_path / "recipe.yaml").write_text(text.replace("TMP", str(tmp_path)))
        return tmp_path / "recipe.yaml"

    return write


def test_runs_again_only_what_has_other_input(recipe, out, tmp_path):
    path = recipe("""
      parameters: {word: one}
      stages:
        last: {join: {parts: ["${first}", TMP/file]}}
        first: {join: {words: "${word}"}}
    """)
    (tmp_path / "file").write_text("a")
    assert run(path, out) == ["first", "last"]
    assert run(path, out) == []

    (tmp_path / "file").write_text("b")
    assert list(up_to_date(steps_of(path, out), Workspace(out, None))) == ["first"]
    assert run(path, out) == ["last"]
    assert run(path, out, "word=ONE") == ["first"]  # Its result is the same.
    assert run(path, out, "word=two") == ["first", "last"]
    assert (out / "last/text").read_text() == "two b"

    out = out.rename(tmp_path / "moved")
    assert run(path, out) == []  # The earlier work was kept.
    assert (out / "last/text").read_text() == "one b"
    (out / "first/text").unlink()
    assert run(path, out) == ["first"]


def test_independent_stages_run_side_by_side(recipe, out):
    # The first can end only while the second runs.
    path = recipe("""
      stages:
        left: {join: {waits_for: TMP/out/right/text}}
        right: {join: {}}
    """)
    log = Log()
    run(path, out, log=log)
    assert sorted(log.activities) == [("left", "waiting"), ("right", "waiting")]
    assert (out / "report.md").read_text().count("attempt 1 on 1 thread") == 2
    assert "Libraries print" in (out / ".stages/left.log").read_text()


def test_killed_it_leaves_no_process_and_resumes(recipe, out, tmp_path):
    path = recipe("""
      stages:
        first: {join: {words: one}}
        last: {join: {parts: ["${first}"], waits_for: TMP/go}}
    """)
    command = [sys.executable, "-m", "tests.training.recipes.kinds", path, out]
    starts = out / "last/starts"
    with subprocess.Popen(command, cwd=Path(__file__).parents[3]) as runner:
        try:
            wait_until(lambda: starts.exists() and starts.read_text())
            stage = psutil.Process(int(starts.read_text()))
            with pytest.raises(Conflict, match="Another run"):
                run(path, out)
        finally:
            runner.kill()
    wait_until(lambda: has_ended(stage))

    a_day_later = starts.stat().st_mtime + 24 * 3600
    os.utime(starts, (a_day_later, a_day_later))
    (tmp_path / "go").touch()
    assert run(path, out) == ["last"]
    *_, row = (out / "report.md").read_text().splitlines()
    assert "attempt 2 on 2 thread" in row
    assert "| 1 day, " in row  # The time of both attempts.


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("word", "error", "message"),
    [("refuse", InvalidInput, "That is no word"), ("die", DragomanError, "status 7.*bad.log")],
)
def test_a_failure_stops_only_what_depends_on_it(recipe, out, word, error, message):
    path = recipe("""
      parameters: {word: null}
      stages:
        bad: {cores: all, join: {words: "${word}"}}
        after: {join: {parts: ["${bad}"]}}
        other: {join: {}}
    """)
    with pytest.raises(error, match=f"Stage bad failed: .*{message}"):
        run(path, out, f"word={word}")
    assert sorted(path.name for path in out.iterdir()) == [".stages", "bad", "other"]
    assert (out / "other/text").exists()


def test_a_missing_file_or_a_stranger_s_folder_stops_it_before_anything_runs(recipe, out, tmp_path):
    path = recipe("""
      stages:
        first: {join: {}}
        last: {join: {parts: ["${first}", TMP/file]}}
    """)
    with pytest.raises(InvalidInput, match=r"Stage last reads .*file, which names no file"):
        run(path, out)
    (tmp_path / "file").touch()
    (out / "last").mkdir(parents=True)
    (out / "last/notes").write_text("mine")
    with pytest.raises(Conflict, match="not made by a recipe"):
        run(path, out)
    assert sorted(out.rglob("*")) == [out / "last", out / "last/notes"]


def step(name, cores=None, gpus=0):
    return Step(name, "join", Join(cards=gpus), cores=cores)


def test_free_cores_are_shared_and_none_is_given_twice():
    resources = Resources(Share(tuple(range(8))))
    shares = resources.take([step("a"), step("fixed", 3), step("b"), step("big", "all"), step("c")])
    assert {name: len(share.cores) for name, share in shares.items()} == {
        "a": 3,
        "fixed": 3,
        "b": 2,
    }
    assert sorted(core for share in shares.values() for core in share.cores) == list(range(8))
    resources.give_back(shares.pop("a"))
    assert resources.take([step("big", "all"), step("c")]) == {}
    for share in shares.values():
        resources.give_back(share)
    assert resources.take([step("big", 99)]) == {"big": Share(tuple(range(8)))}


def test_each_stage_gets_gpus_of_its_own():
    resources = Resources(Share(tuple(range(8)), ("0", "1", "2")))
    shares = resources.take([step("a", gpus=2), step("cpu"), step("b", gpus=1), step("c", gpus=1)])
    assert {name: share.gpus for name, share in shares.items()} == {
        "a": ("0", "1"),
        "cpu": (),
        "b": ("2",),
    }
    assert Resources(Share((0,))).take([step("a", gpus=8)]) == {"a": Share((0,))}

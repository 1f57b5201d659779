import sys
from importlib.metadata import version

import pytest

from dragoman.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DRAGOMAN_HOME", str(tmp_path))

    def run(command):
        monkeypatch.setattr(sys, "argv", ["dragoman", *command.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_version(run):
    assert run("--version") == (0, f"dragoman {version('dragoman')}\n", "")


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("model list", "Did you mean 'models'?"),
        ("routes promote en-de other", "--test SOURCES REFERENCES"),
    ],
)
def test_a_newcomers_slip_gets_its_remedy(run, command, remedy):
    code, _, err = run(command)
    assert code == 2 and remedy in err

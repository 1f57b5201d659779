"""The command line, and recipes, within the test's own process."""

import time
from dataclasses import replace

from typer.testing import CliRunner

from dragoman.cli import app
from dragoman_training.recipes import runner
from dragoman_training.recipes.workspace import Outcome


def dragoman(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


class _InThisProcess:
    def __init__(self, stage, context, share, log):
        self._stage, self._context = stage, context

    def wait(self, progress):
        started = time.monotonic()
        summary = self._stage.run(replace(self._context, progress=progress))
        return Outcome.of(self._context.folder, summary, time.monotonic() - started)

    def stop(self):
        pass


def run_stages_in_this_process(monkeypatch):
    """Saves the seconds that each would spend importing torch. Give the recipe `--cores 1`."""
    monkeypatch.setattr(runner, "StageProcess", _InThisProcess)

"""`dragoman serve` with small chunks and an engine that logs, hangs or dies when told to."""

import os
import signal
import sys
import time
from pathlib import Path

import dragoman_models.model
from dragoman.cli import main
from dragoman.jobs import translation
from tests.models.tiny import cipher
from tests.service.fakes import ScriptedEngine

log, hang_at = Path(sys.argv.pop(1)), sys.argv.pop(1)


def script(text):
    with log.open("a") as file:
        print(text, file=file)
    if "poison" in text:
        os.kill(os.getpid(), signal.SIGKILL)
    if text == hang_at:
        time.sleep(120)
    return cipher(text)


dragoman_models.model.load_engine = lambda *arguments: ScriptedEngine(script)
translation.CHUNK_CHARACTERS_PER_BATCH_PIECE = 0.1
main()

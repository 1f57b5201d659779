"""A stage in a process of its own, which is held to its share of the machine.

The job goes in on standard input, and progress and the result come back on standard output. When
the runner dies, standard input closes, and the stage ends too.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

from dragoman_models.errors import DragomanError
from dragoman_training.corpus.workers import Progress
from dragoman_training.recipes.resources import Share
from dragoman_training.recipes.stage import Context, Stage
from dragoman_training.recipes.workspace import Outcome


class StageProcess:
    def __init__(self, stage: Stage, context: Context, share: Share, log: Path) -> None:
        environment = os.environ | {
            "OMP_NUM_THREADS": str(len(share.cores)),
            "CUDA_VISIBLE_DEVICES": ",".join(share.gpus),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        with log.open("ab") as file:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=file,
                env=environment,
                start_new_session=True,
            )
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(self._process.pid, share.cores)
        self._job, self._log = (stage, context), log

    def wait(self, progress: Progress) -> Outcome:
        orders, replies = (
            cast(IO[bytes], end) for end in (self._process.stdin, self._process.stdout)
        )
        reply = None
        with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError), self._process:
            pickle.dump(self._job, orders)
            orders.flush()
            while isinstance(reply := pickle.load(replies), tuple):
                progress(*reply)
        if isinstance(reply, Outcome):
            return reply
        if isinstance(reply, DragomanError):
            raise reply
        raise DragomanError(
            f"Its process ended with status {self._process.wait()}, which is -9 when memory runs "
            f"out. See {self._log}."
        )

    def stop(self) -> None:
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What libraries print goes to the log.
    stage, context = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_runner, daemon=True).start()

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    started = time.monotonic()
    try:
        summary = stage.run(replace(context, progress=lambda *state: send(state)))
        send(Outcome.of(context.folder, summary, time.monotonic() - started))
    except DragomanError as error:
        send(error)
    except Exception as error:
        traceback.print_exc()
        send(DragomanError(f"{type(error).__name__}: {error}. The stage's log has the traceback."))


def _end_with_runner() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _serve()

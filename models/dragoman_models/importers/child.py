"""Runs an import in a fresh process, so that a server which pulls stays small and free of torch."""

import multiprocessing
import signal
from multiprocessing.connection import Connection
from pathlib import Path

from dragoman_models.errors import DragomanError, ModelError
from dragoman_models.importers.options import ImportOptions
from dragoman_models.importers.reports import Notice, Report, Step
from dragoman_models.manifest import Manifest


def run_in_child(options: ImportOptions, staged: Path, report: Report) -> Manifest:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(options, staged, sender), daemon=True)
    child.start()
    sender.close()  # The child now holds the only copy, so its death ends the pipe.
    try:
        while isinstance(message := receiver.recv(), Step | Notice):
            report(message)
        child.join()
    except EOFError:
        child.join()
        raise ModelError(
            f"The import of {options.origin} ended with exit code {child.exitcode}. If it was "
            "killed (-9), free some memory: conversion takes about twice the weights' size."
        ) from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(message, Manifest):
        return message
    raise message


def _work(options: ImportOptions, staged: Path, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent gets Ctrl-C too, and cleans up.
    from dragoman_models.importers.build import build

    try:
        parent.send(build(options, staged, parent.send))
    except DragomanError as error:
        parent.send(error)

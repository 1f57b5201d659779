"""Workers on a Ray cluster. They need Dragoman installed, but share no files with the driver."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from dragoman_models.errors import DragomanError
from dragoman_models.hardware import Hardware
from dragoman_training.augmentation.teachers import Desk, Request, Translations
from dragoman_training.augmentation.workers import Workers


@contextmanager
def ray_workers(address: str) -> Iterator[Workers]:
    """A part takes a GPU if the cluster has any, and otherwise a core. Ray retries lost ones."""
    try:
        import ray
    except ImportError as error:
        raise DragomanError("Ray is not installed. Install `dragoman[ray]`.") from error
    try:
        ray.init(address=address, log_to_driver=False, logging_level="ERROR")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise DragomanError(f"No Ray cluster answers at {address}: {error}") from error

    @cache
    def upload(folder: Path) -> Any:
        files = filter(Path.is_file, folder.rglob("*"))
        return ray.put({file.relative_to(folder): file.read_bytes() for file in files})

    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0))
    # Without max_calls, Ray would end a GPU's worker, and drop its model, after every part.
    task = ray.remote(num_gpus=min(gpus, 1), max_calls=0)(_translate)

    def submit(request: Request) -> Future[Translations]:
        # Within a list, a reference reaches the worker as it is, to be fetched only if it is new.
        future: Future[Translations] = task.remote(
            request, [upload(request.teacher.folder)]
        ).future()
        return future

    try:
        yield Workers(submit, at_once=2 * (gpus or int(resources.get("CPU", 1))))
    finally:
        ray.shutdown()


def _translate(request: Request, files: list[Any]) -> Translations:
    copy = request.teacher._replace(folder=Path(_download(*files).name))
    return _desk().translate(request._replace(teacher=copy))


@lru_cache(maxsize=1)
def _download(files: Any) -> tempfile.TemporaryDirectory[str]:
    import ray

    folder = tempfile.TemporaryDirectory()
    for name, content in ray.get(files).items():
        Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder.name, name).write_bytes(content)
    return folder


@cache
def _desk() -> Desk:
    return Desk(Hardware.detect(workers=1))

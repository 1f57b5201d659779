"""Downloads from the Hugging Face hub, and tells a refusal from a failure."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from dragoman_models.errors import ModelError
from dragoman_models.importers.reports import Report, Step, Unusable

# The first format that a repository has is the only one fetched.
_WEIGHTS = (
    ("model.safetensors",),
    ("model-*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin",),
    ("pytorch_model-*.bin", "pytorch_model.bin.index.json"),
    ("model.bin", "*vocabulary.json", "*vocabulary.txt"),
)
_COMPANIONS = (
    *("README.md", "config.json", "tokenizer.json", "tokenizer_config.json", "vocab.json"),
    *("special_tokens_map.json", "added_tokens.json", "merges.txt", "*.spm", "*.model"),
)


def is_repository(name: str) -> bool:
    return bool(re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name)) and not name.endswith(".argosmodel")


def download(repository: str, report: Report, pickles: bool = True) -> Path:
    """A folder in the hub's cache, with the files of one commit that an import needs."""
    from huggingface_hub import HfApi, constants

    api = HfApi()
    report(Step(f"Asking for {repository}"))
    try:
        listing = api.model_info(repository, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
        names = _needed(repository, [file.rfilename for file in listing.siblings or ()])
        if not pickles and any(name.startswith("pytorch_model") for name in names):
            raise Unusable(
                f"{repository} has only pickled weights, which only the command line reads.",
                "Use `dragoman models` on the server.",
            )
        paths = [
            api.hf_hub_download(
                repository,
                name,
                revision=listing.sha,
                tqdm_class=_reporting_bar(f"Downloading {repository}: {name}", report),
            )
            for name in names
        ]
    except ModelError:
        raise
    except Exception as error:  # Those of the hub's client, its HTTP library and the disk.
        raise _explain(repository, error) from error
    return Path(str(paths[0])).parent


def cached(repository: str) -> Path | None:
    """The folder of the last download, if its weights are still there."""
    from huggingface_hub.constants import HF_HUB_CACHE
    from huggingface_hub.file_download import repo_folder_name

    root = Path(HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type="model"))
    weights = [file for first, *_ in _WEIGHTS for file in root.glob(f"snapshots/*/{first}")]
    return max(weights, key=lambda file: file.lstat().st_mtime).parent if weights else None


def companions(names: Sequence[str]) -> list[str]:
    """Of a checkpoint's files, those that an import needs beside the weights."""
    return _matching(names, _COMPANIONS)


def _needed(repository: str, names: Sequence[str]) -> list[str]:
    for patterns in _WEIGHTS:
        if _matching(names, patterns[:1]):
            return companions(names) + _matching(names, patterns)
    raise ModelError(f"{repository} has no PyTorch or CTranslate2 weights. Choose another model.")


def _matching(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    top_level = (name for name in names if "/" not in name)
    return [name for name in top_level if any(fnmatchcase(name, p) for p in patterns)]


def _explain(repository: str, error: BaseException) -> ModelError:
    from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, HfHubHTTPError):
        cause = cause.__cause__
    status = None if cause is None else cause.response.status_code
    # To a caller without a token, the hub reports a missing or gated repository as 401.
    if status in (403, 404) or isinstance(cause, RepositoryNotFoundError):
        return Unusable(
            f"The hub refused {repository} ({status}).", "Check the name, or set HF_TOKEN."
        )
    reason = f"HTTP {status}" if status else f"{type(error).__name__}: {error}".splitlines()[0]
    return ModelError(
        f"{repository} could not be downloaded ({reason}). "
        "Check the network, and that HF_HUB_OFFLINE is not set."
    )


def _reporting_bar(description: str, report: Report) -> Any:
    """The hub's client knows progress only as a tqdm class."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0))

        def display(self, *position: Any, **options: Any) -> None:
            report(Step(description, int(self.n), int(self.total) if self.total else None))

        def close(self) -> None:
            self.disable = True

    return Bar

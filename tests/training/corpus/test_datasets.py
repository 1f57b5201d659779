import gzip
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dragoman_models.errors import DragomanError
from dragoman_training.corpus.datasets import DATASETS, Dataset, download, text_checksum
from dragoman_training.recipes.stage import Context
from dragoman_training.recipes.stages.text import DownloadStage


@pytest.fixture
def mirror(tmp_path):
    """A folder, and the address at which it is served."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def test_keeps_only_what_is_verified_and_does_not_fetch_it_again(mirror, tmp_path):
    folder, url = mirror
    (folder / "first.gz").write_bytes(gzip.compress(b"eins\nzwei\n"))
    checksum = text_checksum(folder / "first.gz")
    dataset = Dataset(url, {"a.gz": ("first.gz", checksum), "b.gz": ("second.gz", checksum)}, "")
    with pytest.raises(DragomanError, match=r"second\.gz could not be fetched.*404.*--data"):
        download(dataset, tmp_path / "data")

    (folder / "first.gz").unlink()
    for content in gzip.compress(b"eins zwei\n"), gzip.compress(b"eins\nzwei\n")[:-9]:
        (folder / "second.gz").write_bytes(content)
        with pytest.raises(DragomanError, match=r"checksum|cut short"):
            download(dataset, tmp_path / "data")
        assert [path.name for path in (tmp_path / "data").iterdir()] == ["a.gz"]

    (folder / "second.gz").write_bytes(gzip.compress(b"eins\r\nzwei", compresslevel=1))
    download(replace(dataset, url=url + "/"), tmp_path / "data")
    assert sorted(path.name for path in (tmp_path / "data").iterdir()) == ["a.gz", "b.gz"]


def test_multi30k_arrives_under_the_names_that_recipes_use(shared, mirror, tmp_path):
    folder, url = mirror
    for path in (shared / "data/multi30k").iterdir():
        (folder / path.name.replace("test2016", "test_2016_flickr")).symlink_to(path)
    credit = DownloadStage(dataset="multi30k", url=url).run(Context(tmp_path / "data", None))
    assert "non-commercial" in credit
    assert {path.name for path in (tmp_path / "data").iterdir()} == {*DATASETS["multi30k"].files}

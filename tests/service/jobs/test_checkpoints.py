import asyncio

from dragoman.documents import EXTENSIONS
from dragoman.jobs import translation
from dragoman.jobs.translation import DocumentTranslator, Order
from dragoman.options import Options
from tests.models.tiny import cipher
from tests.service.jobs.calls import paragraphs


class Kept(dict):
    async def load(self, key):
        return self.get(key)

    async def save(self, key, content):
        self[key] = content


def translate(translator, name, data, checkpoints):
    documents = DocumentTranslator(translator, Order(targets=["de"], options=Options(source="en")))
    shares = []
    done = asyncio.run(documents.translate(name, data, "de", shares.append, checkpoints))
    assert round(sum(shares), 6) == 1
    return done


def test_real_documents_come_out_the_same_from_checkpoints(engine, translator, shared, monkeypatch):
    monkeypatch.setattr(translation, "CHUNK_CHARACTERS_PER_BATCH_PIECE", 0.1)
    paths = [path for path in (shared / "documents").iterdir() if path.suffix in EXTENSIONS]
    resumed = 0
    for path in paths:
        kept = Kept()
        first = translate(translator, path.name, path.read_bytes(), kept)
        if kept:
            with monkeypatch.context() as patch:
                patch.setattr(translator, "translate_segments", None)
                assert translate(translator, path.name, path.read_bytes(), kept) == first
            resumed += 1
    assert resumed > len(paths) / 2


def test_a_checkpoint_of_other_segments_is_not_used(engine, translator, monkeypatch):
    monkeypatch.setattr(translation, "CHUNK_CHARACTERS_PER_BATCH_PIECE", 0.1)
    kept = Kept()
    translate(translator, "a.txt", paragraphs(20, "line").encode(), kept)
    assert kept
    changed = paragraphs(20, "page")
    assert translate(translator, "a.txt", changed.encode(), kept).data == cipher(changed).encode()

"""Which shards a run reads, and with which tags."""

from collections.abc import Iterator
from typing import NamedTuple

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction
from dragoman_models.manifest import TargetTags
from dragoman_training.corpus.shards import PreparedCorpus, Shard, Split
from dragoman_training.corpus.vocabulary import BACK_TRANSLATION_TAG, END, target_tag
from dragoman_training.trainer.batches import Side, Stream
from dragoman_training.trainer.config import TrainingConfig


class ValidationSet(NamedTuple):
    stream: Stream
    language: str
    references: list[str]


class TrainingData:
    def __init__(
        self, config: TrainingConfig, max_pieces: int, always_tagged: bool = False
    ) -> None:
        self._config, self._max_pieces = config, max_pieces
        self._corpora = [PreparedCorpus(folder) for folder in config.corpora]
        self.codec = self._corpora[0].codec
        for other in self._corpora[1:]:
            if other.codec.fingerprint != self.codec.fingerprint:
                raise InvalidInput(
                    f"{config.corpora[0]} and {other.folder} have different vocabularies. "
                    "Prepare one of them with the other's."
                )
        self._directions = [] if config.language else self._chosen_directions()
        self.sources = tuple(sorted({source for source, _ in self._directions}))
        targets = [config.language] if config.language else sorted({t for _, t in self._directions})
        tagged = always_tagged or len(targets) > 1
        self.targets = {
            code: TargetTags(request=(target_tag(code),) if tagged else ()) for code in targets
        }
        self.streams = [stream for _, _, _, stream in self._streams("train")]
        self.validation = [
            ValidationSet(stream, language, corpus.text(shard, language))
            for corpus, shard, language, stream in self._streams("validation")
        ]
        self._check()

    @property
    def identity(self) -> str:
        """Changes if the corpora are prepared again from other text."""
        return f"{self.codec.fingerprint} {[stream.extent for stream in self.streams]}"

    def sides(self, corpus: PreparedCorpus, shard: Shard, way: Direction) -> tuple[Side, Side]:
        """The source and the target."""
        tags = self.targets[way.target].request
        if shard.origin == "back-translated" and self._config.batches.tag_back_translations:
            tags += (BACK_TRANSLATION_TAG,)
        opening = tuple(map(self.codec.vocabulary.index, tags))
        return (
            Side(corpus.sequences(shard, way.source), opening, (END,)),
            Side(corpus.sequences(shard, way.target), (), (END,)),
        )

    def _chosen_directions(self) -> list[Direction]:
        present = {
            direction
            for corpus in self._corpora
            for shard in corpus.shards("train")
            for direction in shard.directions
        }
        return sorted(set(map(Direction.parse, self._config.directions)) or present)

    def _streams(self, split: Split) -> Iterator[tuple[PreparedCorpus, Shard, str, Stream]]:
        for corpus in self._corpora:
            for shard in corpus.shards(split):
                for task, language, source, target in self._lessons(corpus, shard):
                    stream = Stream(task, source, target, self._max_pieces, shard.origin == "real")
                    if stream.extent[0]:
                        yield corpus, shard, language, stream

    def _lessons(
        self, corpus: PreparedCorpus, shard: Shard
    ) -> Iterator[tuple[str, str, Side | None, Side]]:
        """What the shard teaches: the task, its target language, and its two sides."""
        language = self._config.language
        if language and language in shard.languages and shard.origin == "real":
            yield language, language, None, Side(corpus.sequences(shard, language), (), (END,))
        for direction in shard.directions:
            if direction in self._directions:
                yield str(direction), direction.target, *self.sides(corpus, shard, direction)

    def _check(self) -> None:
        wanted = [self._config.language] if self._config.language else map(str, self._directions)
        missing = set(wanted) - {stream.task for stream in self.streams}
        if missing or not self.streams:
            raise InvalidInput(
                f"The corpora have no training text for {', '.join(sorted(missing)) or 'any pair'} "
                f"of at most {self._max_pieces} pieces. Check `directions` and `language`."
            )
        if not self.validation:
            raise InvalidInput(
                "The corpora have no validation set for what is learnt. Prepare them with one."
            )

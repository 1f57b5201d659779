"""What is translated, by whom, and how."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from dragoman_models.engines import Search
from dragoman_models.languages import Direction
from dragoman_models.records import Record
from dragoman_training.corpus.shards import Origin, Shard
from dragoman_training.trainer.config import DirectionName, OneOrMore, UserPath

Method = Literal["beam", "sampling", "controllable"]


class SynthesisSettings(Record):
    origin: ClassVar[Origin]

    corpora: Annotated[tuple[UserPath, ...], OneOrMore] = Field(min_length=1)
    """Prepared corpora. The result has the first one's vocabulary."""
    models: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1)
    """Stored models or checkpoints. Each translates whatever it can."""
    directions: Annotated[tuple[DirectionName, ...], OneOrMore] = ()
    """What the pairs are to teach. By default, all for which there are a model and text."""
    method: Method = "beam"
    beam_size: int = Field(default=4, ge=1, le=64)
    entropy: float = Field(default=2.5, gt=0, allow_inf_nan=False)
    """Controllable sampling takes the likeliest piece at steps with fewer nats than this."""
    samples: int = Field(default=1, ge=1, le=64)
    """Translations of each line."""
    lines: int | None = Field(default=None, ge=1)
    """At most, for each direction and model, drawn at random."""
    seed: int = Field(default=1, ge=0, lt=2**32)
    """Of that draw."""
    ray: str | None = None
    """The address of a Ray cluster to work on, or `auto`."""

    @model_validator(mode="after")
    def _fits_the_beam(self) -> Self:
        if self.method == "beam" and self.samples > self.beam_size:
            raise ValueError("a beam gives at most beam_size samples")
        return self

    @property
    def search(self) -> Search:
        if self.method == "beam":
            return Search(self.beam_size, self.samples, ban_unknown=True)
        threshold = self.entropy if self.method == "controllable" else 0
        return Search(1, self.samples, ban_unknown=True, sample_above_entropy=threshold)

    def translated(self, taught: Direction) -> Direction:
        """The way in which a teacher translates, for pairs that teach `taught`."""
        return taught.reversed if self.origin == "back-translated" else taught

    def takes(self, shard: Shard, way: Direction) -> bool:
        """Whether the shard is text for a teacher to translate this way."""
        return shard.languages == (way.source,)


class BackTranslationSettings(SynthesisSettings):
    """Monolingual text becomes the target side."""

    origin: ClassVar[Origin] = "back-translated"


class DistillationSettings(SynthesisSettings):
    """Monolingual text, and the sources of real pairs, get a teacher's target side."""

    origin: ClassVar[Origin] = "distilled"

    min_bleu: float = Field(default=0, ge=0, le=100)
    """A translation goes if it scores less than this against the real one, where there is one."""

    def takes(self, shard: Shard, way: Direction) -> bool:
        is_real_pair = shard.origin == "real" and {*shard.languages} == {*way}
        return is_real_pair or super().takes(shard, way)

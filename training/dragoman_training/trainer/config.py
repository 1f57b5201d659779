"""Every setting of a training run."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from dragoman_models.architecture import Architecture
from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import DeviceChoice
from dragoman_models.languages import Direction, language_code
from dragoman_models.records import Record, describe
from dragoman_models.text_files import decode

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
DirectionName = Annotated[str, AfterValidator(lambda name: str(Direction.parse(name)))]
# `directions: de-fr` means `directions: [de-fr]`.
OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given)
Share = Annotated[float, Field(ge=0, lt=1)]


class _Settings(Record):
    model_config = ConfigDict(allow_inf_nan=False)


class BatchSettings(_Settings):
    pieces: int = Field(default=4096, ge=16, le=1_000_000)
    """About how many a batch holds, counting each pair's longer side. Padding is not counted."""
    per_step: int | None = Field(default=None, ge=1, le=10_000)
    """Batches in one update, over all processes together. By default, one for each process."""
    sorted_together: int = Field(default=32, ge=1, le=10_000)
    """How many batches' worth of pairs are sorted by length before they are cut into batches."""
    temperature: float = Field(default=1.0, ge=1)
    """A direction with n pairs is drawn in proportion to n ** (1 / temperature)."""
    real_weight: float = Field(default=1.0, gt=0)
    """How many times more often a real pair is drawn than a synthetic one."""
    tag_back_translations: bool = True


class OptimizerSettings(_Settings):
    kind: Literal["adamw", "muon", "adafactor"] = "adamw"
    """Muon updates the layers' matrices, and leaves embeddings and norms to AdamW. Adafactor's
    rate is a share of each weight's own size, so one rate suits models of any scale."""
    learning_rate: float = Field(default=5e-4, gt=0, le=1)
    """The peak, reached at the end of the warm-up."""
    warmup_steps: int = Field(default=4000, ge=0)
    schedule: Literal["inverse-sqrt", "linear", "constant"] = "inverse-sqrt"
    """`linear` reaches zero just as the steps, the epochs or the minutes run out."""
    betas: tuple[Share, Share] = (0.9, 0.98)
    weight_decay: float = Field(default=0.0, ge=0, le=1)
    clip_norm: float | None = Field(default=1.0, gt=0)


class StopSettings(_Settings):
    """Training ends at the first of these."""

    steps: int | None = Field(default=None, ge=1)
    epochs: float | None = Field(default=None, gt=0)
    minutes: float | None = Field(default=None, gt=0)
    """Over all resumptions. The last validation and the averaging come on top."""
    patience: int | None = Field(default=None, ge=1)
    """Validations in a row that did not beat the best."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not (self.steps or self.epochs or self.minutes):
            raise ValueError("give steps, epochs or minutes")
        return self


class ValidationSettings(_Settings):
    every_steps: int = Field(default=2000, ge=1)
    metric: Literal["bleu", "loss"] = "bleu"
    """What ranks checkpoints. With `loss`, and for language models, nothing is translated."""
    lines: int = Field(default=2000, ge=1)
    """At most, of each validation set in each direction."""
    beam_size: int = Field(default=1, ge=1, le=64)
    average: int = Field(default=5, ge=1, le=100)
    """This many of the best checkpoints are kept. Their mean is the result if it beats them all."""


class HardwareSettings(_Settings):
    device: DeviceChoice = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """Of the activations. `auto` chooses by the processor."""
    processes: int = Field(default=1, ge=1, le=256)
    """On this machine, each with a GPU or a share of the cores. torchrun overrides it."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """For each process. By default its share of the cores, or OMP_NUM_THREADS if that is less."""


class WordDistillationSettings(_Settings):
    teachers: Annotated[tuple[UserPath, ...], OneOrMore] = Field(min_length=1)
    """Checkpoints of the corpora's vocabulary. Several teach as one per-step ensemble."""
    share: float = Field(default=0.5, gt=0, le=1)
    """Of the target pieces: those with the highest loss are taught. With 1, all are."""
    level: Literal["batch", "global"] = "global"
    """Whether a piece's loss is ranked within its batch, or among the last `queue` pieces."""
    queue: int = Field(default=30_000, ge=1, le=10_000_000)


class TrainingConfig(_Settings):
    corpora: Annotated[tuple[UserPath, ...], OneOrMore] = Field(min_length=1)
    """Prepared corpora of one vocabulary."""
    output: UserPath
    directions: Annotated[tuple[DirectionName, ...], OneOrMore] = ()
    """By default, all that the corpora have."""
    language: Annotated[str, AfterValidator(language_code)] | None = None
    """What a language model learns."""
    network: Architecture | None = None
    start_from: UserPath | None = None
    """A checkpoint to fine-tune. `network` may then be left out, or differ in its dropout."""
    pretrained: str | None = None
    """A stored model to fine-tune, which was imported from a transformers checkpoint."""
    distillation: WordDistillationSettings | None = None
    label_smoothing: Share | None = None
    """By default 0.1, but 0 for a language model, whose probabilities are what it is for."""
    batches: BatchSettings = BatchSettings()
    optimizer: OptimizerSettings = OptimizerSettings()
    stop: StopSettings
    validation: ValidationSettings = ValidationSettings()
    hardware: HardwareSettings = HardwareSettings()
    save_minutes: float = Field(default=10, ge=0)
    """The most work that a killed run loses."""
    seed: int = Field(default=1, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.network or self.start_from or self.pretrained):
            raise ValueError("give a network, a checkpoint to start_from, or a pretrained model")
        own = self.network or self.start_from or self.language or self.distillation
        if self.pretrained and own:
            raise ValueError("with pretrained, give no network, start_from, language or teachers")
        if self.language and self.directions:
            raise ValueError("give directions or, for a language model, a language, but not both")
        return self

    @property
    def smoothing(self) -> float:
        usual = 0.0 if self.language else 0.1
        return usual if self.label_smoothing is None else self.label_smoothing

    @classmethod
    def from_yaml(cls, path: Path, **overrides: Any) -> Self:
        """An override that is empty leaves the file's value."""
        try:
            settings = yaml.safe_load(decode(path.read_bytes(), str(path)))
        except OSError as error:
            raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from error
        except yaml.YAMLError as error:
            raise InvalidInput(f"{path} is not YAML: {' '.join(str(error).split())}") from error
        if not isinstance(settings, dict):
            raise InvalidInput(f"{path} holds no settings. Write them as `name: value` lines.")
        try:
            return cls.model_validate(settings | {k: v for k, v in overrides.items() if v})
        except ValidationError as error:
            raise InvalidInput(f"{path}: {describe(error)}") from error

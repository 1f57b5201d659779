"""The shape of a network, and the shapes that have names."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from dragoman_models.records import Record

_BIG = {"width": 1024, "feed_forward": 4096, "heads": 16, "dropout": 0.3}

PRESETS: dict[str, dict[str, Any]] = {
    "transformer-student": {"decoder_layers": 2, "width": 256, "feed_forward": 1536},
    "transformer-base": {},
    "transformer-deep": {"encoder_layers": 30},
    "transformer-big": _BIG,
    "msc-48": {"kind": "msc", "encoder_layers": 48},
    "rnmt-plus": {
        "kind": "rnmt",
        "decoder_layers": 8,
        "width": 1024,
        "heads": 4,
        "dropout": 0.3,
        "attention_dropout": 0.3,
    },
    "language-base": {"kind": "language", "encoder_layers": 0},
    "language-big": {"kind": "language", "encoder_layers": 0, "decoder_layers": 12, **_BIG},
}


class Architecture(Record):
    """The defaults are Transformer-base. `preset` names other defaults."""

    kind: Literal["transformer", "msc", "rnmt", "language"] = "transformer"
    encoder_layers: int = Field(default=6, ge=0, le=1000)
    decoder_layers: int = Field(default=6, ge=1, le=1000)
    width: int = Field(default=512, ge=2, le=16384, multiple_of=2)
    feed_forward: int = Field(default=2048, ge=1, le=65536)
    heads: int = Field(default=8, ge=1)
    dropout: float = Field(default=0.1, ge=0, le=0.9)
    """On the embeddings, and on what each part of a layer adds."""
    attention_dropout: float = Field(default=0.0, ge=0, le=0.9)
    max_pieces: int = Field(default=512, ge=8, le=16384)
    """The longest sequence on either side, tags and end mark included."""

    @model_validator(mode="before")
    @classmethod
    def _expand_preset(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"preset": given}
        if not isinstance(given, dict):
            return given
        fields = dict(given)
        is_language = fields.get("kind") == "language"
        name = str(fields.pop("preset", "language-base" if is_language else "transformer-base"))
        if name not in PRESETS:
            raise ValueError(f"{name!r} is not a preset. Choose from {', '.join(PRESETS)}")
        return PRESETS[name] | fields

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if (self.kind == "language") != (self.encoder_layers == 0):
            raise ValueError("encoder_layers must be 0 for a language model, and only for that")
        if self.kind == "msc" and self.encoder_layers % self.decoder_layers:
            raise ValueError("MSC needs encoder_layers to be a multiple of decoder_layers")
        return self

    @property
    def alignment_layer(self) -> int:
        """The decoder layer whose attention, averaged over its heads, follows the words best."""
        return max(self.decoder_layers - 2, 0)

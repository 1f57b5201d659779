"""DeepL's parameters. One that would change the result, and cannot be honoured, is refused."""

from typing import Annotated, Any, Literal, NoReturn

from pydantic import AfterValidator, BeforeValidator, Field

from dragoman.documents import TextFormat, XmlFormat
from dragoman.documents.lines import ends_sentence, unwrap
from dragoman.http.parameters import Parameters
from dragoman.options import Options, plain_options
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import language_code
from dragoman_models.routes import Quality

_QUALITIES: dict[str | None, Quality] = {
    None: "balanced",
    "latency_optimized": "fast",
    "quality_optimized": "best",
    "prefer_quality_optimized": "best",
}


def unsupported(name: str, remedy: str) -> InvalidInput:
    return InvalidInput(f"Value for '{name}' not supported. {remedy}")


def _code(spelling: str) -> str:
    try:
        return language_code(spelling)
    except InvalidInput:
        raise ValueError("GET /v2/languages lists the codes") from None


def _refuse(value: object) -> NoReturn:
    raise ValueError("This server does not have that feature")


def _tags(value: object) -> object:
    """A form has commas between them."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


Language = Annotated[str, Field(max_length=35), AfterValidator(_code)]
_Refused = Annotated[Any, AfterValidator(_refuse)]
_Tags = Annotated[frozenset[str], BeforeValidator(_tags)]


class Translating(Parameters):
    """What texts and documents have in common."""

    target_lang: Language
    source_lang: Language | None = None
    glossary_id: str | None = None
    formality: Literal["default", "prefer_more", "prefer_less"] = "default"
    glossary_ids: _Refused = None
    style_id: _Refused = None
    style_profile_id: _Refused = None
    custom_instructions: _Refused = None
    translation_memory_id: _Refused = None


class Texts(Translating):
    repeated = ("text",)

    text: list[str]
    model_type: (
        Literal["latency_optimized", "quality_optimized", "prefer_quality_optimized"] | None
    ) = None
    split_sentences: Annotated[Literal["0", "1", "nonewlines"] | None, BeforeValidator(str)] = None
    tag_handling: Literal["xml", "html"] | None = None
    outline_detection: bool = True
    ignore_tags: _Tags = frozenset()
    splitting_tags: _Tags = frozenset()
    non_splitting_tags: _Tags = frozenset()

    def options(self) -> Options:
        if self.split_sentences == "0":
            raise unsupported("split_sentences", "The models here take one sentence at a time.")
        quality = _QUALITIES[self.model_type]
        options = plain_options(source=self.source_lang, target=self.target_lang, quality=quality)
        if self.tag_handling:
            return options.model_copy(update={"format": self._format()})
        return options

    def texts(self) -> list[str]:
        if self.split_sentences == "nonewlines" and not self.tag_handling:
            return [_unwrapped(text) for text in self.text]
        return self.text

    def _format(self) -> TextFormat | XmlFormat:
        if self.tag_handling == "xml":
            return XmlFormat(
                self.ignore_tags,
                self.splitting_tags,
                self.non_splitting_tags,
                self.outline_detection,
                newlines_split=self.split_sentences != "nonewlines",
            )
        for name in "ignore_tags", "splitting_tags", "non_splitting_tags":
            if getattr(self, name):
                raise unsupported(name, 'It is for XML. In HTML, use translate="no".')
        if self.split_sentences == "1" and any("\n" in text.strip() for text in self.text):
            raise unsupported("split_sentences", "A newline in HTML is a space. Use <br>.")
        return "html"


def _unwrapped(text: str) -> str:
    """A newline stays only where punctuation or an empty line has ended the sentence anyway."""
    groups: list[list[str]] = []
    previous = ""
    for line in text.split("\n"):
        if line.strip() and previous.strip() and not ends_sentence(previous):
            groups[-1].append(line)
        else:
            groups.append([line])
        previous = line
    return "\n".join(unwrap(lines) if lines[1:] else lines[0] for lines in groups)

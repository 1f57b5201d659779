"""How each family names its languages and is asked for them.

A family is known by its vocabulary and tokenizer files, which look the same beside a checkpoint
and beside a ready engine.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dragoman_models.errors import InvalidInput
from dragoman_models.importers.engine_files import read_json
from dragoman_models.importers.options import ImportOptions
from dragoman_models.languages import language_code, language_name
from dragoman_models.manifest import TargetTags, TokenizerFiles
from dragoman_models.tokenizers import load_tokenizer

# In order of preference. SentencePiece comes first because the models were trained with it.
_TOKENIZERS = (
    TokenizerFiles(source="source.spm", target="target.spm"),
    *(
        TokenizerFiles(source=name, target=name)
        for name in ("spiece.model", "sentencepiece.bpe.model", "sentencepiece.model")
    ),
    TokenizerFiles(kind="moses-bpe", source="bpe.model", target="bpe.model"),
    TokenizerFiles(kind="huggingface", source="tokenizer.json", target="tokenizer.json"),
)
_T5_LANGUAGES = ("en", "de", "fr", "ro")


@dataclass(frozen=True)
class Convention:
    """The part of a manifest that depends on the family."""

    sources: dict[str, tuple[str, ...]]
    targets: dict[str, TargetTags]
    float16_safe: bool = True
    licence: str | None = None
    """Of the whole family, for a copy that has lost its card."""


def tokenizer_files(folder: Path) -> TokenizerFiles:
    for files in _TOKENIZERS:
        if (folder / files.source).exists() and (folder / files.target).exists():
            return files
    names = ", ".join(files.source for files in _TOKENIZERS)
    raise InvalidInput(f"The model has no tokenizer. Put one of these beside its weights: {names}.")


def recognise(folder: Path, vocabulary: Sequence[str], options: ImportOptions) -> Convention:
    if tags := language_tags(vocabulary, r"__([a-z]{2,3})__"):
        # M2M-100 has one tag for Serbian, and reads both of its scripts.
        return _tagged_on_both_sides(tags, {"sr-Latn": tags["sr"]} if "sr" in tags else {})
    if "eng_Latn" in vocabulary:
        tags = language_tags(vocabulary, r"([a-z]{3}_[A-Z][a-z]{3})")
        return _tagged_on_both_sides(tags, {}, licence="cc-by-nc-4.0")
    if tags := language_tags(vocabulary, r"<2([a-z]{2,3}(?:_\w+)?)>"):
        return _madlad(tags)
    if "<extra_id_0>" in vocabulary:
        return _t5(folder, options)
    return _opus_mt(folder, language_tags(vocabulary, r">>(\w+)<<"), options)


def _tagged_on_both_sides(
    tags: Mapping[str, str], also_read: Mapping[str, str], licence: str | None = None
) -> Convention:
    """M2M-100 and NLLB."""
    return Convention(
        sources={code: (tag,) for code, tag in {**tags, **also_read}.items()},
        targets={code: TargetTags(prefix=(tag,)) for code, tag in tags.items()},
        licence=licence,
    )


def _madlad(tags: Mapping[str, str]) -> Convention:
    # The tag opens the text, so SentencePiece puts a word mark before it.
    return Convention(
        sources=dict.fromkeys(tags, ()),
        targets={code: TargetTags(request=("▁", tag)) for code, tag in tags.items()},
        float16_safe=False,
    )


def _t5(folder: Path, options: ImportOptions) -> Convention:
    """T5 learnt to translate from English. FLAN-T5, known by its gated layers, also into it."""
    is_flan = "gated" in read_json(folder / "config.json").get("feed_forward_proj", "")
    sources = [
        *(_T5_LANGUAGES if is_flan else ["en"]),
        *(pair.source for pair in options.directions),
    ]
    targets = [*_T5_LANGUAGES[0 if is_flan else 1 :], *(pair.target for pair in options.directions)]
    files = tokenizer_files(folder)
    encode = load_tokenizer(folder, files, files.source, "en").encode
    return Convention(
        sources={code: tuple(encode(f"translate {language_name(code)}")) for code in sources},
        targets={
            code: TargetTags(request=tuple(encode(f"to {language_name(code)}:")))
            for code in targets
        },
        float16_safe=False,
    )


def _opus_mt(folder: Path, tags: Mapping[str, str], options: ImportOptions) -> Convention:
    """Also any model without tags, which has a single target."""
    declared = read_json(folder / "tokenizer_config.json")
    sources = known_languages([declared.get("source_lang") or ""])
    sources += (pair.source for pair in options.directions)
    targets = known_languages([declared.get("target_lang") or ""])
    targets = targets or [pair.target for pair in options.directions]
    if not sources or not (tags or targets):
        raise InvalidInput(
            f"{options.origin} does not name its languages. Give them, as in `--pairs de-fr`."
        )
    if not tags and len(set(targets)) > 1:
        raise InvalidInput(f"{options.origin} writes only one language. Give --pairs one target.")
    requests = {code: TargetTags(request=(tag,)) for code, tag in tags.items()}
    return Convention(dict.fromkeys(sources, ()), requests or {targets[0]: TargetTags()})


def language_tags(vocabulary: Iterable[str], pattern: str) -> dict[str, str]:
    """Tags by language. Of several for one, a tag with the script wins, and then the shortest."""
    matches = filter(None, map(re.compile(pattern).fullmatch, vocabulary))
    tags: dict[str, str] = {}
    for match in sorted(matches, key=lambda m: (not re.search("_[A-Z][a-z]{3}", m[1]), len(m[1]))):
        for code in known_languages([match[1]]):
            tags.setdefault(code, match[0])
    return dict(sorted(tags.items()))


def known_languages(spellings: Iterable[str]) -> list[str]:
    """Leaves out what names no single language: `multilingual`, `ROMANCE`, `zls`."""
    codes = []
    for spelling in spellings:
        try:
            code = language_code(spelling)
        except InvalidInput:
            continue
        if not language_name(code).endswith("languages"):
            codes.append(code)
    return codes

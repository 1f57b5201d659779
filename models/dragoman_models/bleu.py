"""What tuning and evaluation must agree on, to mean the same by BLEU."""

# The usual tokenizer needs spaces between words.
_TOKENIZERS = {"zh": "zh"} | dict.fromkeys(("ja", "th", "km", "lo", "my", "bo"), "char")


def bleu_tokenizer(language: str) -> str:
    """By its name in sacreBLEU."""
    return _TOKENIZERS.get(language.partition("-")[0], "13a")

"""Sentences that are real enough for the language identifier, and files to hold them."""

from itertools import product

SUBJECTS = [
    ("Der alte Mann", "Le vieil homme", "The old man"),
    ("Die junge Frau", "La jeune femme", "The young woman"),
    ("Ein kleines Mädchen", "Une petite fille", "A little girl"),
    ("Mein größerer Bruder", "Mon frère aîné", "My elder brother"),
    ("Unsere Lehrerin", "Notre institutrice", "Our teacher"),
]
VERBS = [
    ("schläft", "dort", "sleeps"),
    ("arbeitet", "travaille", "works"),
    ("wartet", "attend", "waits"),
    ("frühstückt", "déjeune", "has breakfast"),
]
PLACES = [
    ("auf der Straße", "dans la rue", "in the street"),
    ("vor dem Gebäude", "devant le bâtiment", "in front of the building"),
    ("neben der Kirche", "à côté de l'église", "next to the church"),
    ("in der Küche", "dans la cuisine", "in the kitchen"),
    ("unter den Bäumen", "sous les arbres", "under the trees"),
]
TRIPLES = [
    tuple(" ".join(words) + "." for words in zip(*parts, strict=True))
    for parts in product(SUBJECTS, VERBS, PLACES)
]
PAIRS = [triple[:2] for triple in TRIPLES]


def write_aligned(stem, rows, languages=("de", "fr")):
    stem.parent.mkdir(parents=True, exist_ok=True)
    for language, lines in zip(languages, zip(*rows, strict=True), strict=False):
        stem.with_name(f"{stem.name}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
    return str(stem)


def stored_rows(corpus, split="train"):
    rows = []
    for shard in corpus.shards(split):
        rows += zip(*(corpus.lines(shard, code) for code in shard.languages), strict=True)
    return rows

"""Where tags land, and how often glossary terms appear."""

import re
from html import escape
from itertools import islice

from dragoman import Settings, Translator
from loadtest import harness

# Model-labelled: English words, and the German that a tag around each should end up around.
# None is spelt like its translation, so looking alike cannot place it.
_ENTRIES = """
government=Regierung people=Menschen|Leute children=Kindern? women=Frauen woman=Frau
city=Stadt country=Land(?:es)? week=Woche night=Nacht|Abend years=Jahren? money=Geld
world=Welt life=Lebens? death=Tod(?:es)? war=Kriege?s? water=Wassers? school=Schule
court=Gerichts? decision=Entscheidung question=Frage election=Wahl(?:en)? game=Spiels?
company=Unternehmens?|Firma hospital=Krankenhaus(?:es)? law=Gesetz(?:es)? victory=Sieg
road=Straße street=Straße door=Tür car=Autos? dog=Hund voters=Wählern? island=Insel
father=Vaters? mother=Mutter daughter=Tochter future=Zukunft history=Geschichte
investigation=Untersuchung statement=Erklärung earthquake=Erdbebens? border=Grenze
saturday=Samstag sunday=Sonntag friday=Freitag yesterday=gestern today=heute never=nie
always=immer again=wieder very=sehr important=wichtig\\w* young=jung\\w* small=klein\\w*
difficult=schwierig\\w* strong=stark\\w* black=schwarz\\w* red=rot\\w* white=weiß\\w*
new=neu\\w* first=erst\\w+ second=zweit\\w+ three=drei four=vier killed=getötet
found=gefunden|fand(?:en)? won=gewonnen|gewann(?:en)? lost=verloren|verlor seen=gesehen
"""
LEXICON = {
    word: re.compile(rf"\b(?:{german})\b", re.IGNORECASE)
    for word, german in (entry.split("=") for entry in _ENTRIES.split())
}
# Model-labelled: terms that the model would not choose by itself.
GLOSSARY = {
    "government": "Staatsführung",
    "company": "Betrieb",
    "car": "Kraftwagen",
    "hospital": "Spital",
    "police": "Ordnungsmacht",
    "game": "Partie",
    "children": "Sprösslinge",
    "election": "Urnengang",
    "money": "Zaster",
    "team": "Équipe",
    "Saturday": "Sonnabend",
    "prime minister": "Regierungschefin",
    "social media": "Netzgemeinde",
}


def tagged_sentences(sources):
    for line in sources:
        for word in re.finditer(r"(?<![\w'-])\w+(?![\w'-])", line):
            if word[0].lower() in LEXICON and line.lower().count(word[0].lower()) == 1:
                before, after = escape(line[: word.start()]), escape(line[word.end() :])
                yield f"{before}<b>{word[0]}</b>{after}", LEXICON[word[0].lower()]
                break


def placement(translator, sources, count, show):
    """A sentence counts if its translation has the expected word exactly once."""
    cases = list(islice(tagged_sentences(sources), count))
    translations = translator.translate(
        [html for html, _ in cases], "de", source="en", format="html"
    )
    judged = exact = covering = 0
    for (html, german), translation in zip(cases, translations, strict=True):
        if len(german.findall(re.sub("</?b>", "", translation.text))) == 1:
            inside = re.search("<b>(.*)</b>", translation.text)[1]
            judged += 1
            exact += bool(german.fullmatch(inside))
            covering += bool(german.search(inside))
            if show and not german.fullmatch(inside):
                print(html, translation.text, "", sep="\n")
    harness.print_table(
        ["Tagged sentences", "Around the right word", "Around it alone"],
        [[judged, f"{covering / judged:.1%}", f"{exact / judged:.1%}"]],
    )


def terms(translator, sources, count):
    def expected(line):
        return [out for term, out in GLOSSARY.items() if re.search(rf"\b{term}\b", line)]

    lines = list(islice(filter(expected, sources), count))
    translations = translator.translate(lines, "de", source="en", glossary=GLOSSARY)
    found = [
        (term in translation.text, all(fault.check != "span" for fault in translation.warnings))
        for line, translation in zip(lines, translations, strict=True)
        for term in expected(line)
    ]
    present, unaided = (sum(column) / len(found) for column in zip(*found, strict=True))
    harness.print_table(
        ["Glossary terms", "Present", "Placed by the model"],
        [[len(found), f"{present:.1%}", f"{unaided:.1%}"]],
    )


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--only", choices=["tags", "terms"])
    parser.add_argument("--sentences", type=int, default=200, help="For tags and terms.")
    parser.add_argument("--show-misses", action="store_true")
    options = parser.parse_args()
    sources = harness.news(options.shared, "en")
    with (
        harness.t5_small() as routes,
        Translator(Settings(home=routes.models.home, cache_characters=0)) as translator,
    ):
        if options.only in (None, "tags"):
            placement(translator, sources, options.sentences, options.show_misses)
        if options.only in (None, "terms"):
            terms(translator, sources, options.sentences)


if __name__ == "__main__":
    main()

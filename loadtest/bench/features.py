"""Every interface and feature, on one sentence and on many. Each way maps lines to lines."""

import json
import re
from html import escape
from itertools import islice, product

import httpx

from dragoman_models.languages import Direction
from loadtest import harness
from loadtest.bench.common import DE_EN, EN_DE, EN_FR, NEWS, through_python
from loadtest.bench.dialects import DEEPL, DIALECTS, NATIVE
from loadtest.bench.files import FORMATS, from_markdown, markdown, untagged
from loadtest.faithfulness import GLOSSARY

SIZES_HEADER = ["One sentence, ms", "All, words/s", "BLEU", "chrF"]
LARGE_GLOSSARY_TERMS = 5000


def subject(bench):
    """Routes, a sentence of middling length, a sample, and a title.

    A student can take a whole test set, and shows far better what the Python around it costs.
    """
    if name := bench.options.student:
        routes = bench.routes_of(name)
        (direction,) = routes.live()
        large = bench.sample(bench.options.student_test, direction).spread(bench.size(1000, 8))
    else:
        name, routes = "t5-small", bench.routes(EN_DE)
        large = bench.sample(NEWS, EN_DE).spread(bench.size(32, 1))
    return routes, _middling(large), large, f"{name}, {harness.words(large.sources):,} words"


def _middling(sample):
    return [sorted(sample.sources, key=len)[len(sample.sources) // 2]]


def _emphasised(text, opening, closing):
    return re.sub(r"(?<= )[a-z]{4,}(?= )", rf"{opening}\g<0>{closing}", text, count=1)


def in_paragraphs(translate):
    def grouped(lines):
        texts = ["\n".join(lines[start : start + 4]) for start in range(0, len(lines), 4)]
        return "\n".join(translate(texts)).split("\n")

    return grouped


def with_tags(translate):
    def tagged(lines):
        markup = [_emphasised(escape(line, quote=False), "<b>", "</b>") for line in lines]
        return list(map(untagged, translate([f"<p>{one}</p>" for one in markup])))

    return tagged


def with_markdown(translate):
    def marked(lines):
        text = "\n\n".join(_emphasised(markdown([line]), "**", "**") for line in lines)
        return from_markdown(translate([text])[0])

    return marked


def stored_glossary(server, direction):
    """Its few real terms are among thousands that occur nowhere."""
    spellings = islice(product("bdfgklmnprstvz", repeat=4), LARGE_GLOSSARY_TERMS - len(GLOSSARY))
    entries = {"q" + "".join(letters): "Ersatz" for letters in spellings} | GLOSSARY
    body = {"name": "Bench", "dictionaries": [direction._asdict() | {"entries": entries}]}
    reply = httpx.post(f"{server.url}/v1/glossaries", json=body, trust_env=False, timeout=60)
    return reply.raise_for_status().json()["id"]


def over_http(server, direction):
    def native(**options):
        return NATIVE.caller(server, direction, **options)

    return {
        **{dialect.name: dialect.caller(server, direction) for dialect in DIALECTS},
        "Quality `fast`": native(quality="fast"),
        "Quality `best`": native(quality="best"),
        "Three alternatives": native(alternatives=3),
        "Detection, four lines a text": in_paragraphs(native(source="auto")),
        f"{len(GLOSSARY)} terms in the request": native(glossary=GLOSSARY),
        f"{LARGE_GLOSSARY_TERMS:,} stored terms": native(
            glossary_id=stored_glossary(server, direction)
        ),
        "HTML, a tag in each line": with_tags(native(format="html")),
        "XML, through DeepL's": with_tags(DEEPL.caller(server, direction, tag_handling="xml")),
        "Markdown, emphasis in each line": with_markdown(native(format="markdown")),
    }


def command_line(bench, routes, direction):
    """From the start of the process to its end."""

    def run(*arguments):
        command = [*harness.DRAGOMAN, "translate", "--to", direction.target, *arguments]
        harness.run(command, DRAGOMAN_HOME=routes.models.home, DRAGOMAN_DEVICE=bench.device)

    def texts(lines):
        output = bench.new_folder() / "output.json"
        run("--from", direction.source, "--json", "--output", output, "--", *lines)
        return NATIVE.read(json.loads(output.read_bytes()))

    def file(lines):
        (path := bench.new_folder() / "input.txt").write_bytes(FORMATS["txt"].data(lines))
        run("--file", path, "--output", output := path.with_stem("output"))
        return FORMATS["txt"].read(output.read_bytes())

    return {"Command line, texts": texts, "Command line, a file, detected": file}


def rows(bench, ways, small, large):
    for name, translate in ways.items():
        # The first call may load something, and so the quicker of two counts.
        seconds = min(harness.timed(translate, small)[1] for _ in range(bench.size(2, 1)))
        yield [name, round(1000 * seconds), *large.timed(name, translate).cells]


def features(bench):
    routes, small, large, title = subject(bench)
    direction = large.direction
    with bench.server(routes) as server:
        table = list(rows(bench, over_http(server, direction), small, large))
    with bench.translator(routes) as translator:
        table += rows(bench, {"Python": through_python(translator, direction)}, small, large)
    table += rows(bench, command_line(bench, routes, direction), small, large)
    harness.print_table([title, *SIZES_HEADER], table)

    direction = Direction("de", "fr")
    large = bench.sample(NEWS, direction).spread(bench.size(12, 1))
    with bench.server(bench.routes(DE_EN, EN_FR)) as server:
        ways = {"Pivot through English": NATIVE.caller(server, direction)}
        table = list(rows(bench, ways, _middling(large), large))
    title = f"flan-t5-base and t5-small, {harness.words(large.sources)} words"
    harness.print_table([title, *SIZES_HEADER], table)

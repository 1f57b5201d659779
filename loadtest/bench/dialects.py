"""Each HTTP dialect's request for some texts, and where its reply has their translations."""

from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from loadtest import harness


class Dialect(NamedTuple):
    name: str
    path: str
    fields: tuple[str, str, str]
    """For the texts, the source and the target."""
    read: Callable[[dict], list[str]]

    def body(self, texts, direction, **more):
        return dict(zip(self.fields, (texts, *direction), strict=True)) | more

    def caller(self, server, direction, **more):
        """A function from lines to lines, which makes one request."""

        def translate(lines):
            bodies = [self.body(lines, direction, **more)]
            return self.read(harness.post_all(server.url + self.path, bodies, 1).replies[0])

        return translate


def _texts(reply):
    return [one["text"] for one in reply["translations"]]


def _translated(reply):
    found = reply["translatedText"]
    return [found] if isinstance(found, str) else found


NATIVE = Dialect("Dragoman's API", "/v1/translate", ("text", "source", "target"), _texts)
LIBRETRANSLATE = Dialect("LibreTranslate's", "/translate", ("q", "source", "target"), _translated)
DEEPL = Dialect("DeepL's", "/v2/translate", ("text", "source_lang", "target_lang"), _texts)
DIALECTS = NATIVE, LIBRETRANSLATE, DEEPL


def as_one_text(translate):
    return lambda lines: translate(["\n".join(lines)])[0].split("\n")


def line_by_line(name, server, sample, clients, dialect=LIBRETRANSLATE, **more):
    """A request for each line. Returns the result, and the median latency in seconds."""
    url = server.url + dialect.path
    bodies = [dialect.body(line, sample.direction, **more) for line in sample.sources]
    harness.post_all(url, bodies[:2], 2)
    load = harness.post_all(url, bodies, clients)
    outputs = [dialect.read(reply)[0] for reply in load.replies]
    return sample.result(name, outputs, load.seconds), median(load.latencies)

"""What the sections share: texts, routes and results."""

import tempfile
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dragoman import Settings, Translator
from dragoman_models.catalog import Catalog
from dragoman_models.languages import Direction
from dragoman_models.routes import Route
from loadtest import harness

EN_DE, EN_FR, DE_EN = Direction("en", "de"), Direction("en", "fr"), Direction("de", "en")
NEWS = "news/ntrex-dev"
BLEU_MARGIN = 0.3
"""Systems that differ by less count as equally good."""

_FORWARD = {EN_DE: "google-t5/t5-small", EN_FR: "google-t5/t5-small", DE_EN: "google/flan-t5-base"}


class Result(NamedTuple):
    name: str
    outputs: list[str]
    speed: float
    """Source words a second."""
    bleu: float
    chrf: float

    @property
    def cells(self):
        return [f"{self.speed:,.0f}", f"{self.bleu:.2f}", f"{self.chrf:.2f}"]

    def agreement(self, other):
        same = sum(a == b for a, b in zip(self.outputs, other.outputs, strict=True))
        return same / len(self.outputs)


def print_results(title, results):
    header = [title, "Words/s", "BLEU", "chrF"]
    harness.print_table(header, [[result.name, *result.cells] for result in results])


@dataclass(frozen=True)
class Sample:
    direction: Direction
    sources: list[str]
    references: list[str]
    """For the first of the sources, or all."""

    def spread(self, count):
        """That many lines, from all through the text."""
        total = len(self.references)
        count = min(count, total)
        chosen = [(2 * index + 1) * total // (2 * count) for index in range(count)]
        sides = ([side[index] for index in chosen] for side in (self.sources, self.references))
        return Sample(self.direction, *sides)

    def result(self, name, outputs, seconds):
        if len(outputs) != len(self.sources):
            raise RuntimeError(f"{name} made {len(outputs)} lines of {len(self.sources)}.")
        scores = harness.quality(outputs[: len(self.references)], self.references)
        return Result(name, outputs, harness.words(self.sources) / seconds, *scores)

    def timed(self, name, translate):
        """`translate` takes lines and gives lines."""
        return self.result(name, *harness.timed(translate, self.sources))


@dataclass(eq=False)
class Bench:
    """One run. What one section hands to another is a cached function of this."""

    options: Namespace
    folder: Path
    stack: ExitStack
    verdicts: list = field(default_factory=list)

    @property
    def device(self):
        return self.options.device

    @property
    def data(self):
        return self.options.shared.resolve() / "data"

    def size(self, full, quick):
        return quick if self.options.quick else full

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def sample(self, name, direction):
        sides = (harness.read_lines(self.data / f"{name}.{code}.gz") for code in direction)
        return Sample(direction, *sides)

    def routes(self, *directions):
        """A scratch home with the routes that a pull of the catalog's T5 models would set."""
        catalog = Catalog.load()
        systems = {
            direction: system
            for direction in directions
            for _, system in catalog.candidates(direction)
            if system and system.forward == (_FORWARD[direction],)
        }
        roles = "reverse", "language_model"
        origins = {getattr(system, role) for system in systems.values() for role in roles}
        origins = {*filter(None, origins), *map(_FORWARD.get, directions)}
        routes = self.stack.enter_context(harness.scratch_routes(*sorted(origins)))
        names = {manifest.origin: manifest.name for manifest in routes.models.manifests()}
        for direction, system in systems.items():
            models = {role: names.get(getattr(system, role)) for role in roles}
            models["forward"] = (names[_FORWARD[direction]],)
            tuning = {"weights": system.weights, "decoding": system.decoding}
            routes.set(Route(**direction._asdict(), **models, **tuning))
        return routes

    def routes_of(self, model, direction=None):
        """A scratch home whose one route is that of a stored model."""
        routes = self.stack.enter_context(harness.scratch_routes())
        direction = direction or routes.models.get(model).directions[0]
        routes.set(Route(**direction._asdict(), forward=(model,)))
        return routes

    def server(self, routes, **settings):
        """With the cache off, and patient enough to refuse nothing."""
        settings = {
            "device": self.device,
            "queue_seconds": 3600,
            "max_characters": 10**7,
        } | settings
        return harness.dragoman_server(routes.models.home, **settings)

    def translator(self, routes, device=None):
        home, device = routes.models.home, device or self.device
        return Translator(Settings(home=home, device=device, cache_characters=0))

    def judge(self, work, against, ratio, target, bleus=()):
        """`bleus` are ours and the peer's."""
        is_worse = bleus and bleus[0] < bleus[1] - BLEU_MARGIN
        verdict = "no" if ratio < target else "at a lower BLEU" if is_worse else "yes"
        scores = " against ".join(f"{bleu:.2f}" for bleu in bleus)
        self.verdicts.append([work, against, f"{ratio:,.2f}x", f"{target:g}x", verdict, scores])

    def compare(self, work, ours, peer, target):
        self.judge(work, peer.name, ours.speed / peer.speed, target, (ours.bleu, peer.bleu))


def through_python(translator, direction, **options):
    """A function from lines to lines."""
    options = direction._asdict() | options
    return lambda lines: [one.text for one in translator.translate(lines, **options)]

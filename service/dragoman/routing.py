"""Finds the routes that serve a request, and the language that it is in."""

import asyncio
import re
from collections.abc import Collection, Mapping

from dragoman_models.detection import is_detector_loaded, language_probabilities, load_detector
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction, language_code, language_name
from dragoman_models.routes import Route

_TARGET_TAG = re.compile(r"<2([A-Za-z]{2,3}(?:[-_][A-Za-z]{2,4})?)> ?")
_PIVOT = "en"
# Few people ask for a translation into the language that their text is in already.
_SAME_LANGUAGE_PRIOR = 0.2
# Short texts and close relatives spread their probability widely, so refusing takes a clear case.
_FOREIGN_ODDS = 100
_FOREIGN_PROBABILITY = 0.5


def split_target_tag(text: str) -> tuple[str | None, str]:
    """The language of a leading `<2de>`, if there is one, and the text after it."""
    tag = _TARGET_TAG.match(text)
    return (language_code(tag[1]), text[tag.end() :]) if tag else (None, text)


class RouteTable:
    """The routes that were live at one moment. A request uses one table from start to end."""

    def __init__(self, live: Mapping[Direction, Route], only: Collection[Direction] = ()) -> None:
        paths = {
            direction: tuple(live[step] for step in route.steps)
            for direction, route in live.items()
            if all(step in live and not live[step].via for step in route.steps)
        }
        direct = [route for route in live.values() if not route.via]
        for first in (route for route in direct if route.target == _PIVOT):
            for second in (route for route in direct if route.source == _PIVOT):
                if first.source != second.target:
                    paths.setdefault(Direction(first.source, second.target), (first, second))
        self.paths: dict[Direction, tuple[Route, ...]] = {
            direction: legs for direction, legs in paths.items() if not only or direction in only
        }
        used = {*self.paths, *(leg.direction for legs in self.paths.values() for leg in legs)}
        self.routes = {direction: route for direction, route in live.items() if direction in used}
        self.languages = frozenset(code for direction in self.paths for code in direction)
        self._sources: dict[str, list[str]] = {}
        for source, target in sorted(self.paths):
            self._sources.setdefault(target, []).append(source)

    def legs(self, direction: Direction) -> tuple[Route, ...]:
        """The direct routes that the text passes through: none, one or two."""
        if direction.source == direction.target:
            return ()
        if direction not in self.paths:
            raise InvalidInput(
                f"No route translates {direction}. Into {direction.target}, this server translates "
                f"{', '.join(self.sources(direction.target))}. "
                f"To add it, run `dragoman models pull {direction}`."
            )
        return self.paths[direction]

    def name(self, direction: Direction) -> str | None:
        return "+".join(leg.name for leg in self.legs(direction)) or None

    def sources(self, target: str) -> list[str]:
        if target not in self._sources:
            example = Direction("de" if target == _PIVOT else _PIVOT, target)
            raise InvalidInput(
                f"No route translates into {target}. The targets are: "
                f"{', '.join(sorted(self._sources)) or 'none'}. "
                f"To add it, run `dragoman models pull {example}`."
            )
        return self._sources[target]

    def detect(self, text: str, target: str) -> tuple[str, float]:
        """The likeliest of the languages that can be translated into `target`, and how likely."""
        priors = dict.fromkeys(self.sources(target), 1.0) | {target: _SAME_LANGUAGE_PRIOR}
        probabilities = language_probabilities(text)
        evidence = {code: probabilities.get(code.partition("-")[0], 0.0) for code in priors}
        likeliest, probability = next(iter(probabilities.items()))
        if probability > max(_FOREIGN_PROBABILITY, _FOREIGN_ODDS * max(evidence.values())):
            raise InvalidInput(
                f"The text seems to be {language_name(likeliest)}, which no route translates into "
                f"{target}. Name the source language, or run "
                f"`dragoman models pull {likeliest}-{target}`."
            )
        posterior = {code: priors[code] * (evidence[code] + 1e-12) for code in priors}
        source = max(posterior, key=posterior.__getitem__)
        return source, posterior[source] / sum(posterior.values())


async def detector_ready() -> None:
    """Detection holds the GIL, so only loading gains from a thread. Others get a turn anyway."""
    await (asyncio.sleep(0) if is_detector_loaded() else asyncio.to_thread(load_detector))

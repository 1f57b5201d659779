"""Lets a candidate replace the live route only if a test set shows it to be no worse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dragoman_models.errors import Conflict, InvalidInput
from dragoman_models.importers.reports import Notice, Report, counting
from dragoman_models.languages import Direction
from dragoman_models.routes import (
    Comparison,
    Difference,
    Event,
    Quality,
    Route,
    RouteHistory,
    RouteStore,
)

TranslateLines = Callable[[Route, Sequence[str], Quality, Callable[[int], None]], list[str]]

# With fewer, hardly any loss is significant, and passing would mean nothing.
MIN_LINES = 50
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Promotion:
    direction: Direction
    candidate: Route | None = None
    """None for the route that is on trial, which has been compared already."""
    test_set: Sequence[tuple[str, ...]] = ()
    """Sources with their references."""
    quality: Quality = "balanced"
    share: float = 1.0
    """Of the requests. Below 1, the candidate goes on trial beside the live route."""
    force: bool = False

    def check(self, routes: RouteStore) -> None:
        """Raises what can be known without translating."""
        routes.get(self.direction)
        if not 0 < self.share <= 1:
            raise InvalidInput("The share must be above 0 and at most 1, such as 0.1.")
        if self.candidate is None:
            if self.test_set:
                raise InvalidInput("Name the candidate that the test set is for.")
            _on_trial(routes.history(self.direction))
        elif len(self.rows) < MIN_LINES:
            raise InvalidInput(
                f"The test set has {len(self.rows)} lines with a source and a reference. Give at "
                f"least {MIN_LINES}, and better 1,000, or skip the test with `dragoman routes set`."
            )
        else:
            routes.checked(self.candidate)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return [row for row in self.test_set if all(map(str.strip, row))]


def promote(
    routes: RouteStore, promotion: Promotion, translate: TranslateLines, report: Report
) -> Route:
    promotion.check(routes)
    candidate = promotion.candidate and routes.checked(promotion.candidate)
    comparison = candidate and _compare(
        routes.get(promotion.direction), candidate, promotion, translate, report
    )
    for score in comparison.scores if comparison else ():
        report(Notice(describe_difference(score)))
    if comparison and not promotion.force:
        _refuse_loss(comparison)
    share = promotion.share if promotion.share < 1 else None

    def change(history: RouteHistory) -> RouteHistory:
        if comparison and history.live != comparison.baseline:
            raise Conflict(f"{promotion.direction} was changed during the test. Promote again.")
        if candidate:
            history = history.with_version(routes.checked(candidate))
        version = len(history.versions) if candidate else _on_trial(history).version
        return history.after(
            Event(
                action="trial" if share else "promote",
                version=version,
                share=share,
                comparison=comparison,
            )
        )

    history = routes.change(promotion.direction, change)
    return history.candidate or history.version(history.live or 0)


def describe_difference(score: Difference) -> str:
    return (
        f"{score.metric}: live {score.live:.2f}, candidate {score.candidate:.2f} "
        f"(p = {score.p_value:.3f})"
    )


def _on_trial(history: RouteHistory) -> Route:
    if history.candidate is None:
        raise Conflict("No route is on trial. Name a candidate and a test set.")
    return history.candidate


def _compare(
    live: Route, candidate: Route, promotion: Promotion, translate: TranslateLines, report: Report
) -> Comparison:
    from dragoman_models.metrics import bleu_metric, chrf_metric  # sacreBLEU is slow to import.
    from dragoman_models.significance import Estimate

    sources, references = zip(*promotion.rows, strict=True)
    advance = counting(report, "Translating the test set with both routes", 2 * len(sources))
    # The candidate goes first, since it is the one that may not load.
    outputs = [translate(one, sources, promotion.quality, advance) for one in (candidate, live)]
    scores = []
    for metric in bleu_metric(live.target), chrf_metric():
        new, old = (Estimate.of(metric, metric.statistics(lines, references)) for lines in outputs)
        scores.append(
            Difference(
                metric=metric.name, live=old.value, candidate=new.value, p_value=new.p_value(old)
            )
        )
    return Comparison(
        baseline=live.version, lines=len(sources), quality=promotion.quality, scores=tuple(scores)
    )


def _refuse_loss(comparison: Comparison) -> None:
    for score in comparison.scores:
        if score.candidate < score.live and score.p_value < _SIGNIFICANCE:
            raise Conflict(
                f"The candidate is significantly worse. {describe_difference(score)}. "
                "The live route stays; `--force` overrules this."
            )

"""What Prometheus sees. Labels come from the store and the code, never from a request's text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dragoman.live_routes import LiveRoutes
from dragoman.pool import ModelPool
from dragoman.text.checks import FAULTS

_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self.requests = self._counter("requests", "HTTP requests", "path", "status")
        self.request_seconds = self._histogram("request_seconds", "Time to answer", "path")

        self.words = self._counter("words", "Source words translated", "direction", "quality")
        self.stage_seconds = self._histogram("stage_seconds", "Time of a request's stage", "stage")
        self.cache_lookups = self._counter("cache_lookups", "Sentences looked up", "result")
        self.cache_fill = self._gauge("cache_fill", "Share of the cache that is in use")
        self.rerankings = self._counter(
            "rerankings", "Sentences at best, by the fate of the likeliest", "direction", "choice"
        )
        self.retries = self._counter("retries", "Sentences decoded a second time")
        self.failed_checks = self._counter(
            "failed_checks", "Faults that a second decoding did not mend", "check"
        )

        self.refusals = self._counter("refusals", "Requests that found the queue full", "traffic")
        self.backlog_seconds = self._gauge(
            "backlog_seconds", "Expected time to finish the admitted requests", "traffic"
        )
        self.queue_depth = self._gauge("queue_depth", "Sentences waiting for a batch", "traffic")
        self.queue_seconds = self._histogram(
            "queue_seconds", "Wait of a batch's oldest sentence", "traffic"
        )
        self.batch_seconds = self._histogram("batch_seconds", "Time of a batch", "model", "work")
        self.batch_fill = self._histogram(
            "batch_fill", "Share of the budget that a batch used", buckets=(0.05, 0.1, 0.25, 0.5, 1)
        )

        self.job_files = self._counter("job_files", "Files of jobs that ended here", "status")
        self.job_resumptions = self._counter("job_resumptions", "Files taken up after a crash")
        self.job_backlog = self._gauge("job_backlog", "Unfinished files, of all replicas together")

        # Prometheus cannot see the first increase of a series that did not start at zero.
        for status in "done", "failed":
            self.job_files.labels(status)
        for check in FAULTS:
            self.failed_checks.labels(check)

    def watch(self, pool: ModelPool, live: LiveRoutes) -> None:
        self.registry.register(_Serving(pool, live))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "dragoman", registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, "dragoman", registry=self.registry)

    def _histogram(
        self, name: str, meaning: str, *labels: str, buckets: tuple[float, ...] = _SECONDS
    ) -> Histogram:
        return Histogram(name, meaning, labels, "dragoman", registry=self.registry, buckets=buckets)


@dataclass(frozen=True)
class _Serving(Collector):
    """Read at each scrape, so that a model or a route that has gone leaves no series behind."""

    pool: ModelPool
    live: LiveRoutes

    def collect(self) -> Iterator[Metric]:
        pool, live = self.pool, self.live
        yield GaugeMetricFamily("dragoman_model_budget_bytes", "Room for all models", pool.budget)
        yield _family("model_bytes", "Weight of each loaded model", "model", pool.loaded())
        yield _family("model_events_total", "Loads, unloads and failures", "event", pool.counts)
        versions = {direction: route.version for direction, route in live.table.routes.items()}
        yield _family("route_version", "The version being served", "direction", versions)
        shares = {direction: share for direction, (_, share) in live.trials.items()}
        yield _family("route_trial_share", "Traffic that a candidate gets", "direction", shares)
        failures = dict.fromkeys(versions, 0) | dict.fromkeys(live.failures, 1)
        yield _family("route_failing", "1 if a stored version cannot serve", "direction", failures)


def _family(name: str, meaning: str, label: str, values: Mapping[Any, float]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"dragoman_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family

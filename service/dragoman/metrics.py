"""What Prometheus sees. Labels come from the store and the code, never from a request's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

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

        self.model_bytes = self._gauge("model_bytes", "Memory of each loaded model", "model")
        self.model_budget_bytes = self._gauge("model_budget_bytes", "Memory for all models")
        self.model_loads = self._counter("model_loads", "Attempts to load a model", "result")
        self.model_evictions = self._counter("model_evictions", "Models unloaded to make room")
        self.route_version = self._gauge("route_version", "The version being served", "direction")
        self.route_swaps = self._counter("route_swaps", "Attempts to change the routes", "result")

        self.job_files = self._counter("job_files", "Files of jobs that ended here", "status")
        self.job_resumptions = self._counter("job_resumptions", "Files taken up after a crash")
        self.job_backlog = self._gauge("job_backlog", "Unfinished files, of all replicas together")

        # Prometheus cannot see the first increase of a series that did not start at zero.
        for counter, values in (
            (self.model_loads, ("loaded", "failed")),
            (self.route_swaps, ("swapped", "failed")),
            (self.job_files, ("done", "failed")),
            (self.failed_checks, tuple(FAULTS)),
        ):
            for value in values:
                counter.labels(value)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "dragoman", registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, "dragoman", registry=self.registry)

    def _histogram(
        self, name: str, meaning: str, *labels: str, buckets: tuple[float, ...] = _SECONDS
    ) -> Histogram:
        return Histogram(name, meaning, labels, "dragoman", registry=self.registry, buckets=buckets)

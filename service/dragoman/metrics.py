"""What Prometheus sees. Labels come from the store and the code, never from a request's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self.requests = self._counter("requests", "HTTP requests", "path", "status")
        self.request_seconds = self._histogram("request_seconds", "Time to answer", "path")
        self.words = self._counter("words", "Source words translated", "direction", "quality")
        self.cache_lookups = self._counter("cache_lookups", "Sentences looked up", "result")
        self.retries = self._counter("retries", "Sentences decoded a second time")
        self.failed_checks = self._counter(
            "failed_checks", "Faults that a second decoding did not mend", "check"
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

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "dragoman", registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, "dragoman", registry=self.registry)

    def _histogram(
        self, name: str, meaning: str, *labels: str, buckets: tuple[float, ...] = _SECONDS
    ) -> Histogram:
        return Histogram(name, meaning, labels, "dragoman", registry=self.registry, buckets=buckets)

"""Documents as jobs, from the upload to the download."""

import random
import statistics
import time
from contextlib import contextmanager
from itertools import cycle, islice

import httpx

from loadtest import harness
from loadtest.bench import bare
from loadtest.bench.common import EN_DE, NEWS, Sample, print_results
from loadtest.bench.dialects import NATIVE
from loadtest.bench.features import SIZES_HEADER, subject
from loadtest.bench.files import FORMATS

NO_STUDENT = """No student was named. Make one with `dragoman adapt en-de PAIRS --student`,
and give its name as `--student NAME`.
"""


class Jobs:
    def __init__(self, server, client, direction):
        self.server, self.client, self.direction = server, client, direction

    def submit(self, extension, data, **options):
        file, form = {"file": (f"bench.{extension}", data)}, self.direction._asdict() | options
        reply = self.client.post("/v1/documents", files=file, data=form)
        return reply.raise_for_status().headers["location"]

    def translated(self, extension, lines, **options):
        """The lines, and the seconds that they took. Making and reading the file do not count."""
        data, started = FORMATS[extension].data(lines), time.perf_counter()
        url = self.submit(extension, data, **options)
        while not self.client.get(url, params={"wait": 600}).json()["finished_at"]:
            pass
        output = self.client.get(f"{url}/download").raise_for_status().content
        seconds = time.perf_counter() - started
        return FORMATS[extension].read(output), seconds


@contextmanager
def jobs_of(bench, routes, direction):
    """The database is open, and a first job has run."""
    with (
        bench.server(routes) as server,
        httpx.Client(base_url=server.url, timeout=None, trust_env=False) as client,
    ):
        jobs = Jobs(server, client, direction)
        jobs.translated("docx", ["Hotel 1"])
        yield jobs


def lengthened(sample, words):
    """Past their end the lines come again with a word replaced, so that no twin answers them."""
    count = round(words * len(sample.sources) / harness.words(sample.sources))
    draw, lines = random.Random(0), sample.sources[:count]
    others = [word for word in " ".join(lines).split() if word.isalpha() and word.islower()]
    for line in islice(cycle(sample.sources), count - len(lines)):
        own = line.split()
        if places := [at for at, word in enumerate(own) if word.isalpha() and word.islower()]:
            own[draw.choice(places)] = draw.choice(others)
        lines.append(" ".join(own))
    return Sample(sample.direction, lines, sample.references[:count])


def formats(bench):
    routes, small, large, title = subject(bench)
    rows = []
    with jobs_of(bench, routes, large.direction) as jobs:
        for extension in FORMATS:
            seconds = min(jobs.translated(extension, small)[1] for _ in range(bench.size(2, 1)))
            result = large.result(extension, *jobs.translated(extension, large.sources))
            rows.append([extension, round(1000 * seconds), *result.cells])
    harness.print_table([title, *SIZES_HEADER], rows)


def student_text(bench, direction):
    """The test set, and a long document that starts with it."""
    test = bench.sample(bench.options.student_test, direction)
    more = harness.read_lines(path) if (path := bench.options.student_text) else []
    text = Sample(direction, test.sources + more, test.references)
    words = bench.size(150_000 if bench.device == "cpu" else 2_000_000, 4000)
    return test.spread(bench.size(10_000, 4)), lengthened(text, words)


def student(bench):
    """Everything is greedy. Scores are those of the test set within the document."""
    name, teacher = bench.options.student, bench.options.teacher
    if not name:
        print(NO_STUDENT)
        return
    routes = bench.routes_of(name)
    (direction,) = routes.live()
    test, long = student_text(bench, direction)
    engine = bare.tuned(bench, routes.models, name, long, 1, bench.size(1024, 64))
    started = time.process_time()
    peer = engine.result(long, 1)
    cpu_seconds = {peer.name: time.process_time() - started}

    results = []
    with jobs_of(bench, routes, direction) as jobs:
        for extension in "docx", "txt":
            started = jobs.server.cpu_seconds()
            done = jobs.translated(extension, long.sources, quality="fast")
            results.append(long.result(f"A {extension} job", *done))
            cpu_seconds[results[-1].name] = jobs.server.cpu_seconds() - started
            bench.compare(f"A student's {extension} job", results[-1], peer, 0.8)
    words = harness.words(long.sources)
    harness.print_table(
        [f"{name}, {words:,} words", "Words/s", "BLEU", "chrF", "Words/CPU s"],
        [
            [one.name, *one.cells, f"{words / cpu_seconds[one.name]:,.0f}"]
            for one in (*results, peer)
        ],
    )

    if not routes.models.get(teacher).translates(direction):
        print(f"{teacher} does not translate {direction}. Name another with `--teacher`.\n")
        return
    with jobs_of(bench, bench.routes_of(teacher, direction), direction) as jobs:
        done = jobs.translated("docx", test.sources, quality="fast")
    taught = test.result(f"{teacher}, greedy", *done)
    print_results("The teacher's docx job", [taught])
    bench.compare("A student's docx job", results[0], taught, 30)


def long_job(bench):
    """The same short requests are sent to the idle server, and again beside a second long job."""
    news = bench.sample(NEWS, EN_DE)
    long, short = lengthened(news, bench.size(100_000, 100)), news.sources[: bench.size(60, 2)]
    with jobs_of(bench, bench.routes(EN_DE), EN_DE) as jobs:
        result = long.result(harness.words(long.sources), *jobs.translated("docx", long.sources))
        ask = NATIVE.caller(jobs.server, EN_DE)

        def p95():
            times = []
            for line in short:
                times.append(harness.timed(ask, [line])[1])
                time.sleep(0.1)
            return round(1000 * statistics.quantiles(times, n=20, method="inclusive")[-1])

        idle = p95()
        jobs.submit("docx", FORMATS["docx"].data(long.sources))
        beside = p95()
    harness.print_table(
        ["Words", "Words/s", "BLEU", "chrF", "Peak MB", "p95 idle, ms", "p95 beside the job"],
        [[result.name, *result.cells, round(jobs.server.peak_bytes / 1e6), idle, beside]],
    )

"""A long docx as a job, against the same sentences as one text, and what it does to short requests.

python -m loadtest.documents_speed
"""

import io
import statistics
import time
from itertools import cycle

import docx
import httpx
import psutil

from loadtest import harness

_SENTENCES_PER_PARAGRAPH = 4
_IDLE_REQUESTS = 60
_ENGLISH_TO_GERMAN = {"source": "en", "target": "de"}


def paragraphs(lines, words):
    """Past their end the lines come again, numbered so that none is answered by a twin."""
    sentences, count = [], 0
    for index, line in enumerate(cycle(lines)):
        if count >= words:
            break
        sentences.append(
            f"In {2000 + index // len(lines)}: {line}" if index >= len(lines) else line
        )
        count += harness.words(sentences[-1:])
    starts = range(0, len(sentences), _SENTENCES_PER_PARAGRAPH)
    return [" ".join(sentences[at : at + _SENTENCES_PER_PARAGRAPH]) for at in starts]


def as_text(client, texts):
    body = {"text": "\n".join(texts)} | _ENGLISH_TO_GERMAN
    return lambda: client.post("/v1/translate", json=body).raise_for_status()


def as_docx(client, texts, meanwhile=None):
    document, data = docx.Document(), io.BytesIO()
    for text in texts:
        document.add_paragraph(text)
    document.save(data)

    def run():
        file = {"file": ("long.docx", data.getvalue())}
        url = client.post("/v1/documents", files=file, data=_ENGLISH_TO_GERMAN).headers["location"]
        while not client.get(url, params={"wait": 0 if meanwhile else 600}).json()["finished_at"]:
            if meanwhile and not meanwhile():
                return
        client.get(f"{url}/download").raise_for_status()

    return run


def speed(home, prepare, texts):
    with harness.dragoman_server(home) as server, _client(server) as client:
        client.get("/v1/documents")  # Opens the database, which a server does once.
        process, run = psutil.Process(server.process.pid), prepare(client, texts)
        before = sum(process.cpu_times()[:2])
        _, seconds = harness.timed(run)
        cpu, words = sum(process.cpu_times()[:2]) - before, harness.words(texts)
        return words, round(words / seconds), round(words / cpu), server.peak_bytes // 2**20


def latencies(home, lines, texts):
    """The 95th percentile of one-sentence requests in milliseconds, idle and beside the job.

    Both times the same sentences are sent, the second time from the moment the job is accepted.
    """
    with harness.dragoman_server(home) as server, _client(server) as client:
        sentences, times = cycle(lines[:_IDLE_REQUESTS]), []

        def ask():
            times.append(harness.timed(as_text(client, [next(sentences)]))[1])
            time.sleep(0.1)
            return len(times) < 2 * _IDLE_REQUESTS

        for _ in range(_IDLE_REQUESTS):
            ask()
        as_docx(client, texts, ask)()
    parts = times[:_IDLE_REQUESTS], times[_IDLE_REQUESTS:]
    return [round(1000 * statistics.quantiles(part, n=20)[-1]) for part in parts]


def _client(server):
    return httpx.Client(base_url=server.url, timeout=None, trust_env=False)


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--words", type=int, default=100_000)
    parser.add_argument("--no-latency", action="store_true")
    given = parser.parse_args()
    lines = harness.news(given.shared, "en")
    long, short = paragraphs(lines, given.words), paragraphs(lines, given.words // 10)
    with harness.t5_small() as routes:
        home = routes.models.home
        cases = ("text", as_text, long), ("docx", as_docx, long), ("docx", as_docx, short)
        harness.print_table(
            ["Input", "Words", "Words/s", "Words/CPU s", "Peak MiB"],
            [[name, *speed(home, prepare, texts)] for name, prepare, texts in cases],
        )
        if not given.no_latency:
            harness.print_table(["p95 idle, ms", "beside the job"], [latencies(home, lines, long)])


if __name__ == "__main__":
    main()

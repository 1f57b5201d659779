"""The files under service/deploy, against a real Prometheus."""

import json
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
import yaml

from tests.service.jobs.calls import HELLO, finished, submit, until
from tests.service.servers import CHECKOUT, served

DEPLOY = CHECKOUT / "service/deploy"
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "grafana/dashboards/dragoman.json").read_text())["panels"]

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="needs Prometheus"
)


@needs_prometheus
@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool_passes(command):
    subprocess.run(["promtool", *command.split()], cwd=DEPLOY / "prometheus", check=True)


def test_every_alert_is_seen_to_fire():
    tested = re.findall(r'alertname="(\w+)"', (DEPLOY / "prometheus/alerts_test.yml").read_text())
    assert set(tested) == {rule["alert"] for rule in RULES}


def test_every_metric_is_documented(client):
    exported = set(re.findall(r"^# TYPE (dragoman_\w+)", client.get("/metrics").text, re.MULTILINE))
    page = (CHECKOUT / "docs/monitoring.md").read_text()
    documented = set(re.findall(r"^\| `(dragoman_\w+)`", page, re.MULTILINE))
    assert {name for name in exported if not name.endswith("_created")} == documented


def test_a_choice_that_reranking_changed_is_counted(engine, routes, translator):
    engine.script = lambda text: ["Gut", "Sehr gut"] if text == "Good" else ["Nie", "Nein"]
    # By the mean over its pieces the longer candidate is the likelier, but its reverse is worse.
    engine.score = lambda prompts, targets: [-float(len(one.source)) for one in prompts]
    route = routes.live()["en", "de"]
    weights = {"reverse": 10, "length": 0}
    routes.set(route.model_validate(dict(route) | {"reverse": "cipher", "weights": weights}))
    translator.backend.live.refresh()
    translator.translate(["Good", "No"], "de", source="en", quality="best")
    count = translator.backend.metrics.registry.get_sample_value
    labels = {"direction": "en-de", "choice": "changed"}
    assert count("dragoman_rerankings_total", labels) == 1
    assert count("dragoman_rerankings_total", labels | {"choice": "kept"}) == 1


@contextmanager
def prometheus(folder, target):
    """The shipped job, at a quicker pace and with an address in place of the compose network."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    job = {"job_name": job["job_name"], "static_configs": [{"targets": [target]}]}
    config |= {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job], "rule_files": []}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]
    process = subprocess.Popen(
        ["prometheus", f"--web.listen-address={address}", *flags], cwd=folder
    )
    try:
        with httpx.Client(base_url=f"http://{address}", trust_env=False) as client:
            yield client
    finally:
        process.kill()
        process.wait()


def has_data(prometheus, query):
    query = query.replace("$__rate_interval", "1m").replace("$instance", ".+")
    with suppress(httpx.TransportError):
        reply = prometheus.get("/api/v1/query", params={"query": query})
        assert reply.status_code in (200, 503), reply.text
        series = reply.json()["data"]["result"] if reply.is_success else []
        return any(one["value"][1] != "NaN" for one in series)
    return False


@needs_prometheus
def test_every_query_of_the_dashboard_and_the_alerts_has_data_under_load(home, tmp_path):
    queries = {target["expr"] for panel in PANELS for target in panel.get("targets", ())}
    selectors = r"\b(?:dragoman_\w+|process_\w+|up\b)(?:\{[^}]*\})?"
    queries |= {one for rule in RULES for one in re.findall(selectors, rule["expr"])}
    queries = {query.replace('"5.."', '"2.."') for query in queries}  # Nothing fails here.
    with (
        served(tmp_path / "log") as server,
        prometheus(tmp_path, server.client.base_url.netloc.decode()) as scraper,
        ThreadPoolExecutor(4) as threads,
    ):
        client = server.client

        def load():
            texts = [f"The shop opens in {len(server.events())} days.", HELLO]
            bodies = [{"text": texts, "target": "de", "quality": q} for q in ("fast", "best")]
            for reply in threads.map(lambda body: client.post("/v1/translate", json=body), bodies):
                assert reply.is_success

        until(lambda: has_data(scraper, "up"))
        finished(client, submit(client, {"a.txt": HELLO}))
        for _ in range(40):
            load()
            time.sleep(0.25)
            if not (queries := {query for query in queries if not has_data(scraper, query)}):
                break
        assert not queries

"""`dragoman serve` in a process of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.service.jobs.calls import until

CHECKOUT = Path(__file__).parents[2]


@dataclass
class Served:
    process: subprocess.Popen
    log: Path
    client: httpx.Client = None

    def events(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def said(self, start):
        assert self.process.poll() in (None, 0), self.log.read_text()
        return next((e["message"] for e in self.events() if e["message"].startswith(start)), None)


@contextmanager
def served(log, *flags, module=("dragoman",)):
    """Ready, on a free port of loopback."""
    command = [sys.executable, "-m", *module, "serve", "--port", "0", "--workers", "1", *flags]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=CHECKOUT, stdout=output, stderr=output)
    try:
        server = Served(process, log)
        url = until(lambda: server.said("Listening on ")).split()[-1]
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as server.client:
            until(lambda: server.client.get("/readyz").is_success)
            yield server
    finally:
        process.kill()
        process.wait()

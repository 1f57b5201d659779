"""Kinds of traffic, English to German. `scenarios.py` runs them against a server of its own.

For a server of your own, give `locust` this file, --host, --sentences and the kinds of user.
"""

import random
from pathlib import Path

from locust import FastHttpUser, between, constant, events, task

LINES = []


@events.init_command_line_parser.add_listener
def add_options(parser):
    parser.add_argument("--sentences", required=True, help="A file of English, a sentence a line.")
    parser.add_argument("--key", default="", is_secret=True, env_var="DRAGOMAN_KEY")


@events.init.add_listener
def read_sentences(environment, **others):
    LINES.extend(Path(environment.parsed_options.sentences).read_text("utf-8").splitlines())


class Caller(FastHttpUser):
    abstract = True
    network_timeout = 600
    sentences = 1

    @task
    def translate(self):
        text = "\n".join(random.choices(LINES, k=self.sentences))
        key = self.environment.parsed_options.key
        with self.client.post(
            "/v1/translate",
            json={"text": text, "source": "en", "target": "de"},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            name=type(self).__name__,
            catch_response=True,
        ) as response:
            # A row of their own keeps quick refusals out of the translations' latency.
            if response.status_code == 429:
                response.request_meta["name"] = "Refused"
                response.success()


class Interactive(Caller):
    """A person who types a sentence and reads the answer."""

    weight = 15
    wait_time = between(0.5, 1.5)


class Bulk(Caller):
    """A script that sends one long text after another."""

    weight = 1
    sentences = 40


class Impatient(Caller):
    """Ignores Retry-After."""

    wait_time = constant(0.5)

import io
import threading
import time
import zipfile

from tests.models.tiny import cipher

HELLO = "The library is open every day.\n"


def send(client, files, target="de", **form):
    pairs = files.items() if isinstance(files, dict) else files
    form = {"target": target, "source": "en"} | form
    return client.post("/v1/documents", files=[("file", pair) for pair in pairs], data=form)


def submit(client, files, **form):
    reply = send(client, files, **form)
    assert reply.status_code == 202, reply.text
    return reply.headers["location"]


def finished(client, url):
    job = client.get(url, params={"wait": 60}).json()
    assert job["finished_at"], job
    return job


def until(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def pack(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def unpack(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def paragraphs(count, word="line"):
    return "".join(f"This is {word} number {number}.\n\n" for number in range(count))


class Gate:
    """An engine's script that holds up sentences with this text until it is opened."""

    def __init__(self, text):
        self.text, self.reached, self.opened = text, threading.Event(), threading.Event()

    def __call__(self, sentence):
        if self.text in sentence:
            self.reached.set()
            assert self.opened.wait(60)
        return cipher(sentence)

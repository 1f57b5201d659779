import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore, default_home
from loadtest.harness import CHECKOUT, dragoman_server
from tests.models.tiny import add_cipher_model, cipher

README = CHECKOUT / "README.md"


def test_the_examples_run(tmp_path):
    routes = RouteStore(ModelStore(default_home()))
    add_cipher_model(routes.models)
    for target in "de", "fr":
        routes.set(Route(source="en", target=target, forward=("cipher",)))
    shutil.copy(README, tmp_path)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    blocks = re.findall(r"```(sh|python)\n(?!make)(.*?)```", README.read_text("utf-8"), re.DOTALL)

    output = ""
    with dragoman_server(routes.models.home) as server:
        for language, code in blocks:
            interpreter = ["sh", "-ec"] if language == "sh" else ["python", "-c"]
            output += subprocess.check_output(
                [*interpreter, code.replace("127.0.0.1:8000", server.url)],
                cwd=tmp_path,
                env=os.environ | {"PATH": path, "no_proxy": "*"},
                text=True,
            )
    assert f"{cipher('Hello')} {{name}}, {cipher('your order')}" in output
    assert output.count(cipher("The library is open every day.")) == 2
    (translated,) = (tmp_path / "translated").iterdir()
    assert cipher("## What it does") in translated.read_text("utf-8")


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in README, *CHECKOUT.glob("docs/*.md"):
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

"""The page as people use it. One module, so that Chromium starts once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dragoman_models.reranking import Weights
from dragoman_models.routes import Route
from tests.models import checkpoints, mock_hub
from tests.models.tiny import add_cipher_model, cipher
from tests.service.keys import make_key

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"
ENGLISH = "The library is open every day of the week."


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def confirm(page, name):
    button(page.get_by_role("dialog"), name).click()


def write(page, text, source="en"):
    page.get_by_label("Source language").select_option(source)
    page.get_by_label("Text to translate").fill(text)
    return page.get_by_role("region", name="Translation")


def upload(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def new_key(home, scope):
    with ThreadPoolExecutor() as elsewhere:  # This thread's event loop is Playwright's.
        return elsewhere.submit(make_key, home, scope=scope).result()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    checkpoints.import_in_this_process(monkeypatch)
    with mock_hub.serving(monkeypatch, tmp_path / "cache") as hub:
        yield hub


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    confirm(page, "Continue")


def test_detect_copy_swap_and_clear(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    text = f"{ENGLISH}\n\n{MARKUP}"
    output = write(page, text, source="")
    expect(output).to_contain_text(f"{cipher(ENGLISH)} {MARKUP}")
    expect(output.locator("img")).to_have_count(0)
    expect(page.get_by_label("Source language")).to_contain_text("English (detected)")

    button(page, "Copy").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"{cipher(ENGLISH)}\n\n{MARKUP}"

    button(page, "Swap languages").click()
    expect(output).to_have_text(text)
    expect(page.get_by_label("Source language")).to_have_value("de")
    button(page, "Clear").click()
    expect(output).to_be_empty()


def test_typing_cancels_the_request_before(visit, engine):
    release = threading.Event()
    engine.script = lambda text: ("slow" not in text or release.wait(60)) and cipher(text)
    page = visit()
    output = write(page, "An old text.")
    expect(output).to_have_text(cipher("An old text."))
    try:
        with page.expect_request("**/translate"):
            page.get_by_label("Text to translate").fill("A slow text.")
        expect(output).to_have_attribute("aria-busy", "true")
        expect(page.locator("#copy")).to_be_disabled()
        with page.expect_event("requestfailed", lambda sent: "slow" in sent.post_data):
            page.get_by_label("Text to translate").fill("A new text.")
    finally:
        release.set()
    expect(output).to_have_text(cipher("A new text."))


def test_warnings_and_errors_are_shown(visit, engine):
    engine.script = lambda text: "Es sind viele Katzen hier."
    page = visit()
    output = write(page, "There are 47 cats here.")
    expect(page.locator("#warnings")).to_contain_text("There are 47 cats here.")
    expect(output.locator(".doubtful")).to_have_count(1)

    page.route("**/translate", lambda route: route.abort(), times=1)
    page.get_by_label("Text to translate").fill("There are many cats here.")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(output).to_be_empty()
    button(page, "Try again").click()
    expect(output).to_have_text("Es sind viele Katzen hier.")
    expect(page.locator("#warnings")).to_be_empty()


def test_an_alternative_is_explained_and_swapped_in_by_keyboard(visit, routes, engine):
    weights = Weights(reverse=1, length=0)
    routes.set(
        Route(source="en", target="de", forward=("cipher",), reverse="cipher", weights=weights)
    )
    wordings = {"It is shut.": ["Es ist zu.", "Es ist dicht."]}
    engine.script = lambda text: wordings.get(text) or cipher(text)
    engine.score = lambda prompts, targets: [
        -20.0 / len(prompt.source) - 30 * ("z" in prompt.source) for prompt in prompts
    ]
    page = visit()
    output = write(page, "Good day. It is shut.")
    expect(output).to_have_text(f"{cipher('Good day.')} Es ist zu.")

    for key in "Tab", "Tab", "ArrowRight", "Enter":
        page.keyboard.press(key)
    panel = page.get_by_role("region", name="Alternatives")
    winner, second = (panel.get_by_role("listitem").nth(rank) for rank in (0, 1))
    expect(winner).to_contain_text("Es ist dicht.BestForward−2.00Reverse")
    expect(second.get_by_role("button")).to_have_attribute("aria-pressed", "true")
    expect(panel).to_contain_text("on reverse, and wins though it trails on forward")

    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(button(output, "Es ist dicht.")).to_be_focused()
    write(page, "Good night. It is shut.")
    expect(output).to_have_text(f"{cipher('Good night.')} Es ist dicht.")


def test_documents_are_dropped_followed_and_downloaded(visit):
    page = visit("/#documents")
    page.get_by_label("From").select_option("en")
    name = f"Grüße {MARKUP}.txt"
    files = page.evaluate_handle(
        """([name, text]) => {
            const files = new DataTransfer();
            files.items.add(new File([text], name));
            return files;
        }""",
        [name, ENGLISH],
    )
    page.dispatch_event("#dropzone", "drop", {"dataTransfer": files})
    jobs = page.get_by_role("list", name="Your documents")
    with page.expect_download() as saved:
        button(jobs, "Download").click()
    assert saved.value.path().read_text() == cipher(ENGLISH)
    assert saved.value.suggested_filename.startswith("Grüße")
    expect(jobs).to_contain_text("img src=x")
    expect(jobs.locator("img")).to_have_count(0)

    jobs.get_by_role("button", name="Delete").click()
    confirm(page, "Delete")
    expect(jobs).to_be_hidden()

    page.set_input_files("#files", upload("scan.pdf", "%PDF"))
    expect(page.get_by_role("alert")).to_contain_text("not supported")
    page.set_input_files("#files", [upload("a.txt", ENGLISH), upload("b.docx", "no zip")])
    expect(jobs).to_contain_text("1 failed")
    expect(jobs.get_by_role("alert")).to_contain_text("b.docx")


def test_a_glossary_is_made_used_edited_and_deleted(visit):
    page = visit("/#glossaries")
    button(page, "New glossary").click()
    page.get_by_label("Name").fill(MARKUP)
    terms, translations = (
        page.get_by_placeholder("Term", exact=True),
        page.get_by_label("Its translation"),
    )
    terms.nth(0).fill("cart")
    translations.nth(0).fill("Korb")
    terms.nth(1).fill("shop")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("“shop” is half a row")
    button(page, "Remove term").nth(1).click()
    button(page, "Save").click()
    expect(page.get_by_role("list", name="Your glossaries")).to_contain_text(f"{MARKUP}1 term")

    page.get_by_role("link", name="Text").click()
    page.get_by_role("combobox", name="Glossary").select_option(label=MARKUP)
    expect(write(page, "The cart is full.")).to_contain_text("Korb")

    page.get_by_role("link", name="Glossaries").click()
    (stored,) = page.request.get("/v1/glossaries").json()["glossaries"]
    translations.nth(0).fill("Wagen")
    page.request.patch(f"/v1/glossaries/{stored['id']}", data={"name": "Changed elsewhere"})
    button(page, "Save").click()
    confirm(page, "Replace")
    expect(page.get_by_text("Not saved")).to_be_hidden()
    (dictionary,) = page.request.get(f"/v1/glossaries/{stored['id']}").json()["dictionaries"]
    assert dictionary == {"source": "en", "target": "de", "entries": {"cart": "Wagen"}}

    button(page, "Delete glossary").click()
    confirm(page, "Delete")
    expect(page.get_by_text("No glossaries yet")).to_be_visible()


def test_saving_a_large_import_keeps_the_terms_that_are_not_shown(visit):
    page = visit("/#glossaries")
    entries = {f"word{number}": f"Wort{number}" for number in range(300)}
    sheet = "English;German\n" + "\n".join(map(";".join, entries.items()))
    button(page, "Import CSV").click()
    page.get_by_role("dialog").get_by_label("File").set_input_files(upload("terms.csv", sheet))
    confirm(page, "Import")
    expect(page.get_by_text("Showing 100 of 300 terms")).to_be_visible()
    page.get_by_label("Find a term").fill("word250")
    page.get_by_label("Its translation").first.fill("anders")
    with page.expect_response(lambda reply: reply.request.method == "PUT") as saved:
        button(page, "Save").click()
    assert saved.value.json()["dictionaries"][0]["entries"] == entries | {"word250": "anders"}


def test_a_key_is_asked_for_and_kept_for_the_tab(visit, home):
    key = new_key(home, "translate")
    page = visit()
    button(page, "Enter your key").click()
    enter_key(page, "dgm_wrong")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    enter_key(page, key)
    expect(write(page, ENGLISH)).to_have_text(cipher(ENGLISH))
    assert key not in page.evaluate("JSON.stringify(localStorage)")

    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("list", name="Models")).to_contain_text("cipher@1")
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)

    page.locator("#key").click()
    confirm(page, "Forget this key")
    expect(page.get_by_text("This server needs a key")).to_be_visible()


def test_an_admin_promotes_rolls_back_and_pulls(hub, visit, home, routes):
    add_cipher_model(routes.models, "better", spell=str.swapcase)
    key = new_key(home, "admin")
    page = visit("/#models")
    button(page, "Enter your key").click()
    enter_key(page, key)
    listed, tasks = (page.get_by_role("list", name=name) for name in ("Routes", "Tasks"))

    button(page, "Promote: English → German").click()
    lines = [f"The cat sat on mat {number} today." for number in range(50)]
    page.get_by_label("Source sentences").set_input_files(upload("dev.en", "\n".join(lines)))
    references = "\r\n".join(lines).swapcase() + "\r\n"
    page.get_by_label("Their reference").set_input_files(upload("dev.de", references))
    confirm(page, "Compare and promote")
    expect(listed).to_contain_text("Serving en-de@2better@1")
    row = listed.get_by_role("listitem").filter(has_text="English → German")
    row.get_by_text("History").click()
    expect(row).to_contain_text("→ 100.0")

    button(page, "Roll back: English → German").click()
    confirm(page, "Roll back")
    expect(listed).to_contain_text("Serving en-de@1")

    button(page, "Pull").click()
    page.get_by_label("Directions").fill("en-es")
    confirm(page, "Pull")
    expect(tasks.get_by_role("alert")).to_contain_text("en-es")
    assert hub.asked


def test_a_phone_never_scrolls_sideways_and_the_theme_is_kept(visit):
    page = visit(viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True)
    write(page, f"{ENGLISH} {'long' * 20}").get_by_role("button").first.tap()
    expect(page.locator(".verdict")).to_be_visible()
    assert page.locator("#alternatives").evaluate("it => it.scrollWidth <= it.clientWidth")
    landmarks = {
        "Text": ".translator",
        "Documents": "#order",
        "Glossaries": ".empty",
        "Models": ".facts",
    }
    for name, landmark in landmarks.items():
        page.get_by_role("link", name=name).tap()
        expect(page.locator(landmark).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    button(page, "Dark theme").tap()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_the_api_documentation_needs_no_other_host(visit):
    expect(visit("/docs").get_by_text("/v1/translate", exact=True)).to_be_visible()

from concurrent.futures import ThreadPoolExecutor

from tests.service.jobs.calls import Gate, finished, submit, unpack

GLOSSARY = {
    "name": "Shop",
    "dictionaries": [
        {"source": "EN", "target": "de-DE", "entries": {"table": "Tabelle"}},
        {"source": "fr", "target": "de", "entries": {"table": "Tisch"}},
    ],
    "do_not_translate": ["Night Owl"],
}
ENGLISH = "Please open the table of results in Night Owl."
FRENCH = "Nous avons mis les assiettes sur la table de la cuisine."


def create(client):
    reply = client.post("/v1/glossaries", json=GLOSSARY)
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def test_the_life_of_a_glossary(either_client):
    client = either_client
    url = f"/v1/glossaries/{create(client)}"

    def add(number):
        dictionary = {"source": "en", "target": "de", "entries": {f"term {number}": "Wort"}}
        client.patch(url, json={"dictionaries": [dictionary]}).raise_for_status()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, range(8)))
    client.patch(url, json={"name": "Store"})
    client.delete(f"{url}/dictionaries/fr-de")
    (summary,) = client.get("/v1/glossaries").json()["glossaries"]
    assert (summary["name"], summary["do_not_translate_count"]) == ("Store", 1)
    assert summary["dictionaries"] == [{"source": "en", "target": "de", "entry_count": 9}]

    stored = client.get(url).json()
    replaced = client.put(url, json=stored | {"dictionaries": []}).json()
    assert (replaced["dictionaries"], replaced["created_at"]) == ([], stored["created_at"])
    assert client.delete(url).status_code == 204
    assert client.get(url).status_code == client.patch(url, json={}).status_code == 404


def test_each_text_gets_the_dictionary_of_its_language(client):
    body = {"text": [ENGLISH, FRENCH], "target": "de", "glossary_id": create(client)}
    english, french = client.post("/v1/translate", json=body).json()["translations"]
    assert "Tabelle" in english["text"] and "Night Owl" in english["text"]
    assert "Tisch" in french["text"]
    reply = client.post("/v1/translate", json=body | {"glossary": {"table": "Tafel"}})
    assert all("Tafel" in one["text"] for one in reply.json()["translations"])


def test_a_job_keeps_the_glossary_that_it_was_given(engine, client):
    engine.script = gate = Gate("results")
    id = create(client)
    url = submit(client, {"a.txt": ENGLISH}, target="de,fr", glossary_id=id)
    client.delete(f"/v1/glossaries/{id}")
    gate.opened.set()
    german, french = finished(client, url)["files"]
    assert "no dictionary for en-fr" in french["warnings"][0]["message"]
    texts = unpack(client.get(f"{url}/download").content)
    assert "Tabelle" in texts[german["path"]] and "Tabelle" not in texts[french["path"]]
    assert all("Night Owl" in text for text in texts.values())


def test_a_spreadsheet_is_imported_and_serves_only_its_languages(client):
    sheet = ("Terms.csv", "English;German\r\nsize;Größe\r\n".encode("cp1252"))
    stored = client.post("/v1/glossaries/import", files={"file": sheet}).json()
    assert stored["name"] == "Terms"
    assert stored["dictionaries"] == [
        {"source": "en", "target": "de", "entries": {"size": "Größe"}}
    ]
    body = {"text": "The size", "target": "fr", "glossary_id": stored["id"]}
    reply = client.post("/v1/translate", json=body)
    assert reply.status_code == 400 and "It has: en-de" in reply.text


def test_bad_glossaries_are_refused(client):
    for change in (
        {"name": " "},
        {"dictionaries": GLOSSARY["dictionaries"][:1] * 2},
        {"dictionaries": [{"source": "english!", "target": "de", "entries": {}}]},
        {"do_not_translate": ["two\nlines"]},
    ):
        assert client.post("/v1/glossaries", json=GLOSSARY | change).status_code == 400


def test_a_glossary_belongs_to_its_owner(client, monkeypatch):
    id = create(client)
    for module in "glossaries", "callers":
        monkeypatch.setattr(f"dragoman.http.{module}.owner_of", lambda request: "another")
    url, body = f"/v1/glossaries/{id}", {"text": ENGLISH, "target": "de", "glossary_id": id}
    replies = [client.get(url), client.put(url, json=GLOSSARY), client.delete(url)]
    replies.append(client.post("/v1/translate", json=body))
    assert {reply.status_code for reply in replies} == {404}
    assert client.get("/v1/glossaries").json() == {"glossaries": []}

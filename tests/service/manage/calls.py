from tests.service.jobs.calls import until


def translated(client, source="en", target="de"):
    body = {"text": "Good day", "source": source, "target": target}
    (translation,) = client.post("/v1/translate", json=body).json()["translations"]
    return translation["text"], translation["route"]


def ended(client, reply):
    """The task that the reply has started, once it has ended."""
    assert reply.status_code == 202, reply.text
    path = f"/v1/tasks/{reply.json()['id']}"
    until(lambda: client.get(path).json()["status"] in ("done", "failed"))
    return client.get(path).json()


def flip_a_weight(folder):
    """Damage that the engine would load without complaint."""
    weights = bytearray((folder / "engine/model.bin").read_bytes())
    weights[len(weights) // 2] ^= 0x40
    (folder / "engine/model.bin").write_bytes(weights)

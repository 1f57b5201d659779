"""Errors name their remedy as a command or a flag. Over HTTP, that is a request or a field."""

import re

_OVER_HTTP = {
    r"[Rr]un `dragoman models pull ([\w-]+)`": r'POST {"directions": ["\1"]} to /v1/models/pull',
    r"`dragoman models import --help` names its family": "its family is supported",
    r"`dragoman models import`": "POST /v1/models/import",
    r"`dragoman models list`": "GET /v1/models",
    r"`dragoman models pack`": "GET /v1/models/NAME/pack",
    r"`dragoman routes set`": "PUT /v1/routes/DIRECTION",
    r"`dragoman routes history`": "GET /v1/routes/DIRECTION/history",
    r"remove it with `--force`": "remove it with ?force=true",
    r"`--force`": '"force": true',
    r"`--to` another version": "to another version, with ?to=VERSION",
    r"`--precision (\w+)`": r'"precision": "\1"',
    r"`--languages (\w+)`": r'"languages": ["\1"]',
    r"`--pairs ([\w-]+)`": r'"directions": ["\1"]',
    r"--pairs one target": '"directions" one target',
}


def for_http(message: str) -> str:
    """What can only be done on the server, such as making a key, stays a command."""
    for command, request in _OVER_HTTP.items() if "`" in message or "--" in message else ():
        message = re.sub(command, request, message)
    return message

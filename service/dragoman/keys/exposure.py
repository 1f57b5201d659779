"""Who can reach a server that has no keys."""

import asyncio
from collections.abc import Collection
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from dragoman.keys import Forbidden
from dragoman.settings import Settings
from dragoman_models.errors import InvalidInput

# Nobody can register a name under these.
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".home.arpa", ".svc")


def needs_keys(settings: Settings) -> bool:
    address = _address(settings.host)
    is_loopback = address.is_loopback if address else settings.host.lower() == "localhost"
    return not (is_loopback or settings.open_access)


def check_exposure(settings: Settings) -> None:
    """Refuses to listen beyond loopback without keys, unless that was asked for."""
    if needs_keys(settings) and not (settings.has_database and _has_keys(settings)):
        raise InvalidInput(
            f"Anyone who can reach {settings.host} could use this server. Run `dragoman keys "
            "create NAME` first, or pass --open-access (DRAGOMAN_OPEN_ACCESS=true)."
        )


def check_page(origin: str | None, host: str, allowed: Collection[str]) -> None:
    """Refuses what another site's page may have sent through the browser of someone nearby.

    A browser posts forms anywhere without asking first. And a site that points its own name at
    this address counts as the same origin, so that only the Host header gives it away.
    """
    if "*" in allowed:
        return
    host = host.lower()
    if not _is_private(_name(host)) and _name(host) not in map(_name, allowed):
        raise Forbidden(
            f"Without API keys, this server does not answer to the name {_name(host)[:100]}. "
            "Create a key, or add the server's address to --allowed-origins."
        )
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", *allowed):
        raise Forbidden(
            f"Without API keys, this server does not answer pages from {origin[:100]}. "
            "Create a key, or add that origin to --allowed-origins."
        )


def _name(address: str) -> str:
    """Without the scheme, the port and an IPv6 address's brackets."""
    host = address.rpartition("://")[2]
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


@lru_cache(maxsize=64)
def _is_private(name: str) -> bool:
    return "." not in name or name.endswith(_PRIVATE_DOMAINS) or _address(name) is not None


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _has_keys(settings: Settings) -> bool:
    from dragoman.keys.store import opened

    with opened(settings) as keys:
        return bool(asyncio.run(keys.snapshot()).keys)

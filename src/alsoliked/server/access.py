"""Who may ask: keys or, with none, the programs and the page on this machine."""

import functools
import hashlib
import hmac
import ipaddress
import os
import re
from enum import IntEnum

from alsoliked.errors import InputError
from alsoliked.server.refusal import Refusal

API_KEY, READ_KEY = "ALSOLIKED_API_KEY", "ALSOLIKED_READ_KEY"

Headers = dict[bytes, bytes]
_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([a-z0-9.]+))(?::[0-9]*)?")
_FROM_A_PROXY = frozenset({b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"})


class Access(IntEnum):
    PUBLIC = 0
    """The page's files, the description and the health checks, none of which holds data."""
    READ = 1
    FULL = 2


class Guard:
    """Keys that are not given are read from the environment. Only their digests are kept."""

    def __init__(self, api_key: str | None = None, read_key: str | None = None) -> None:
        keys = {Access.FULL: _key(api_key, API_KEY), Access.READ: _key(read_key, READ_KEY)}
        self._digests = {access: _digest(key) for access, key in keys.items() if key}
        if len(set(self._digests.values())) < len(self._digests):
            raise InputError(f"{READ_KEY} is the same as {API_KEY}. Give each its own key.")

    @property
    def has_keys(self) -> bool:
        return bool(self._digests)

    def admit(self, headers: Headers, client: str | None, needed: Access) -> Access:
        """What this caller may do, if that is enough."""
        if not self._digests:
            _check_local(headers, client, needed)
            return Access.FULL
        if needed is Access.PUBLIC:
            return needed
        access = self._access_of(headers.get(b"authorization", b""))
        if access < needed:
            raise Refusal(403, "The read-only key cannot write, or read what people did.")
        return access

    def _access_of(self, authorization: bytes) -> Access:
        scheme, _, token = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise Refusal(401, 'Send the API key in a header: "Authorization: Bearer KEY".')
        # Digests have one length, so the time taken tells nothing of a key, not even its size.
        given = _digest(token.strip())
        matches = [
            access for access, digest in self._digests.items() if hmac.compare_digest(given, digest)
        ]
        if not matches:
            raise Refusal(401, "That API key is not right.")
        return matches[0]


class NoGuard(Guard):
    """For an app that is mounted behind another's own checks."""

    def __init__(self) -> None:
        super().__init__("", "")

    def admit(self, headers: Headers, client: str | None, needed: Access) -> Access:
        return Access.FULL


@functools.lru_cache(64)
def is_loopback(address: str) -> bool:
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return False
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


def _key(given: str | None, variable: str) -> bytes:
    key = (os.environ.get(variable, "") if given is None else given).strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} travels in a header, so it must be printable ASCII.")
    return key.encode()


def _digest(key: bytes) -> bytes:
    return hashlib.blake2s(key).digest()


def _check_local(headers: Headers, client: str | None, needed: Access) -> None:
    host = headers.get(b"host", b"").lower()
    if not _names_this_machine(host):
        raise _needs_a_key("a Host other than localhost")
    if not (client and is_loopback(client) and _FROM_A_PROXY.isdisjoint(headers)):
        raise _needs_a_key("a request from another machine or through a proxy")
    origin = headers.get(b"origin")
    if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host):
        raise _needs_a_key("another site's Origin")
    # A browser sends no Origin with an image or a script. A link to the page is welcome.
    if needed and headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
        raise _needs_a_key("a request made by another site")


@functools.lru_cache(64)
def _names_this_machine(host: bytes) -> bool:
    match = _HOST.fullmatch(host)
    name = (match[1] or match[2]).decode() if match else ""
    return name == "localhost" or is_loopback(name)


def _needs_a_key(what: str) -> Refusal:
    return Refusal(403, f"With no API key, {what} is refused. Start the service with {API_KEY}.")

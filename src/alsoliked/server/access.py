"""Who may request: keys or, with none, the programs and the page on this machine."""

import functools
import hashlib
import hmac
import ipaddress
import os
import re
from dataclasses import dataclass
from enum import Enum

from alsoliked.errors import InputError
from alsoliked.server.asgi import Incoming
from alsoliked.server.errors import HTTPError

API_KEY, READ_KEY, WRITE_KEY = "ALSOLIKED_API_KEY", "ALSOLIKED_READ_KEY", "ALSOLIKED_WRITE_KEY"

_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([a-z0-9.]+))(?::[0-9]*)?")
_FROM_A_PROXY = frozenset({b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"})


class Access(Enum):
    """What a route needs. The full key also opens those that need one of the other keys."""

    PUBLIC = "public"
    """The page's files, the description and the health checks, none of which holds data."""
    READ = "read"
    WRITE = "write"
    FULL = "full"
    VISITOR = "visitor"
    """A visitor's token. These routes are open to the allowed sites, and limited in rate."""
    STRANGER = "stranger"
    """The same, for a browser that has no token yet."""

    @functools.cached_property
    def is_for_browsers(self) -> bool:
        return self in (Access.VISITOR, Access.STRANGER)


@dataclass(frozen=True)
class Caller:
    access: Access


_FULL = Caller(Access.FULL)
_LIMITS = {
    Access.READ: "The read-only key cannot write, or read what people did.",
    Access.WRITE: "The write-only key can only record events, with POST /v1/events.",
}


class Guard:
    """Keys that are not given are read from the environment. Only their digests are kept."""

    def __init__(
        self, api_key: str | None = None, read_key: str | None = None, write_key: str | None = None
    ) -> None:
        self._callers: dict[bytes, Caller] = {}
        for access, given, variable in [
            (Access.FULL, api_key, API_KEY),
            (Access.READ, read_key, READ_KEY),
            (Access.WRITE, write_key, WRITE_KEY),
        ]:
            if key := _key(given, variable):
                if self.caller_with(key):
                    raise InputError(f"{variable} is the same as another. Give each its own key.")
                self._callers[_digest(key)] = Caller(access)

    @property
    def has_keys(self) -> bool:
        return bool(self._callers)

    @property
    def lets_anyone_write(self) -> bool:
        return [caller.access for caller in self._callers.values()] != [Access.READ]

    def caller_with(self, key: bytes) -> Caller | None:
        # Digests have one length, so the time taken tells nothing of a key, not even its size.
        given = _digest(key)
        matches = [c for digest, c in self._callers.items() if hmac.compare_digest(given, digest)]
        return matches[0] if matches else None

    def admit(self, incoming: Incoming, needed: Access) -> Caller:
        """Who is calling, if they may."""
        if not self._callers:
            _check_local(incoming, needed)
            return _FULL
        if needed is Access.PUBLIC:
            return Caller(needed)
        if (key := incoming.bearer) is None:
            raise HTTPError(401, 'Send the API key in a header: "Authorization: Bearer KEY".')
        if (caller := self.caller_with(key)) is None:
            hint = " A visitor's token is for /v1/me/ alone." if key.count(b".") == 2 else ""
            raise HTTPError(401, f"That API key is not right.{hint}")
        if caller.access not in (needed, Access.FULL):
            raise HTTPError(403, _LIMITS[caller.access])
        return caller


class NoGuard(Guard):
    """For an app that is mounted behind another's own checks."""

    def __init__(self) -> None:
        super().__init__("", "", "")

    def admit(self, incoming: Incoming, needed: Access) -> Caller:
        return _FULL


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


def _check_local(incoming: Incoming, needed: Access) -> None:
    headers = incoming.headers
    if not _names_this_machine(headers.get(b"host", b"").lower()):
        raise _needs_a_key("a Host other than localhost")
    if not (is_loopback(incoming.client) and _FROM_A_PROXY.isdisjoint(headers)):
        raise _needs_a_key("a request from another machine or through a proxy")
    if incoming.is_from_another_site:
        raise _needs_a_key("another site's Origin")
    # A browser sends no Origin with an image or a script. A link to the page is welcome.
    site = headers.get(b"sec-fetch-site", b"none")
    if needed is not Access.PUBLIC and site not in (b"none", b"same-origin"):
        raise _needs_a_key("a request made by another site")


@functools.lru_cache(64)
def _names_this_machine(host: bytes) -> bool:
    match = _HOST.fullmatch(host)
    name = (match[1] or match[2]).decode() if match else ""
    return name == "localhost" or is_loopback(name)


def _needs_a_key(what: str) -> HTTPError:
    return HTTPError(403, f"With no API key, {what} is refused. Start the service with {API_KEY}.")

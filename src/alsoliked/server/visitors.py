"""Letting browsers in: from which sites, with which tokens, and how often."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from alsoliked.errors import InputError
from alsoliked.notices import notice
from alsoliked.ranking.stages.request import several
from alsoliked.server import tokens
from alsoliked.server.access import API_KEY, Access, Caller, Guard, NoGuard
from alsoliked.server.asgi import Incoming, Response
from alsoliked.server.errors import HTTPError
from alsoliked.server.rates import Rates
from alsoliked.server.tokens import TOKEN_SECRET

VISITOR_RATE = 120
"""Requests and events a minute, for each person."""
GUEST_RATE = 20
"""New guests an hour, for each address."""

_ORIGIN = re.compile(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::([0-9]+))?/?")
# Some proxies give the port too.
_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")
_USUAL_PORTS = {"http": "80", "https": "443"}


class Visitors:
    """With no `secret`, here or in the environment, no visitor is let in."""

    def __init__(
        self,
        secret: str | None,
        origins: Iterable[str],
        proxies: Iterable[str],
        visitor_rate: int,
        guest_rate: int,
    ) -> None:
        self.secret = tokens.secret_from(secret)
        self.rates, self.visitor_rate, self.guest_rate = (
            Rates(self.secret),
            visitor_rate,
            guest_rate,
        )
        self._origins = {_origin(str(each)) for each in several(origins)}
        self._proxies = [_network(str(each)) for each in several(proxies)]
        self._has_told_of_proxy = False
        if visitor_rate < 1 or guest_rate < 0:
            raise InputError("visitor_rate must be at least 1, and guest_rate at least 0.")
        if self._origins and not self.secret:
            raise InputError(
                f"Other sites call with visitor tokens, which need {TOKEN_SECRET}. "
                "Set it to a long random text."
            )

    @property
    def are_welcome(self) -> bool:
        return bool(self.secret)

    def check_beside(self, guard: Guard) -> None:
        if not self.are_welcome or isinstance(guard, NoGuard):
            return
        if not guard.has_keys:
            raise InputError(f"A service that browsers reach needs a key too. Set {API_KEY}.")
        if guard.caller_with(self.secret.encode()):
            raise InputError(f"{TOKEN_SECRET} is the same as a key. Give it a text of its own.")

    def admit(self, incoming: Incoming, needed: Access) -> Caller:
        self._check_origin(incoming)
        if needed is Access.STRANGER:
            return Stranger(needed, self, self._address(incoming))
        if (token := incoming.bearer) is None:
            raise HTTPError(401, 'Send the visitor\'s token as "Authorization: Bearer TOKEN".')
        try:
            visitor = Visitor(needed, self, tokens.verify_token(token, secret=self.secret))
        except InputError as error:
            raise HTTPError(401, str(error)) from None
        visitor.charge(1)
        return visitor

    def preflight(self, incoming: Incoming, methods: str) -> Response:
        self._check_origin(incoming)
        return Response(200, [], b"").with_headers(
            {
                "access-control-allow-methods": methods,
                "access-control-allow-headers": "authorization, content-type",
                "access-control-max-age": "86400",
            }
        )

    def cors_headers(self, incoming: Incoming) -> dict[str, str]:
        """For errors too, so that the page can read them."""
        if (origin := incoming.headers[b"origin"]) not in self._origins:
            return {"vary": "origin"}
        return {
            "vary": "origin",
            "access-control-allow-origin": origin.decode(),
            "access-control-expose-headers": "retry-after",
        }

    def _check_origin(self, incoming: Incoming) -> None:
        if not self.are_welcome:
            raise HTTPError(403, f"Visitors are not let in. Start the service with {TOKEN_SECRET}.")
        if incoming.is_from_another_site and incoming.headers[b"origin"] not in self._origins:
            raise HTTPError(403, "This site may not call. Name it with --allow-origin.")

    def _address(self, incoming: Incoming) -> str:
        """The nearest that is not a trusted proxy's. Anyone can write what stands before it."""
        lines = [value for name, value in incoming.scope["headers"] if name == b"x-forwarded-for"]
        hops = b",".join(lines).decode("latin-1").split(",") if lines else []
        address = _parsed(incoming.client)
        while hops and any(address in proxy for proxy in self._proxies):
            address = _parsed(hops.pop().strip())
        if lines and not (self._proxies or self._has_told_of_proxy):
            self._has_told_of_proxy = True
            notice("Guests come through a proxy, and share one limit. See --trusted-proxy.")
        # One household has a whole /64.
        return str(ip_network((address, 64), strict=False) if address.version == 6 else address)


@dataclass(frozen=True)
class Visitor(Caller):
    """The holder of a token, who has been charged for one request."""

    visitors: Visitors
    user: str

    def charge(self, amount: int) -> None:
        """By person, so that more tokens buy no more."""
        limit = self.visitors.visitor_rate
        wait = self.visitors.rates.charge(f"person {self.user}", amount, limit, 60)
        _refuse_if(wait, f"A visitor may send {limit:,} requests and events a minute.")

    def charge_batch(self, size: int) -> None:
        """Each event counts as a request, the first as the one that brought them."""
        if size > (limit := self.visitors.visitor_rate):
            raise HTTPError(
                400, f"That is over the limit of {limit:,} a minute. Send less at once."
            )
        self.charge(max(0, size - 1))


@dataclass(frozen=True)
class Stranger(Caller):
    visitors: Visitors
    address: str

    def guest_id(self, token: str | None) -> str:
        """That of a guest's token which is still good, or else a new one."""
        limit = self.visitors.guest_rate
        if not limit:
            raise HTTPError(403, "This service takes no guests.")
        with suppress(InputError):
            user = tokens.verify_token(token or "", secret=self.visitors.secret)
            if user.startswith(tokens.GUEST_PREFIX):
                Visitor(Access.VISITOR, self.visitors, user).charge(1)
                return user
        wait = self.visitors.rates.charge(f"address {self.address}", 1, limit, 3600)
        _refuse_if(wait, f"One address may have {limit:,} new guests an hour.")
        return tokens.new_guest_id()


def _refuse_if(wait: float, limit: str) -> None:
    if seconds := math.ceil(wait):
        message = f"{limit} Try again in {seconds:,} s."
        raise HTTPError(429, message, headers={"retry-after": str(seconds)})


def _origin(text: str) -> bytes:
    """As a browser would send it."""
    if not (match := _ORIGIN.fullmatch(text.strip().lower())):
        raise InputError(
            f'"{text}" is not an origin. Name each site as https://shop.example is named: '
            "in ASCII, with its port if it has one, and with no path or wildcard."
        )
    scheme, host, port = match.groups()
    suffix = "" if port in (None, _USUAL_PORTS[scheme]) else f":{port}"
    return f"{scheme}://{host}{suffix}".encode()


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text.strip(), strict=False)
    except ValueError:
        raise InputError(
            f'The proxy "{text}" is no address or network, as 10.0.0.0/8 is.'
        ) from None


def _parsed(text: str) -> IPv4Address | IPv6Address:
    """All that cannot be read counts as one address, which no proxy has."""
    match = _WITH_PORT.fullmatch(text)
    try:
        address = ip_address((match[1] or match[2] or "") if match else text)
    except ValueError:
        return IPv4Address(0)
    return getattr(address, "ipv4_mapped", None) or address

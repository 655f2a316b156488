"""Visitor tokens: JWTs signed with HS256, whose `sub` is a person's id."""

import os
import secrets
import time

import jwt

from alsoliked.data.ids import Id
from alsoliked.errors import InputError
from alsoliked.live.events.checking import required_id

TOKEN_SECRET = "ALSOLIKED_TOKEN_SECRET"
ALGORITHM = "HS256"
SHORTEST_SECRET = 32
GUEST_PREFIX = "guest:"
LONGEST_SECONDS = 24 * 3600
GUEST_SECONDS = 30 * 24 * 3600
# The site's clock may run ahead of ours.
SKEW_SECONDS = 60


def secret_from(given: str | None) -> str:
    """The one given, or else the environment's. Empty if there is none."""
    secret = (os.environ.get(TOKEN_SECRET, "") if given is None else given).strip()
    if 0 < len(secret) < SHORTEST_SECRET:
        raise InputError(
            f"{TOKEN_SECRET} is short enough to be guessed from a token. Give it at least "
            f"{SHORTEST_SECRET} random characters, as `openssl rand -hex 32` does."
        )
    return secret


def sign_token(user: Id, seconds: float = 3600, *, secret: str | None = None) -> str:
    """A token with which a browser acts as this person, for up to a day.

    `secret` defaults to ALSOLIKED_TOKEN_SECRET.
    """
    if not 1 <= seconds <= LONGEST_SECONDS:
        raise InputError(f"A token lasts from 1 to {LONGEST_SECONDS:,} seconds, not {seconds}.")
    claims = {"sub": _person(user, is_guest=False), "exp": int(time.time() + seconds)}
    return jwt.encode(claims, _required(secret), ALGORITHM)


def new_guest_id() -> str:
    return GUEST_PREFIX + secrets.token_hex(16)


def sign_guest_token(guest: str, secret: str) -> tuple[str, int]:
    """The token, and when it expires."""
    expires = int(time.time()) + GUEST_SECONDS
    return jwt.encode({"sub": guest, "exp": expires, "guest": True}, secret, ALGORITHM), expires


def verify_token(token: str | bytes, *, secret: str | None = None) -> str:
    """The id of the person or guest that a token stands for. Raises `InputError` if it is bad."""
    # Sites number their people, and the expiry gets no allowance for skew: both are checked below.
    options: jwt.types.Options = {"require": ["sub", "exp"], "verify_sub": False}
    try:
        claims = jwt.decode(token, _required(secret), [ALGORITHM], options, leeway=SKEW_SECONDS)
    except jwt.InvalidTokenError as error:
        raise InputError(f"The token is not valid: {str(error)[:200]}.") from None
    is_guest = claims.get("guest") is True
    left = int(claims["exp"]) - int(time.time())
    if left <= 0:
        raise InputError("The token has expired.")
    if left > (GUEST_SECONDS if is_guest else LONGEST_SECONDS) + SKEW_SECONDS:
        raise InputError("The token lasts too long. Set exp, in seconds, at most a day ahead.")
    return _person(claims["sub"], is_guest)


def _person(subject: object, is_guest: bool) -> str:
    """Guests have a prefix to themselves, so that neither kind of token can name the other kind."""
    user = required_id(subject, "user")
    if user.startswith(GUEST_PREFIX) != is_guest:
        raise InputError(
            f'Ids that start with "{GUEST_PREFIX}" are for guests, and for them alone.'
        )
    return user


def _required(secret: str | None) -> str:
    if not (found := secret_from(secret)):
        raise InputError(f"Set {TOKEN_SECRET} as the service has it, or pass secret.")
    return found

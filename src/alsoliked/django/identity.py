"""Who a user, a request or a guest is to the store."""

import secrets
import time
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Model
from django.utils.crypto import salted_hmac

from alsoliked.django.conf import conf
from alsoliked.errors import InputError

SESSION_KEY = "_alsoliked_guest"
GUEST = "guest:"
STRANGER = GUEST
"""A guest who has done nothing yet. Nothing is ever written under this id."""
SAME_CLICK_SECONDS = 600


class Identity(NamedTuple):
    key: str
    user: Model | None
    session: Any = None
    request: Any = None

    def for_writing(self) -> "Identity":
        """A guest gets an id at their first write, so that mere visits make no sessions."""
        if self.key != STRANGER:
            return self
        if self.session is None:
            raise InputError(
                "A guest's likes are tied to their session. Use taste(request), not "
                "taste(request.user), and have SessionMiddleware installed."
            )
        # Not the session's own key, which is a secret and changes at login.
        key = self.session[SESSION_KEY] = GUEST + _new_guest(self.request)
        return self._replace(key=key)


def _new_guest(request: Any) -> str:
    """The requests of a double click have no guest in their session yet, and must agree on one.

    They share their browser's CSRF secret. That outlasts a session, so the next person at the
    browser is told apart by the form's token, which is new on each page, or else by the time.
    """
    browser = (
        request.session.session_key
        if settings.CSRF_USE_SESSIONS
        else request.COOKIES.get(settings.CSRF_COOKIE_NAME)
    )
    if not browser:
        return secrets.token_hex(16)
    click = request.POST.get("csrfmiddlewaretoken") or time.time() // SAME_CLICK_SECONDS
    return salted_hmac(SESSION_KEY, ascii((browser, click)), algorithm="sha256").hexdigest()[:32]


def identify(who: Any) -> Identity:
    users, user, session = conf().users, who, None
    if not isinstance(who, Model) and hasattr(who, "META"):
        if not hasattr(who, "user"):
            raise InputError("This request has no user. Install AuthenticationMiddleware.")
        user, session = who.user, getattr(who, "session", None)
    if isinstance(user, Model):
        if isinstance(user, users.model):
            return Identity(users.key(user), user)
    elif getattr(user, "is_anonymous", None) is True or (user is None and who is not None):
        key = STRANGER if session is None else session.get(SESSION_KEY, STRANGER)
        return Identity(key, None, session, who)
    raise InputError(
        f"Give a request or an instance of {users.model._meta.label}, "
        f"not {user.__class__.__name__}."
    )

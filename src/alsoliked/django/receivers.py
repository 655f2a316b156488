"""Following the project: its requests, deletes, logins, migrations and settings."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from django.apps import apps
from django.contrib.auth.signals import user_logged_in
from django.core.signals import request_started, setting_changed
from django.db import connections, router
from django.db.models import Model
from django.db.models.signals import post_delete, pre_delete

from alsoliked.django import backends, compat
from alsoliked.django.backends import get_backend
from alsoliked.django.conf import SettingsError, conf
from alsoliked.django.identity import SESSION_KEY
from alsoliked.django.registry import concrete
from alsoliked.django.writes import Write

# Django announces every row of a delete before it deletes any, inside one atomic block. Rows are
# gathered under that block, so they go in one write, and a delete that fails leaves none behind.
_deleting: WeakKeyDictionary[Any, tuple[list[str], list[str]]] = WeakKeyDictionary()


def connect() -> None:
    request_started.connect(_request_started)
    user_logged_in.connect(_logged_in)
    setting_changed.connect(_setting_changed)
    try:
        watched = {
            concrete(registration.model) for registration in (conf().users, *conf().registry)
        }
    except SettingsError:
        watched = set()  # The system check reports it.
    # Model by model: a receiver for all would cost every other model its fast deletes.
    for model in apps.get_models():
        for signal, receiver in ((pre_delete, _will_delete), (post_delete, _deleted)):
            if concrete(model) in watched:
                signal.connect(receiver, sender=model)
            else:
                signal.disconnect(receiver, sender=model)


def _request_started(**_: Any) -> None:
    """What a process that crashed left in the outbox must not wait for the next write."""
    if not compat.in_test_environment():
        with suppress(SettingsError):
            get_backend().outbox.catch_up()


def _batch(instance: Model, using: str) -> Any:
    return (compat.atomic_blocks(connections[using]) or [instance])[-1]


def _will_delete(sender: type[Model], instance: Model, using: str, **_: Any) -> None:
    # A row with the same key in another database, such as an archive, is not the same thing.
    if using != router.db_for_write(sender):
        return
    users, items = _deleting.setdefault(_batch(instance, using), ([], []))
    for keys, registry in ((users, [conf().users]), (items, conf().registry)):
        for registration in registry:
            if concrete(registration.model) is concrete(sender):
                keys.append(registration.key_of(getattr(instance, registration.attname)))


def _deleted(instance: Model, using: str, **_: Any) -> None:
    if keys := _deleting.pop(_batch(instance, using), None):
        get_backend().erase(*keys, using=using)


def _logged_in(request: Any, user: Model, **_: Any) -> None:
    session = getattr(request, "session", None)
    if session is not None and (guest := session.get(SESSION_KEY)):
        account = conf().users.key(user)
        get_backend().write(Write("merge", {"guest": guest, "account": account}))
        del session[SESSION_KEY]


def _setting_changed(setting: str, **_: Any) -> None:
    if setting in ("ALSOLIKED", "AUTH_USER_MODEL"):
        backends.reset()
        connect()


def migrated(using: str, plan: Any = None, **_: Any) -> None:
    """Also covers projects that test without migrations, new options, and newer store formats."""
    undone = any(backwards and step.app_label == "alsoliked" for step, backwards in plan or ())
    if using == conf().database and not undone:
        get_backend().set_up()

"""Following the project: its deletes, logins, migrations and settings."""

from typing import Any
from weakref import WeakKeyDictionary

from django.apps import apps
from django.contrib.auth.signals import user_logged_in
from django.core.signals import setting_changed
from django.db import connections, router
from django.db.models import Model
from django.db.models.signals import post_delete, pre_delete

from alsoliked.django import storage as stores
from alsoliked.django.conf import SettingsError, conf
from alsoliked.django.erasing import remove
from alsoliked.django.identity import SESSION_KEY
from alsoliked.django.kinds import concrete
from alsoliked.django.storage import storage

# Django announces every row of a delete before it deletes any, inside one atomic block. Rows are
# gathered under that block, so they go in one write, and a delete that fails leaves none behind.
_doomed: WeakKeyDictionary[Any, tuple[list[str], list[str]]] = WeakKeyDictionary()


def connect() -> None:
    user_logged_in.connect(_logged_in)
    setting_changed.connect(_setting_changed)
    try:
        watched = {concrete(kind.model) for kind in (conf().users, *conf().kinds)}
    except SettingsError:
        watched = set()  # The system check reports it.
    # Model by model: a receiver for all would cost every other model its fast deletes.
    for model in apps.get_models():
        for signal, receiver in ((pre_delete, _will_delete), (post_delete, _deleted)):
            if concrete(model) in watched:
                signal.connect(receiver, sender=model)
            else:
                signal.disconnect(receiver, sender=model)


def _will_delete(sender: type[Model], instance: Model, using: str, **_: Any) -> None:
    # A row with the same key in another database, such as an archive, is not the same thing.
    if using != router.db_for_write(sender):
        return
    users, items = _doomed.setdefault(connections[using].atomic_blocks[-1], ([], []))
    for keys, kinds in ((users, [conf().users]), (items, conf().kinds)):
        for kind in kinds:
            if concrete(kind.model) is concrete(sender):
                keys.append(kind.key_of(getattr(instance, kind.attname)))


def _deleted(using: str, **_: Any) -> None:
    blocks = connections[using].atomic_blocks
    if blocks and (keys := _doomed.pop(blocks[-1], None)):
        remove(*keys, using=using)


def _logged_in(request: Any, user: Model, **_: Any) -> None:
    session = getattr(request, "session", None)
    if session is not None and (guest := session.get(SESSION_KEY)):
        account = conf().users.key(user)
        storage().erase(lambda store: store.merge(guest, account))
        del session[SESSION_KEY]


def _setting_changed(setting: str, **_: Any) -> None:
    if setting in ("ALSOLIKED", "AUTH_USER_MODEL"):
        stores.reset()
        connect()


def migrated(using: str, plan: Any = None, **_: Any) -> None:
    """Also covers projects that test without migrations, new options, and newer store formats."""
    undone = any(backwards and step.app_label == "alsoliked" for step, backwards in plan or ())
    if using == conf().database and not undone:
        storage().set_up()

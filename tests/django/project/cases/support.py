from contextlib import contextmanager
from io import StringIO

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import call_command
from django.test import RequestFactory, override_settings
from shop.models import Member

from alsoliked.django import taste

IS_SEPARATE = "URL" in settings.ALSOLIKED


def members(names):
    return [Member.objects.create(name=name) for name in names.split()]


def made(model, titles):
    return [model.objects.create(title=title) for title in titles.split()]


def likes(user, *objects):
    for one in objects:
        taste(user).like(one)


def guest_request():
    request = RequestFactory().get("/")
    request.user, request.session = AnonymousUser(), SessionStore()
    return request


def configured(**keys):
    return override_settings(ALSOLIKED={**settings.ALSOLIKED, **keys})


def run(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


@contextmanager
def heard(signal, **options):
    """The keyword arguments of each time that it is sent."""
    calls = []

    def note(signal, **told):
        calls.append(told)

    signal.connect(note, **options)
    try:
        yield calls
    finally:
        signal.disconnect(note, **options)

"""A site that is not under test, from before its first migration to after its last."""

import sys
from contextlib import suppress
from pathlib import Path
from unittest import TestCase, mock

from cases.support import IS_SEPARATE, guest_request, heard, likes, made, members, run
from django.contrib.auth import login
from django.db import connection, transaction
from shop.models import Book, Member

from alsoliked import AlsolikedError, InputError
from alsoliked.django import counts, get_store, signals, taste, top

check = TestCase()
assert "numba" not in sys.modules, "every management command would pay for the engine"
with check.assertRaisesRegex(AlsolikedError, "manage.py migrate"):
    top(Book)
run("migrate", "--run-syncdb")
(me, leaver), (dune, emma) = members("me leaver"), made(Book, "Dune Emma")
likes(leaver, dune, emma)

with heard(signals.liked) as calls:
    with suppress(KeyError), transaction.atomic():
        likes(me, emma)
        raise KeyError
    with transaction.atomic():
        assert taste(me).like(dune) is (None if IS_SEPARATE else True)
        assert counts(dune).likes == (1 if IS_SEPARATE else 2)
        with check.assertRaisesRegex(InputError, "scale"):
            taste(me).rate(dune, 50)
assert [call["instance"] for call in calls] == ([dune] if IS_SEPARATE else [emma, dune])
assert taste(me).likes() == [dune]
assert taste(me).recommended(Book, fallback=False) == [emma]

request = guest_request()
with transaction.atomic():
    taste(request).bookmark(emma)
    login(request, me)
assert taste(me).bookmarks() == [emma]

with suppress(KeyError), transaction.atomic():
    Member.objects.all().delete()
    raise KeyError
assert counts(dune).likes == 2
if connection.vendor == "sqlite":
    connection.cursor().execute("PRAGMA journal_mode = WAL")
likes(last := Member.objects.create(name="last"), dune)
key = f"user:{last.pk}"
Member.objects.exclude(name="me").delete()
assert get_store().users == [f"user:{me.pk}"]
if connection.vendor == "sqlite":
    for file in Path(connection.settings_dict["NAME"]).parent.iterdir():
        assert key.encode() not in file.read_bytes(), file

run("migrate")
with mock.patch("builtins.input", return_value="no"):
    run("flush")
assert get_store().status().events == 2
with mock.patch("builtins.input", return_value="yes"):
    run("flush")
assert get_store().status().events == (2 if IS_SEPARATE else 0)
if IS_SEPARATE:
    with mock.patch.dict(sys.modules, pytest=object()):
        assert get_store().status().events == 0, "plain pytest must get the stand-in"
    with mock.patch.dict(connection.settings_dict, NAME="test_site"):
        assert get_store().status().events == 0, "so must whatever uses a test database"
run("migrate", "alsoliked", "zero")
assert not [name for name in connection.introspection.table_names() if "alsoliked" in name]
print("All as expected.")

"""Django's undocumented names: they are there today, and the app outlives their going."""

from contextlib import suppress
from types import SimpleNamespace
from unittest import mock

from django.db import connection, transaction
from django.db.models.sql.compiler import SQLCompiler
from django.test import TestCase, utils
from shop.models import Book

from alsoliked.django import compat, fetching, get_store, top
from cases.support import likes, made, members


class Compat(TestCase):
    def test_this_django_has_the_names(self):
        self.assertTrue(hasattr(utils._TestState, "saved_data"))
        self.assertTrue(compat.in_test_case(connection))
        self.assertFalse(compat.is_filtered(Book.objects.all()))
        (book,) = made(Book, "Dune")
        self.assertTrue(fetching.is_plain(Book.objects))
        self.assertEqual(fetching.fetch(Book.objects, [book.pk]), [book])
        with suppress(KeyError), transaction.atomic():
            transaction.on_commit(print)
            self.assertTrue(compat.awaits_commit(connection, print))
            raise KeyError
        self.assertFalse(compat.awaits_commit(connection, print))

    def test_tests_are_still_told_from_a_live_site(self):
        with mock.patch.object(utils, "_TestState", None):
            self.assertTrue(compat.in_test_environment())
            with self.settings(ALLOWED_HOSTS=["shop.example"]):
                self.assertFalse(compat.in_test_environment())

    def test_a_connection_with_only_documented_methods_will_do(self):
        names = "cursor", "get_autocommit", "connection"
        bare = SimpleNamespace(**{name: getattr(connection, name) for name in names})
        self.assertIs(compat.driver_connection(bare), connection.connection)
        self.assertTrue(compat.in_atomic_block(bare))
        self.assertTrue(compat.awaits_commit(bare, print))

    def test_deletes_do_without_atomic_blocks(self):
        (me,), books = members("me"), made(Book, "Dune Emma")
        likes(me, *books)
        with mock.patch.object(compat, "atomic_blocks", return_value=[]):
            Book.objects.all().delete()
        self.assertEqual(get_store().events_of(f"user:{me.pk}"), [])

    def test_lists_do_without_the_compiler(self):
        (me,), books = members("me"), made(Book, "Dune")
        likes(me, *books)
        changed = [AttributeError, {}]
        with (
            mock.patch.dict(fetching._compiled, clear=True),
            mock.patch.object(SQLCompiler, "get_converters", side_effect=changed),
        ):
            self.assertEqual(top(Book), books)

"""The models are in one database, and the store in another."""

from contextlib import suppress

from cases.support import likes, made, members
from django.db import connections, transaction
from django.test import TransactionTestCase
from shop.models import Book

from alsoliked.django import get_store


class TwoDatabases(TransactionTestCase):
    databases = "__all__"

    def test_only_a_committed_delete_of_the_real_row_removes_its_likes(self):
        (me,), (book,) = members("me"), made(Book, "Dune")
        likes(me, book)
        self.assertNotIn("alsoliked_events", connections["default"].introspection.table_names())
        Book.objects.using("other").create(pk=book.pk).delete()
        with suppress(KeyError), transaction.atomic():
            Book.objects.all().delete()
            raise KeyError
        self.assertEqual(get_store().status().events, 1)
        book.delete()
        self.assertEqual(get_store().status().events, 0)

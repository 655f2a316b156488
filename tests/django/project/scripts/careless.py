"""A test that asks for no database, so that the runner makes none."""

import unittest

from shop.models import Book, Member

from alsoliked.django import taste


class Careless(unittest.TestCase):
    def test_liking_real_rows(self):
        taste(Member.objects.create(name="me")).like(Book.objects.create())

from datetime import timedelta

from django.test import TestCase
from django.utils import timezone
from shop.models import Book, Movie

import alsoliked
from alsoliked.django import atrending, get_store, taste, trending
from alsoliked.ranking.shelves.questions import shelf_questions
from cases.support import guest_request, made, members


def met(user, book, type, days_ago):
    taste(user).record(book, type, time=timezone.now() - timedelta(days_ago))


def reasons(objects):
    return [one.recommendation.reason for one in objects]


class Time(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.me, *others = members("me bo cy di")
        cls.first, cls.second, cls.third, cls.diary = made(Book, "First Second Third Diary")
        (cls.alien,) = made(Movie, "Alien")
        for user in others:
            for days_ago, book in ((30, cls.first), (20, cls.second), (10, cls.third)):
                met(user, book, "purchase", days_ago)
        for days_ago in (90, 60, 30):
            met(cls.me, cls.diary, "purchase", days_ago)
        met(cls.me, cls.alien, "view", 3)
        met(cls.me, cls.third, "view", 2)
        met(cls.me, cls.first, "purchase", 1)

    def test_up_next_follows_a_persons_steps_or_a_visit(self):
        (book,) = taste(self.me).up_next(Book)
        self.assertEqual((book, book.recommendation.because[0]), (self.second, self.first))
        guest = taste(guest_request())
        self.assertEqual(guest.up_next(Book, 1, items=[self.first, self.second]), [self.third])

    def test_buy_again_has_only_what_was_had_and_says_what_is_due(self):
        books = taste(self.me).buy_again(Book)
        self.assertEqual(books, [self.diary, self.first])
        self.assertEqual(reasons(books), ["Due again", "You have had this before"])
        self.assertEqual(taste(self.me).buy_again(Book.objects.filter(title="First")), [self.first])
        self.assertEqual(taste(guest_request()).buy_again(Book), [])

    def test_history_is_newest_first_by_type_and_model(self):
        mine = taste(self.me)
        self.assertEqual(mine.history(Book), [self.first, self.third, self.diary])
        self.assertEqual(mine.history(Book, 1, offset=1), [self.third])
        self.assertEqual(mine.history(Movie, types="view"), [self.alien])
        met(self.me, self.second, "view", 0)
        self.assertEqual(books := mine.history(Book, types=["view"]), [self.second, self.third])
        self.assertEqual(reasons(books), ["From your history"] * 2)

    def test_a_shelf_of_what_was_recently_viewed(self):
        get_store().set_shelf("recent", ask="history", types="view")
        (book,) = taste(self.me).shelf("recent", Book)
        self.assertEqual((book, book.recommendation.because), (self.third, ()))
        self.assertEqual(taste(guest_request()).shelf("recent", Book), [])

    def test_trending_is_the_stores_list_among_one_model(self):
        listed = [result.id for result in get_store().trending() if "book" in result.id]
        self.assertEqual([f"shop.book:{book.pk}" for book in trending(Book)], listed)
        self.assertEqual(reasons(trending(Book)), ["Trending"] * 4)

    async def test_async_twins(self):
        mine = taste(self.me)
        self.assertEqual(await mine.aup_next(Book), [self.second])
        self.assertEqual(reasons(await mine.abuy_again(Book, 1)), ["Due again"])
        self.assertEqual(await mine.ahistory(Movie), [self.alien])
        self.assertEqual(reasons(await atrending(Book, 1)), ["Trending"])

    def test_every_declared_question_can_be_asked_by_its_name(self):
        for question in shelf_questions():
            options = {"items": self.first} if question == "similar_items" else {}
            with self.subTest(question):
                self.assertTrue(all(reasons(taste(self.me).ask(question, Book, **options)) or [0]))
        with self.assertRaisesRegex(alsoliked.InputError, "up_next"):
            taste(self.me).ask("upnext", Book)

from datetime import UTC, datetime
from unittest import mock, skipIf

from django.core import checks
from django.core.management import CommandError
from django.db import connection
from django.test import SimpleTestCase, TestCase, override_settings
from shop.models import Book, Draft, Movie, Order, OrderLine, Review

from alsoliked.django import get_store, similar, taste, top
from cases.support import IS_SEPARATE, configured, likes, made, members, run


class Checks(SimpleTestCase):
    def assert_problem(self, code, text):
        problem = checks.run_checks(tags=["alsoliked"])[0]
        self.assertEqual(problem.id, f"alsoliked.{code}")
        self.assertIn(text, problem.msg)
        self.assertNotIn("hush", problem.msg)

    def test_good_settings_pass(self):
        with configured(OPTIONS={"model": "item-knn", "weights": {"wish": 2}, "threads": 1}):
            self.assertEqual(checks.run_checks(), [])

    def test_each_bad_setting_is_named(self):
        for keys, code, text in [
            ({"models": []}, "E001", 'Did you mean "MODELS"?'),
            ({"AUTO_REFRESH": "no"}, "E001", "True or False"),
            ({"MODELS": []}, "E002", "must list your models"),
            ({"MODELS": "shop.Book"}, "E002", "must list your models"),
            ({"MODELS": [Book]}, "E002", "takes labels"),
            ({"MODELS": ["shop.Boook"]}, "E002", 'Did you mean "shop.Book"?'),
            ({"MODELS": ["Book"]}, "E002", "not an installed model"),
            ({"MODELS": ["auth.User"]}, "E002", "List shop.Member"),
            ({"MODELS": {"shop.Book": "x", "shop.Movie": "x"}}, "E002", "one stored name"),
            ({"DATABASE": "other"}, "E003", 'no "other"'),
            ({"URL": "mysql://me:hush@127.0.0.1/shop"}, "E003", "cannot be kept in mysql"),
            ({"NAMESPACE": "My Shop"}, "E003", "namespace"),
            ({"OPTIONS": {"wieghts": {}}}, "E004", 'Did you mean "weights"?'),
            ({"OPTIONS": {"model": "magic"}}, "E004", 'Unknown model "magic"'),
            ({"OPTIONS": {"separator": ";"}}, "E004", "for reading files"),
            ({"ATTRIBUTE": "score"}, "E005", 'shop.Book has a "score"'),
        ]:
            with self.subTest(keys), configured(**keys):
                self.assert_problem(code, text)

    @override_settings(ALSOLIKED=None)
    def test_no_settings(self):
        self.assert_problem("E001", 'ALSOLIKED = {"MODELS"')

    def test_another_kind_of_database_needs_a_url(self):
        with configured(URL=None), mock.patch.object(connection, "vendor", "mysql"):
            self.assert_problem("E003", 'Set ALSOLIKED["URL"]')

    @skipIf(IS_SEPARATE, "the stand-in is no database of Django's")
    def test_a_test_with_no_database_cannot_reach_the_store(self):
        with self.assertRaisesMessage(AssertionError, "not allowed in SimpleTestCase"):
            get_store().like("user:1", "shop.book:1")


@configured(OPTIONS={"weights": {"wish": 2}, "scale": 10, "model": "item-knn"}, ATTRIBUTE="match")
class Options(TestCase):
    def setUp(self):
        (self.me, self.friend), self.books = members("me friend"), made(Book, "Dune Emma")

    def test_a_weight_declares_its_type(self):
        for book in self.books:
            taste(self.friend).record(book, "wish")
        taste(self.me).rate(self.books[0], 9)
        self.assertEqual(taste(self.me).recommended(Book)[0].match.source, "item-knn")

    def test_what_is_left_out_goes_back_to_its_default(self):
        self.assertEqual(get_store().settings.rules.weights, {"wish": 2})
        with configured(OPTIONS={"weights": {"view": 1}}):
            model, rules, _ = get_store().settings
        self.assertEqual((model.name, rules.weights), ("ease", {"view": 1}))

    def test_without_auto_refresh_lists_wait_for_the_command(self):
        if IS_SEPARATE:
            self.skipTest("the stand-in is always current")
        with configured(AUTO_REFRESH=False):
            likes(self.me, self.books[0])
            self.assertEqual(top(Book), [])
            run("alsoliked_refresh")
            self.assertEqual(top(Book), self.books[:1])

    def test_a_renamed_model_can_keep_its_likes(self):
        movie = Movie.objects.create(pk=self.books[0].pk)
        likes(self.me, self.books[0])
        with configured(MODELS={"shop.Movie": "shop.book"}):
            self.assertEqual(top(Movie), [movie])


class Commands(TestCase):
    LINES = (
        *("alsoliked_import", "shop.OrderLine", "--type=purchase", "--user=order__customer"),
        *("--value=quantity", "--time=order__placed", "--basket=order"),
    )
    PLACED = datetime(2026, 5, 17, 9, 30, tzinfo=UTC)

    @classmethod
    def setUpTestData(cls):
        cls.me, cls.friend = members("me friend")
        cls.dune, cls.emma, cls.ubik = made(Book, "Dune Emma Ubik")
        for customer, is_paid, books in [
            (cls.me, True, [cls.dune]),
            (cls.friend, True, [cls.dune, cls.emma]),
            (None, True, [cls.emma, cls.ubik]),
            (cls.me, False, [cls.ubik]),
        ]:
            order = Order.objects.create(customer=customer, is_paid=is_paid, placed=cls.PLACED)
            for book in books:
                order.orderline_set.create(book=book, quantity=24)

    def test_importing_order_lines(self):
        self.assertEqual(run(*self.LINES, "--filter=order__is_paid=True"), "Events imported: 5.\n")
        (event,) = get_store().events_of(f"user:{self.me.pk}")
        self.assertEqual(event[2:5], ("purchase", 24, self.PLACED.timestamp()))
        self.assertEqual(taste(self.me).recommended(Book, fallback=False), [self.emma])
        self.assertEqual(similar(self.ubik, by="basket"), [self.emma])
        self.assertEqual(run(*self.LINES), "Events imported: 1. Already there: 5.\n")

    def test_a_purchase_that_was_recorded_is_not_imported_again(self):
        for line in OrderLine.objects.filter(order__customer=self.friend):
            retry_id = line if line.book == self.dune else None
            taste(self.friend).record(
                line.book, "purchase", value=24, basket=line.order, id=retry_id
            )
        run(*self.LINES)
        self.assertEqual(
            [e.value for e in get_store().events_of(f"user:{self.friend.pk}")], [24, 24]
        )

    def test_a_purchase_that_was_imported_is_not_recorded_again(self):
        run(*self.LINES)
        order = Order.objects.get(customer=self.friend)
        taste(self.friend).record(self.dune, "purchase", value=24, basket=order)
        self.assertEqual(
            [e.value for e in get_store().events_of(f"user:{self.friend.pk}")], [24, 24]
        )

    def test_an_import_does_not_bring_back_what_was_unrecorded(self):
        run(*self.LINES)
        taste(self.friend).unrecord(self.dune, "purchase")
        run(*self.LINES)
        self.assertEqual(len(get_store().events_of(f"user:{self.friend.pk}")), 1)

    def test_an_edited_row_replaces_its_event(self):
        run(*self.LINES)
        OrderLine.objects.filter(order__customer=self.friend, book=self.emma).update(quantity=2)
        self.assertEqual(run(*self.LINES), "Events imported: 1. Already there: 5.\n")
        events = get_store().events_of(f"user:{self.friend.pk}")
        self.assertCountEqual([event.value for event in events], [24, 2])

    def test_a_guests_order_that_an_account_claims_is_imported_for_it(self):
        run(*self.LINES)
        Order.objects.filter(customer=None).update(customer=self.me)
        self.assertEqual(run(*self.LINES), "Events imported: 2. Already there: 4.\n")

    def test_a_path_to_several_rows_makes_an_event_of_each(self):
        Order.objects.get(customer=self.friend).orderline_set.create(book=self.dune)
        arguments = "alsoliked_import", "shop.Order", "--type=purchase", "--item=orderline__book"
        self.assertIn("Events imported: 5.", run(*arguments))
        self.assertIn("Events imported: 0. Already there: 5.", run(*arguments))

    def test_an_import_does_not_bring_back_the_forgotten(self):
        taste(self.friend).forget()
        self.assertIn("Of forgotten users: 2", run(*self.LINES))

    def test_without_a_basket_a_row_needs_a_user(self):
        self.assertEqual(
            run(*self.LINES[:4]), "Events imported: 4. With no user, item or rating: 2.\n"
        )

    def test_importing_ratings_finds_the_foreign_keys(self):
        (movie,) = made(Movie, "Alien")
        self.assertIn("imported: 0", run("alsoliked_import", "shop.Review", "--rating=stars"))
        for stars in ("2", "4.5", None):
            Review.objects.create(author=self.me, movie=movie, stars=stars)
        run("alsoliked_import", "shop.Review", "--rating=stars")
        self.assertEqual(taste(self.me).rating(movie), 4.5)

    def test_each_mistake_in_an_import_is_named(self):
        for arguments, message in [
            (["shop.Line"], "not an installed model"),
            (["shop.OrderLine"], "no foreign key to shop.Member. Name the field with --user"),
            (["shop.OrderLine", "--user=order__custmer"], 'Did you mean "customer"?'),
            (["shop.OrderLine", "--user=order"], "not a relation to shop.Member"),
            (["shop.Review", "--value=movie"], "not a number"),
            (["shop.Review", "--time=stars"], "not a date"),
            (["shop.Review", "--time=stars__x"], "stars is not a relation"),
            (["shop.Review", "--filter=stars"], "LOOKUP=VALUE"),
            (["shop.Review", "--filter=stars=many"], "must be a decimal"),
            (["shop.Review", "--filter=colour=red"], "Cannot resolve keyword"),
            (["shop.Review", "--filter=stars__isnull=maybe"], "True or False"),
        ]:
            with self.subTest(message), self.assertRaisesMessage(CommandError, message):
                run("alsoliked_import", *arguments, "--type=view")

    def test_a_sweep_erases_only_rows_that_are_gone(self):
        (draft,), (movie,), (leaver,) = made(Draft, "Plan"), made(Movie, "Alien"), members("leaver")
        likes(self.me, self.dune, draft, movie)
        likes(leaver, self.dune)
        Draft.objects.update(is_published=False)
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM shop_movie")
            cursor.execute("DELETE FROM shop_member WHERE name = 'leaver'")
        self.assertEqual(
            run("alsoliked_refresh"), "Up to date. Events: 4. People: 2. Objects: 3.\n"
        )
        self.assertEqual(
            run("alsoliked_refresh", "--sweep"),
            "Erased. Users: 1. Objects: 1.\nUp to date. Events: 2. People: 1. Objects: 2.\n",
        )

    def test_evaluate(self):
        with self.assertRaisesMessage(CommandError, "no events yet"):
            run("alsoliked_evaluate")
        get_store().record_many(
            {"user": f"user:{user}", "item": f"shop.book:{item}", "type": "like"}
            for user in range(60)
            for item in range(user % 6, 60, 6)
        )
        report = run("alsoliked_evaluate", "-n5", "--split=random")
        self.assertRegex(report, r"(?i)ndcg@5")
        with self.assertRaisesMessage(CommandError, 'Unknown model "magic"'):
            run("alsoliked_evaluate", "--model=magic")
        with self.assertRaisesMessage(CommandError, "needs baskets"):
            run("alsoliked_evaluate", "--task=bought-together")

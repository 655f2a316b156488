from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from threading import Event
from unittest import skipIf
from uuid import UUID
from zoneinfo import ZoneInfo

from django.contrib.auth import alogin, login
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import SynchronousOnlyOperation
from django.db import connection, transaction
from django.db.models.signals import pre_delete
from django.template import Context, Engine
from django.test import TestCase, TransactionTestCase
from django.utils.functional import SimpleLazyObject
from shop import models
from shop.models import Book, Member, Movie, Novel, Order, Paperback, Shelf

from alsoliked import InputError
from alsoliked.django import (
    acounts,
    asimilar,
    atop,
    counts,
    disliked_by,
    get_store,
    liked_by,
    signals,
    similar,
    taste,
    top,
)
from cases.support import IS_SEPARATE, guest_request, heard, likes, made, members

MARKS = {"like": "liked", "dislike": "disliked", "hide": "hidden", "bookmark": "bookmarked"}
LISTS = {"like": "likes", "dislike": "dislikes", "hide": "hidden", "bookmark": "bookmarks"}


class Shop(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.me, cls.friend = members("me friend")
        cls.dune, cls.emma = made(Book, "Dune Emma")

    def events(self, user):
        return get_store().events_of(f"user:{user.pk}")


class Writes(Shop):
    def test_each_mark_with_its_test_list_undo_and_signals(self):
        mine = taste(self.me)
        told = {"sender": Book, "instance": self.dune, "user": self.me}
        for mark, done in MARKS.items():
            with self.subTest(mark), heard(getattr(signals, done)) as did:
                self.assertEqual([getattr(mine, mark)(self.dune) for _ in "12"], [True, False])
                self.assertTrue(getattr(mine, f"has_{done}")(self.dune))
                self.assertEqual(getattr(mine, LISTS[mark])(Book), [self.dune])
                getattr(taste(self.friend), mark)(self.dune)
                shared = getattr(mine, f"{LISTS[mark]}_in_common_with")(self.friend)
                self.assertEqual(shared, [self.dune])
                with heard(getattr(signals, f"un{done}")) as undid:
                    undone = [getattr(mine, f"un{mark}")(self.dune) for _ in "12"]
                self.assertEqual(undone, [True, False])
                self.assertFalse(getattr(mine, f"has_{done}")(self.dune))
                self.assertEqual((did, undid), ([told, {**told, "user": self.friend}], [told]))

    def test_a_receiver_can_choose_its_model_by_label(self):
        with heard(signals.liked, sender="shop.Movie") as calls:
            likes(self.me, self.dune, *made(Movie, "Alien"))
        self.assertEqual([call["sender"] for call in calls], [Movie])

    def test_counts_follow_a_change_of_mind(self):
        likes(self.me, self.dune)
        likes(self.friend, self.dune)
        taste(self.me).dislike(self.dune)
        self.assertEqual((counts(self.dune).likes, counts(self.dune).dislikes), (1, 1))
        self.assertEqual(disliked_by(self.dune), [self.me])

    def test_ratings(self):
        mine = taste(self.me)
        with heard(signals.rated) as calls:
            mine.rate(self.dune, 2)
            mine.rate(self.dune, Decimal("4.5"))
        self.assertEqual([call["rating"] for call in calls], [2, 4.5])
        self.assertEqual(mine.rating(self.dune), 4.5)
        with self.assertRaisesMessage(InputError, "outside this store's scale"):
            mine.rate(self.dune, 9)
        self.assertTrue(mine.unrate(self.dune))
        self.assertIsNone(mine.rating(self.dune))

    def test_a_retried_event_counts_once(self):
        order, mine = Order.objects.create(), taste(self.me)
        with heard(signals.recorded) as calls:
            for _ in "12":
                mine.record(self.dune, "purchase", value=2, id=order)
        self.assertEqual([(call["type"], call["value"]) for call in calls], [("purchase", 2)])
        self.assertEqual(len(self.events(self.me)), 1)
        self.assertTrue(mine.unrecord(self.dune, "purchase"))
        self.assertEqual(self.events(self.me), [])

    def test_a_time_with_no_zone_is_in_the_projects(self):
        taste(self.me).record(self.dune, "view", time=datetime(2026, 1, 1, 9))
        taste(self.me).record(self.dune, "view", time=date(2026, 1, 1))
        midnight = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
        self.assertEqual([e.time for e in self.events(self.me)], [midnight, midnight - 9 * 3600])

    def test_a_rolled_back_block_leaves_nothing_even_in_lists(self):
        likes(self.me, self.dune)
        with suppress(KeyError), transaction.atomic():
            likes(self.me, self.emma)
            self.assertEqual(similar(self.dune), [self.emma])
            raise KeyError
        self.assertEqual((taste(self.me).likes(), similar(self.dune)), ([self.dune], []))

    def test_running_commit_callbacks_repeats_nothing(self):
        with self.captureOnCommitCallbacks(execute=True):
            taste(self.me).record(self.dune, "view")
        self.assertEqual(len(self.events(self.me)), 1)

    def test_forgetting_keeps_the_account_and_no_template_can_do_it(self):
        likes(self.me, self.dune)
        page = Engine().from_string("{{ mine.forget }}{{ mine.likes|length }}")
        self.assertEqual(page.render(Context({"mine": taste(self.me)})), "1")
        taste(self.me).forget()
        self.assertEqual(taste(self.me).likes(), [])
        self.assertTrue(taste(self.me).like(self.dune))


class Keys(Shop):
    def assert_round_trip(self, *objects):
        """Liked as they were made, and found as the database gives them back."""
        model = type(objects[0])
        likes(self.friend, self.dune, *objects)
        stored = list(model.objects.all())
        self.assertEqual(len(stored), len(objects))
        self.assertCountEqual(top(model, n=50), stored)
        self.assertCountEqual(
            similar(self.dune, model.objects.exclude(pk__in=[]), 50, offset=1),
            similar(self.dune, model, 50)[1:],
        )
        self.assertCountEqual(taste(self.friend).likes(model, n=50), stored)
        model.objects.all().delete()
        self.assertEqual(len(self.events(self.friend)), 1)

    def test_text(self):
        names = ["a", "a ", " a", "A", "", "7", "007", "7.0", "a%20", "a,b", "x:y", "é", "e\u0301"]
        self.assert_round_trip(*(models.Tag.objects.create(name=name) for name in names))

    def test_decimal(self):
        self.assert_round_trip(*(models.Price.objects.create(pk=n) for n in ("1.5", 100, 0)))

    def test_datetime(self):
        start = datetime(2026, 1, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo"))
        self.assert_round_trip(models.Slot.objects.create(pk=start))

    def test_bytes(self):
        self.assert_round_trip(*(models.Blob.objects.create(pk=b) for b in (b"\0\xff", b"a")))

    def test_composite(self):
        self.assert_round_trip(*(self.dune.edition_set.create(name=n) for n in ("a", "a,1")))

    def test_one_to_one_with_a_uuid(self):
        self.assert_round_trip(models.Cover.objects.create(owner_id=self.me.pk.hex.upper()))

    def test_a_number_given_as_text(self):
        self.assert_round_trip(Movie.objects.create(pk="0900"))

    def test_a_key_too_long_to_store_is_refused_and_can_still_be_deleted(self):
        tag = models.Tag.objects.create(name="x" * 600)
        with self.assertRaisesMessage(InputError, "longer than 512"):
            taste(self.me).like(tag)
        self.assertEqual(tag.delete()[0], 1)

    def test_a_proxy_is_the_same_object(self):
        likes(self.me, Paperback.objects.get(title="Dune"))
        self.assertEqual(taste(self.me).likes(Book), [self.dune])
        self.assertIs(type(top(Paperback)[0]), Paperback)


class Deletes(Shop):
    def test_a_deleted_user_is_forgotten_as_a_person_and_as_an_object(self):
        likes(self.me, self.dune, self.friend)
        likes(self.friend, self.dune, self.emma)
        Member.objects.filter(name="friend").delete()
        self.assertEqual(get_store().users, [f"user:{self.me.pk}"])
        self.assertEqual(get_store().items, [f"shop.book:{self.dune.pk}"])
        self.assertEqual(counts(self.dune).likes, 1)

    def test_cascades_and_proxies_remove_objects(self):
        shelf = Shelf.objects.create()
        shelf.books.add(self.dune)
        likes(self.me, self.dune, self.emma)
        shelf.delete()
        Paperback.objects.get(title="Emma").delete()
        self.assertEqual(self.events(self.me), [])

    def test_a_parent_that_is_kept_keeps_its_likes(self):
        kept, gone = made(Novel, "Kept Gone")
        likes(self.me, kept, gone)
        kept.delete(keep_parents=True)
        gone.delete()
        self.assertEqual([book.title for book in taste(self.me).likes()], ["Kept"])
        self.assertEqual(len(self.events(self.me)), 1)

    def test_a_key_used_again_starts_afresh(self):
        tag = models.Tag.objects.create(name="new")
        likes(self.me, tag)
        tag.delete()
        tag = models.Tag.objects.create(name="new")
        likes(self.friend, tag)
        self.assertEqual((liked_by(tag), top(models.Tag)), ([self.friend], [tag]))

    def test_a_bulk_delete_is_one_write(self):
        books = Book.objects.bulk_create(Book(title="bulk") for _ in range(50))
        likes(self.me, *books)
        before = get_store().status().pending_changes
        Book.objects.filter(title="bulk").delete()
        # One change for the person and one for the catalogue.
        self.assertEqual(get_store().status().pending_changes, before + 2)
        self.assertEqual(self.events(self.me), [])

    def test_a_delete_that_fails_is_not_carried_out_by_the_next(self):
        def refuse(**_):
            raise KeyError

        likes(self.me, self.dune, self.emma)
        pre_delete.connect(refuse, sender=Book)
        with self.assertRaises(KeyError), transaction.atomic():
            self.dune.delete()
        pre_delete.disconnect(refuse, sender=Book)
        self.emma.delete()
        self.assertEqual(taste(self.me).likes(), [self.dune])

    def test_other_models_keep_their_fast_deletes(self):
        with self.assertNumQueries(1):
            models.Review.objects.all().delete()


class Guests(Shop):
    def test_reading_makes_no_session(self):
        request = guest_request()
        likes(self.friend, self.dune)
        self.assertEqual(taste(request).recommended(Book), [self.dune])
        self.assertFalse(taste(request).unlike(self.dune))
        self.assertFalse(request.session.modified)

    def test_guests_are_kept_apart(self):
        one, other = guest_request(), guest_request()
        with heard(signals.liked) as calls:
            likes(one, self.dune)
        self.assertEqual((taste(one).likes(), taste(other).likes()), ([self.dune], []))
        self.assertEqual((counts(self.dune).likes, liked_by(self.dune)), (1, []))
        self.assertIsNone(calls[0]["user"])
        taste(one).forget()
        self.assertEqual(counts(self.dune).likes, 0)

    def test_requests_from_one_form_are_one_guest_and_the_next_visit_is_another(self):
        for secret, token, count in [("a", "x", 1), ("a", "x", 1), ("a", "y", 2), ("b", "x", 3)]:
            request = guest_request()
            request.COOKIES["csrftoken"], request.POST = secret, {"csrfmiddlewaretoken": token}
            likes(request, self.dune)
            self.assertEqual(counts(self.dune).likes, count)

    def test_login_merges_and_the_later_mark_stays(self):
        request = guest_request()
        mine = taste(request)
        taste(self.me).dislike(self.dune)
        likes(request, self.dune)
        login(request, self.me)
        mine.like(self.emma)
        self.assertEqual(taste(self.me).likes(), [self.emma, self.dune])
        self.assertEqual(tuple(counts(self.dune)), (1, 0))

    def test_an_anonymous_user_can_read_but_has_nowhere_to_write(self):
        nobody = taste(SimpleLazyObject(AnonymousUser))
        self.assertEqual(nobody.likes(), [])
        with self.assertRaisesMessage(InputError, "Use taste(request)"):
            nobody.like(self.dune)


class Async(Shop):
    async def test_a_guests_visit(self):
        request = guest_request()
        for book in (self.dune, self.emma):
            await taste(self.friend).alike(book)
        await taste(request).alike(self.dune)
        await alogin(request, self.me)
        lazy = SimpleLazyObject(lambda: Member.objects.get(name="me"))
        (book,) = await taste(lazy).arecommended(Book)
        self.assertEqual(book.recommendation.reason, "Because of Dune")
        self.assertEqual(await asimilar(self.dune), [self.emma])
        self.assertEqual(await atop(Book, n=1), [self.dune])
        self.assertEqual((await acounts(self.dune)).likes, 2)

    async def test_every_method_has_an_async_version(self):
        names = {name for name in dir(taste(self.me)) if not name.startswith("_")}
        plain = {name for name in names if name[1:] not in names}
        self.assertEqual({f"a{name}" for name in plain}, names - plain)

    @skipIf(IS_SEPARATE, "a separate store does not use Django's connection")
    async def test_a_blocking_call_is_refused_as_a_query_would_be(self):
        with self.assertRaises(SynchronousOnlyOperation):
            taste(self.me).like(self.dune)


class Mistakes(Shop):
    def test_each_has_its_message(self):
        mine, (gone,) = taste(self.me), made(Book, "Gone")
        gone.delete()
        for message, call in [
            ('Add "shop.Order" to ALSOLIKED["MODELS"]', lambda: mine.like(Order.objects.create())),
            ("shop.Order is not registered", lambda: top(Order)),
            ("shop.Book is unsaved", lambda: mine.like(Book())),
            ("shop.Book is unsaved or deleted", lambda: similar(gone)),
            ("shop.Member is unsaved", lambda: taste(Member(name="new"))),
            ("shop.Order is unsaved", lambda: mine.record(self.dune, "view", basket=Order())),
            ("not the model itself", lambda: mine.like(Book)),
            ("saved model instance, not int", lambda: mine.like(1)),
            ("instance of shop.Member, not Book", lambda: taste(self.dune)),
            ("instance of shop.Member, not NoneType", lambda: taste(None)),
            ("not an instance of Book", lambda: mine.recommended(self.dune)),
            ("sliced", lambda: mine.recommended(Book.objects.all()[:5])),
            ("combined", lambda: top(Book.objects.union(Book.objects.all()))),
            ("values()", lambda: top(Book.objects.values("pk"))),
            ("queryset of shop.Member", lambda: mine.similar_users(Book)),
            ("several models", lambda: similar([self.dune, self.me])),
            ("n must be a whole number", lambda: top(Book, n=0)),
            ("n must be a whole number", lambda: top(Book, n=None)),
            ("offset must be a whole number", lambda: mine.likes(offset="1")),
            ('"purchse" is not known', lambda: mine.record(self.dune, "purchse")),
        ]:
            with self.subTest(message), self.assertRaisesMessage(InputError, message):
                call()
        self.assertEqual(self.events(self.me), [])


class RealTransactions(TransactionTestCase):
    """Keys start again in each test, so whichever runs later would see an earlier one's likes."""

    serialized_rollback = True

    def setUp(self):
        self.me = Member.objects.create(name="me", pk=UUID(int=1))
        self.book = Book.objects.create(pk=1)
        self.assertEqual(counts(self.book).likes, 0)

    def test_a_commit_keeps_all_but_an_inner_rollback(self):
        with transaction.atomic():
            likes(self.me, self.book)
            with suppress(KeyError), transaction.atomic():
                taste(self.me).dislike(self.book)
                raise KeyError
            taste(self.me).record(self.book, "view")
        types = [event.type for event in get_store().events_of(f"user:{self.me.pk}")]
        self.assertCountEqual(types, ["view", "like"])

    def test_a_delete_that_rolls_back_loses_nothing(self):
        likes(self.me, self.book)
        with suppress(KeyError), transaction.atomic():
            Book.objects.all().delete()
            Member.objects.all().delete()
            raise KeyError
        self.assertEqual((liked_by(self.book), top(Book)), ([self.me], [self.book]))


@skipIf(connection.vendor != "postgresql" or IS_SEPARATE, "only there do transactions overlap")
class OverlappingTransactions(TransactionTestCase):
    serialized_rollback = True

    def setUp(self):
        self.me, self.leaver = members("me leaver")
        self.dune, self.emma, self.shared = made(Book, "Dune Emma Shared")
        likes(self.me, self.dune, self.emma)
        likes(self.leaver, self.dune, self.shared)

    def cross(self, second_write):
        """One deletes and then needs a row. The other holds that row and then writes."""
        has_deleted, has_the_row = Event(), Event()
        row = Book.objects.filter(title="Shared")

        def first():
            with closing(connection), transaction.atomic():
                self.dune.delete()
                has_deleted.set()
                self.assertTrue(has_the_row.wait(60))
                row.update(score=1)

        with ThreadPoolExecutor() as pool:
            other = pool.submit(first)
            self.assertTrue(has_deleted.wait(60))
            with transaction.atomic():
                row.update(score=2)
                has_the_row.set()
                second_write()
            other.result()
        self.assertEqual(row.get().score, 1)

    def test_two_deletes_of_objects_do_not_deadlock(self):
        self.cross(self.emma.delete)
        self.assertEqual(get_store().events_of(f"user:{self.me.pk}"), [])

    def test_nor_does_the_delete_of_a_user_who_liked_the_same_object(self):
        self.cross(self.leaver.delete)
        self.assertEqual(counts(self.shared).likes, 0)

    def test_nor_does_a_login(self):
        request = guest_request()
        likes(request, self.shared)
        self.cross(lambda: login(request, self.me))
        self.assertEqual(taste(self.me).likes(), [self.shared, self.emma])

    def test_a_merge_that_had_to_wait_does_not_undo_a_later_forget(self):
        request, has_deleted, has_logged_in = guest_request(), Event(), Event()
        likes(request, self.shared)

        def hold_the_lock():
            with closing(connection), transaction.atomic():
                self.dune.delete()
                has_deleted.set()
                self.assertTrue(has_logged_in.wait(60))

        with ThreadPoolExecutor() as pool, transaction.atomic():
            other = pool.submit(hold_the_lock)
            self.assertTrue(has_deleted.wait(60))
            login(request, self.me)
            has_logged_in.set()
            other.result()
            taste(self.me).forget()
        self.assertEqual(taste(self.me).likes(), [])

    def test_the_projects_own_lock_timeout_stays_and_so_does_its_rollback(self):
        with suppress(KeyError), transaction.atomic(), connection.cursor() as cursor:
            taste(self.me).forget()
            cursor.execute("SET LOCAL lock_timeout = '7s'")
            self.dune.delete()
            self.assertEqual(cursor.execute("SHOW lock_timeout").fetchone(), ("7s",))
            raise KeyError
        self.assertEqual(len(taste(self.me).likes()), 2)

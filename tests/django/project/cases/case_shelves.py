import io
from datetime import date

import msgspec
from asgiref.sync import sync_to_async
from django.core.management import call_command
from django.test import TestCase
from shop.models import Book, Member, Movie

from alsoliked.django import audience, get_store, set_item, similar, taste
from alsoliked.django.outbox import _decode
from alsoliked.django.writes import Write
from cases.support import guest_request, likes, made, members


class Shelves(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.me, cls.near, cls.also, cls.far = members("me near also far")
        cls.dune, cls.solaris, cls.ubik, cls.emma = made(Book, "Dune Solaris Ubik Emma")
        (cls.alien,) = made(Movie, "Alien")
        likes(cls.me, cls.dune)
        likes(cls.near, cls.dune, cls.solaris, cls.alien)
        likes(cls.also, cls.dune, cls.solaris, cls.ubik)
        likes(cls.far, cls.emma)
        for book, price in ((cls.dune, 8), (cls.solaris, 9), (cls.ubik, 5)):
            set_item(book, fields={"price": price})

    def test_where_reaches_the_lists(self):
        self.assertEqual(similar(self.dune, where="price < item.price"), [self.ubik])

    def test_fields_come_with_the_recommendation(self):
        books = taste(self.me).recommended(Book, where="price > 6", fields="price")
        self.assertEqual([book.recommendation.fields for book in books], [{"price": 9}])

    def test_a_date_is_still_one_after_a_wait_in_the_outbox(self):
        item, fields = f"shop.book:{self.emma.pk}", {"out": date(2027, 3, 1)}
        queued = msgspec.json.encode(Write.with_fields("set_item", item=item, fields=fields))
        _decode(queued).apply(get_store())
        self.assertEqual(get_store().item(item).fields, fields)

    def test_a_variant_that_the_queryset_drops_does_not_stand_for_its_group(self):
        for book in (self.solaris, self.ubik):
            set_item(book, group="paperbacks")
        mine, others = taste(self.me), Book.objects.exclude(pk=self.solaris.pk)
        self.assertEqual(mine.recommended(Book), [self.solaris, self.emma])
        self.assertEqual(mine.recommended(others), [self.ubik, self.emma])
        self.assertEqual(mine.recommended(others, offset=1), [self.emma])
        # With so many that pass, their keys are not all fetched.
        Book.objects.bulk_create(Book(title="Unread") for _ in range(100))
        self.assertEqual(mine.recommended(others, 2), [self.ubik, self.emma])

    def test_a_filtered_shelf_is_the_shelf_of_only_what_passes(self):
        books = Book.objects.bulk_create(Book(title="Many") for _ in range(300))
        keys = {book: f"shop.book:{book.pk}" for book in books}
        get_store().set_items({key: {"group": n // 2} for n, key in enumerate(keys.values())})
        get_store().record_many(
            {"user": f"fan {fan}", "item": key}
            for fan in range(12)
            for key in list(keys.values())[: 25 * (fan + 1)]
        )
        get_store().set_shelf("best", ask="popular", n=5)
        most = [book for n, book in enumerate(books) if n % 10]
        for passing in (most, books[::3], books[::40], books[100:], []):
            among, only = (
                Book.objects.filter(pk__in=[b.pk for b in passing]),
                map(keys.get, passing),
            )
            expected = [one.id for one in get_store().shelf("best", n=8, only=list(only))]
            for offset in (0, 3):
                page = taste(self.me).shelf("best", among, offset=offset)
                self.assertEqual(list(map(keys.get, page)), expected[offset : offset + 5])
        among = Book.objects.exclude(pk=books[1].pk)
        with self.assertNumQueries(1):
            self.assertEqual(len(taste(self.me).shelf("best", among)), 5)

    def test_a_stranger_gets_the_list_of_people_like_them(self):
        for country, book, count in (("DE", self.emma, 10), ("FR", self.ubik, 20)):
            for member in members(" ".join(f"{country}{n}" for n in range(count))):
                taste(member).set_fields({"country": country})
                likes(member, book)
        guest = taste(guest_request())
        self.assertEqual(guest.recommended(Book, 1), [self.ubik])
        (book,) = guest.recommended(Book, 1, user_fields={"country": "DE"})
        self.assertEqual(book, self.emma)
        self.assertEqual(book.recommendation.reason, "Popular with people like you")
        guest.set_fields({"country": "DE"})
        self.assertEqual(guest.fields(), {"country": "DE"})
        self.assertEqual(guest.recommended(Book, 1), [self.emma])

    async def test_async_shelves_have_their_reasons(self):
        await sync_to_async(lambda: get_store().set_shelf("home"))()
        page = await taste(self.me).ashelves({"home": Book})
        self.assertEqual(page["home"][0].recommendation.reason, "Because of Dune")

    def test_rank_takes_objects_to_exclude_and_keeps_its_reasons_on_a_later_page(self):
        books = [self.emma, self.ubik, self.solaris]
        (book,) = taste(self.me).rank(books, exclude=self.emma, offset=1)
        self.assertEqual((book, book.recommendation.because), (self.ubik, (self.dune,)))

    def test_a_shelf_has_its_rules_and_says_so(self):
        boost, pin = {"where": "price < 6", "by": 50}, f"shop.book:{self.emma.pk}"
        get_store().set_shelf("home", n=2, title="For you", boost=boost, pin=pin)
        page = taste(self.me).shelf("home", Book)
        self.assertEqual((page, page.title), ([self.emma, self.ubik], "For you"))
        reasons = [book.recommendation.reason for book in page]
        self.assertEqual(reasons, ["Featured", "Promoted. Because of Dune"])
        others = Book.objects.exclude(pk=self.emma.pk)
        self.assertEqual(taste(self.me).shelf("home", others), [self.ubik, self.solaris])
        self.assertEqual(taste(guest_request()).shelf("home", Book, 1), [self.emma])

    def test_a_pages_shelves_share_no_object(self):
        get_store().set_shelf("similar", ask="similar_items", n=1)
        get_store().set_shelf("home")
        page = taste(self.me).shelves({"similar": Book, "home": Book}, items=self.dune)
        self.assertEqual(page, {"similar": [self.solaris], "home": [self.ubik, self.emma]})

    def test_rank_keeps_every_object_but_the_hidden(self):
        (new,) = made(Book, "New")
        taste(self.me).hide(self.emma)
        ranked = taste(self.me).rank([new, self.emma, self.ubik, self.solaris])
        self.assertEqual(ranked, [self.solaris, self.ubik, new])
        self.assertEqual(ranked[0].recommendation.reason, "Because of Dune")

    def test_an_audience_is_users_who_lack_the_object(self):
        self.assertEqual(audience(self.solaris), [self.me])
        self.assertEqual(audience(self.solaris, Member.objects.exclude(pk=self.me.pk)), [])

    def test_what_passed_the_queryset_is_counted_and_earns_credit(self):
        get_store().set_shelf("home", n=2)
        page = taste(self.me).shelf("home", Book.objects.exclude(pk=self.solaris.pk))
        self.assertEqual(page, [self.ubik, self.emma])
        taste(self.me).record(self.ubik, "like", recommendation=page.id)
        taste(self.me).record(self.ubik, "purchase", revenue=5)
        taste(self.me).record(self.solaris, "purchase", revenue=9, recommendation=page.id)
        total = get_store().report("home").total
        self.assertEqual((total.people, total.lists, total.clicks, total.revenue), (1, 1, 1, 5))
        self.assertEqual(total.fallback_share, 0.5)
        call_command("alsoliked_report", "home", stdout=(printed := io.StringIO()))
        self.assertIn(f"shop.book:{self.ubik.pk}", printed.getvalue())

    def test_a_guest_gets_a_session_only_in_an_experiment_and_keeps_their_variant(self):
        get_store().set_shelf("home", n=1)
        taste(visit := guest_request()).shelf("home", Book)
        self.assertFalse(visit.session.modified)
        get_store().experiment("home", {"control": {}, "nothing": None})
        visits = [guest_request() for _ in range(30)]
        first, again = ([taste(one).shelf("home", Book) for one in visits] for _ in range(2))
        self.assertEqual([page.variant for page in first], [page.variant for page in again])
        self.assertEqual({(p.variant, len(p)) for p in first}, {("control", 1), ("nothing", 0)})
        variants = get_store().report("home").experiment.variants
        self.assertEqual(sum(variant.people for variant in variants), 30)

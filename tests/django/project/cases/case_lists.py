import pickle
import re
from datetime import timedelta
from itertools import product

from django.db import connection
from django.db.models import Count
from django.db.models.signals import post_init
from django.test import TestCase
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from shop.models import Book, Draft, Member, Movie, Novel, Order, Shelf

import alsoliked
from alsoliked.django import get_store, liked_by, popular, similar, taste, top
from cases.support import configured, guest_request, heard, likes, made, members


class SmallShop(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.me, cls.near, cls.also, cls.far = members("me near also far")
        cls.dune, cls.solaris, cls.ubik, cls.emma = made(Book, "Dune Solaris Ubik Emma")
        cls.alien, cls.heat = made(Movie, "Alien Heat")
        likes(cls.me, cls.dune)
        likes(cls.near, cls.dune, cls.solaris, cls.alien)
        likes(cls.also, cls.dune, cls.solaris, cls.ubik)
        likes(cls.far, cls.emma, cls.heat)

    def test_the_model_comes_first_and_trending_objects_fill_the_list(self):
        books = taste(self.me).recommended(Book)
        self.assertEqual(books, [self.solaris, self.ubik, self.emma])
        self.assertEqual(
            [book.recommendation.reason for book in books],
            ["Because of Dune", "Because of Dune", "Trending"],
        )
        self.assertEqual([book.recommendation.source for book in books[1:]], ["ease", "trending"])
        self.assertEqual(books[0].recommendation.because, (self.dune,))
        self.assertEqual(taste(self.me).recommended(Book, fallback=False), books[:2])

    def test_scores_are_those_of_a_plain_fit(self):
        titles = {
            f"{one._meta.label_lower}:{one.pk}": one.title
            for model in (Book, Movie)
            for one in model.objects.all()
        }
        rows = [
            {"user": user.name, "item": titles[event.item], "type": "like", "time": event.time}
            for user in Member.objects.all()
            for event in get_store().events_of(f"user:{user.pk}")
        ]
        expected = alsoliked.fit(rows).recommend("me", only=["Solaris", "Ubik", "Emma"])
        for book, result in zip(taste(self.me).recommended(Book), expected, strict=True):
            self.assertEqual(book.title, result.id)
            self.assertAlmostEqual(book.recommendation.score, result.score, 5)

    def test_a_field_called_score_is_left_alone(self):
        self.assertEqual(taste(self.me).recommended(Book)[0].score, 7)

    def test_taste_in_books_informs_films(self):
        (movie,) = taste(self.me).recommended(Movie, fallback=False)
        self.assertEqual((movie, movie.recommendation.because), (self.alien, (self.dune,)))

    def test_objects_of_two_models_with_one_key_are_different(self):
        book, movie = Book.objects.create(pk=9000), Movie.objects.create(pk=9000)
        likes(self.me, book)
        self.assertFalse(taste(self.me).has_liked(movie))
        self.assertEqual(taste(self.me).likes(Movie), [])

    def test_being_the_same_model_is_no_likeness(self):
        self.assertEqual(similar(self.emma), [])
        self.assertEqual(similar(self.emma, Movie), [self.heat])
        self.assertEqual(similar(self.emma, fallback=True)[0], self.dune)

    def test_similar_objects(self):
        self.assertEqual(similar(self.dune), [self.solaris, self.ubik])
        self.assertEqual(similar([self.dune, self.solaris]), [self.ubik])
        self.assertEqual(similar(self.dune, Book.objects.exclude(title="Solaris")), [self.ubik])
        self.assertEqual(similar(self.dune)[0].recommendation.because, (self.dune,))
        self.assertEqual(similar(Book.objects.create()), [])
        self.assertEqual(similar(Book.objects.none()), [])

    def test_bought_together(self):
        order = Order.objects.create()
        self.assertEqual(similar(self.emma, by="basket"), [])
        for book in (self.emma, self.ubik):
            taste(self.far).record(book, "purchase", basket=order)
        self.assertEqual(similar(self.emma, by="basket"), [self.ubik])

    def test_a_cart_counts_with_or_without_a_history(self):
        movies = taste(guest_request()).recommended(Movie, cart=[self.emma], fallback=False)
        self.assertEqual(movies, [self.heat])
        self.assertEqual(movies[0].recommendation.reason, "Because of Emma")

    def test_marked_objects_are_never_recommended(self):
        taste(self.me).hide(self.solaris)
        taste(self.me).dislike(self.emma)
        taste(self.me).bookmark(self.ubik)
        self.assertEqual(taste(self.me).recommended(Book), [])
        taste(self.me).unhide(self.solaris)
        self.assertEqual(taste(self.me).recommended(Book), [self.solaris])

    def test_buy_again(self):
        taste(self.far).record(self.emma, "purchase")
        self.assertNotIn(self.emma, taste(self.far).recommended(Book))
        self.assertIn(self.emma, taste(self.far).recommended(Book, include_seen=True))

    def test_rows_come_whole_as_the_orm_gives_them(self):
        def fields(row):
            return {**vars(row), "_state": (row._state.db, row._state.adding), "recommendation": 0}

        likes(self.near, self.far)
        for model in (Book, Member):
            first = top(model)[0]
            self.assertEqual(fields(first), fields(model.objects.get(pk=first.pk)))

    def test_similar_users(self):
        likes(guest_request(), self.dune)
        users = taste(self.me).similar_users(n=2)
        self.assertCountEqual(users, [self.near, self.also])
        self.assertEqual(users[0].recommendation.reason, "In common: Dune")
        self.assertEqual(
            taste(self.me).similar_users(Member.objects.exclude(name="near"), n=1), [self.also]
        )

    def test_a_reason_names_nothing_that_the_other_person_only_bought(self):
        for user, one in product((self.me, self.far), (self.ubik, self.solaris, self.alien)):
            taste(user).record(one, "purchase")
        (user,) = taste(self.me).similar_users(Member.objects.filter(name="far"))
        why = user.recommendation
        self.assertEqual((why.because, why.reason), ((), "Based on similar taste"))

    def test_it_takes_three_private_objects_in_common_to_be_listed(self):
        shopper, twin = members("shopper twin")
        listed = []
        for book in made(Book, "One Two Three"):
            taste(shopper).record(book, "view")
            taste(twin).record(book, "purchase")
            listed.append(taste(shopper).similar_users())
        self.assertEqual(listed, [[], [], [twin]])

    def test_liking_a_book_does_not_name_its_buyers_or_shorten_the_list(self):
        buyers = members("a b c")
        for buyer in buyers:
            taste(buyer).record(self.dune, "purchase")
        self.assertCountEqual(taste(self.me).similar_users(n=2), [self.near, self.also])
        self.assertEqual(taste(self.me).similar_users(Member.objects.filter(name="a")), [])
        self.assertEqual(taste(buyers[0]).similar_users(), [])

    def test_under_no_model_do_dislikes_or_low_ratings_list_anyone(self):
        for user in (self.me, self.far):
            for book in (self.ubik, self.solaris):
                taste(user).dislike(book)
            taste(user).rate(self.alien, 1)
        for model in ("ease", "user-knn"):
            with self.subTest(model), configured(OPTIONS={"model": model}):
                self.assertNotIn(self.far, taste(self.me).similar_users())

    def test_a_questions_own_options_pass_through_with_objects_for_ids(self):
        mine = taste(self.me)
        self.assertEqual(mine.recommended(Book, n=1, exclude=self.solaris), [self.ubik])
        self.assertEqual(
            similar(self.dune, exclude=Book.objects.filter(title="Ubik")), [self.solaris]
        )
        self.assertEqual(top(Book, 1, exclude=[self.dune]), [self.solaris])
        self.assertEqual(mine.similar_users(exclude=[self.near]), [self.also])
        for option, message in [("exlude", 'mean "exclude"'), ("only", "Filter the queryset")]:
            with self.assertRaisesMessage(alsoliked.InputError, message):
                popular(Book, **{option: [self.dune]})

    def test_users_can_be_liked_too(self):
        likes(self.near, self.far)
        (user,) = taste(self.me).recommended(Member)
        self.assertEqual((user, user.recommendation.reason), (self.far, "Because of Dune"))

    def test_top_weighs_dislikes_and_popular_does_not(self):
        for user in members("a b c d"):
            taste(user).dislike(self.dune)
        self.assertEqual(popular(Book, n=2), [self.dune, self.solaris])
        best = top(Book, n=1)
        self.assertEqual(best, [self.solaris])
        # The Wilson bound of two likes in two is 2 / (2 + 1.96²).
        self.assertAlmostEqual(best[0].recommendation.score, 0.3424, 4)
        self.assertEqual(best[0].recommendation.reason, "Top rated")

    def test_top_falls_back_on_what_was_bought(self):
        (draft,) = made(Draft, "Plan")
        taste(self.me).record(draft, "purchase")
        self.assertEqual((top(Draft), top(Draft, fallback=False)), ([draft], []))

    def test_popular_within_days(self):
        taste(self.me).record(self.emma, "purchase", time=timezone.now() + timedelta(0.5))
        self.assertEqual(popular(Book, days=0.25), [self.emma])

    def test_lists_of_likes(self):
        near = taste(self.near)
        self.assertEqual(near.likes(), [self.alien, self.solaris, self.dune])
        self.assertEqual(near.likes(n=1, offset=1), [self.solaris])
        self.assertEqual(near.likes(Book), [self.solaris, self.dune])
        self.assertEqual(near.likes(Book.objects.filter(title="Dune"), n=1), [self.dune])
        self.assertEqual(near.likes_in_common_with(self.also), [self.solaris, self.dune])
        self.assertEqual(near.likes_in_common_with(self.also, Movie), [])
        self.assertEqual(liked_by(self.dune), [self.also, self.near, self.me])
        self.assertEqual(liked_by(self.dune, n=1, offset=1), [self.near])

    def test_a_default_manager_is_obeyed_in_lists_and_reasons(self):
        secret, public = made(Draft, "Secret Public")
        likes(self.far, secret, public)
        (new,) = members("new")
        likes(new, secret)
        Draft.objects.filter(pk=secret.pk).update(is_published=False)
        self.assertEqual(taste(self.me).recommended(Draft), [public])
        self.assertEqual(taste(new).recommended(Draft)[0].recommendation.because, ())

    def test_a_queryset_keeps_its_annotations_and_repeats_no_row(self):
        for name in "ab":
            self.solaris.edition_set.create(name=name)
        joined = Book.objects.filter(edition__isnull=False)
        self.assertEqual(taste(self.me).recommended(joined), [self.solaris])
        counted = Book.objects.annotate(editions=Count("edition")).filter(editions__gt=1)
        self.assertEqual([book.editions for book in taste(self.me).recommended(counted)], [2])

    def test_a_related_manager_and_an_empty_queryset(self):
        shelf = Shelf.objects.create()
        shelf.books.add(self.ubik)
        self.assertEqual(taste(self.me).recommended(shelf.books), [self.ubik])
        self.assertEqual(taste(self.me).recommended(Book.objects.none()), [])

    def test_a_child_model_lists_only_its_own(self):
        (novel,) = made(Novel, "Child")
        likes(self.far, novel)
        self.assertEqual(taste(self.me).recommended(Novel, n=1), [novel])
        self.assertTrue(taste(self.far).has_liked(Book.objects.get(title="Child")))

    def test_a_list_can_be_cached_with_its_reasons(self):
        books = pickle.loads(pickle.dumps(taste(self.me).recommended(Book)))
        with self.assertNumQueries(0):
            self.assertEqual(str(books[0].recommendation), "Because of Dune")

    def test_reasons_are_those_of_the_moment_of_the_list(self):
        (book,) = taste(self.me).recommended(Book, n=1)
        taste(self.me).unlike(self.dune)
        self.assertEqual(book.recommendation.reason, "Because of Dune")

    def test_neighbours_are_not_named_as_reasons(self):
        with configured(OPTIONS={"model": "user-knn"}):
            why = taste(self.me).recommended(Movie)[0].recommendation
            self.assertEqual((why.source, why.reason), ("user-knn", "Based on similar taste"))


class LongShelf(TestCase):
    """Book i has a fan in each of the people from i on, so popularity is in order of creation."""

    @classmethod
    def setUpTestData(cls):
        cls.books = Book.objects.bulk_create(Book(title=str(number)) for number in range(120))
        get_store().record_many(
            {"user": f"guest:{person}", "item": f"shop.book:{book.pk}", "type": "like"}
            for person in range(120)
            for book in cls.books[: person + 1]
        )
        (cls.me,) = members("me")

    def test_a_filter_applies_before_the_cut(self):
        last = Book.objects.filter(pk__gte=self.books[-3].pk)
        with self.assertNumQueries(3):
            self.assertEqual(taste(self.me).recommended(last, n=2), self.books[-3:-1])
        self.assertEqual(top(last, n=2, offset=2), self.books[-1:])

    def test_filters_of_every_width_give_the_same_pages(self):
        for first, step in product((0, 9, 70), (1, 2, 5, 13)):
            wanted = self.books[first::step]
            among = Book.objects.filter(pk__in=[book.pk for book in wanted])
            for n, offset in product((1, 10), (0, 3)):
                self.assertEqual(popular(among, n, offset=offset), wanted[offset : offset + n])

    def test_a_wide_filter_that_the_best_fail_does_not_list_its_table(self):
        Book.objects.bulk_create(Book(title="unread") for _ in range(500))
        with CaptureQueriesContext(connection) as queries:
            books = popular(Book.objects.filter(pk__gte=self.books[40].pk), n=1)
        self.assertEqual(books, [self.books[40]])
        self.assertEqual([q for q in queries if not re.search(r" IN \(| LIMIT ", q["sql"])], [])

    def test_a_narrow_filter_on_likes_asks_only_about_the_liked(self):
        likes(self.me, *self.books[:30])
        with CaptureQueriesContext(connection) as queries:
            books = taste(self.me).likes(Book.objects.filter(title="0"), n=2)
        self.assertEqual(books, self.books[:1])
        self.assertEqual([query for query in queries if " IN (" not in query["sql"]], [])

    def test_a_page_of_likes_loads_only_its_own_rows(self):
        likes(self.me, *self.books[:20])
        with heard(post_init, sender=Book) as loaded:
            self.assertEqual(taste(self.me).likes(n=2), [self.books[19], self.books[18]])
        self.assertEqual(len(loaded), 2)
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM shop_book WHERE id = %s", [self.books[19].pk])
        self.assertEqual(taste(self.me).likes(n=2), [self.books[18], self.books[17]])

    def test_the_newest_users_who_like_an_object_are_found_behind_any_number_of_guests(self):
        first, second = members("first second")
        for who in (first, second, *(guest_request() for _ in range(20))):
            likes(who, self.books[0])
        self.assertEqual(liked_by(self.books[0], n=1), [second])
        self.assertEqual(liked_by(self.books[0], Member.objects.filter(name="first"), 1), [first])

    def test_a_personal_list_under_a_narrow_filter_is_the_whole_list_filtered(self):
        likes(self.me, self.books[60])
        whole = taste(self.me).recommended(Book, n=500)
        wanted = whole[-20::4]
        narrow = Book.objects.filter(pk__in=[book.pk for book in wanted])
        self.assertEqual(taste(self.me).recommended(narrow, n=3), wanted[:3])

    def test_queries_do_not_grow_with_the_length(self):
        likes(self.me, self.books[60], self.books[5])
        for n in (1, 10, 100):
            with self.assertNumQueries(1):
                books = taste(self.me).recommended(Book, n=n)
            with self.assertNumQueries(1):
                self.assertEqual(len([book.recommendation.reason for book in books]), n)
            with self.assertNumQueries(1):
                self.assertEqual(len(top(Book.objects.filter(in_stock=True), n=n)), n)

    def test_rows_deleted_by_raw_sql_neither_shorten_nor_repeat_pages(self):
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM shop_book WHERE id = %s", [self.books[1].pk])
        pages = [*popular(Book, n=3), *popular(Book, n=3, offset=3)]
        self.assertEqual(pages, [self.books[0], *self.books[2:7]])


class EmptyShop(TestCase):
    def test_every_list_is_empty(self):
        (me,), (book,) = members("me"), made(Book, "Dune")
        lists = [
            taste(me).recommended(Book),
            taste(me).recommended(Book.objects.filter(in_stock=True), offset=3),
            taste(me).similar_users(),
            taste(me).likes(),
            similar(book),
            top(Book),
            popular(Book, days=7),
        ]
        self.assertEqual(lists, [[]] * 7)

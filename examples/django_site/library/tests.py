from django.contrib.auth.models import User
from django.test import TestCase

from alsoliked.django import counts, taste
from library.models import Book, Movie


class LibraryTests(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.user, cls.friend = (User.objects.create_user(name) for name in ("user", "friend"))
        cls.dune, cls.solaris = (Book.objects.create(title=title) for title in ("Dune", "Solaris"))
        cls.alien = Movie.objects.create(title="Alien")
        for work in (cls.dune, cls.solaris, cls.alien):
            taste(cls.friend).like(work)

    def test_a_shared_like_leads_to_the_friends_other_likes(self):
        taste(self.user).like(self.dune)
        self.assertEqual(taste(self.user).recommended(Book), [self.solaris])
        (movie,) = taste(self.user).recommended(Movie)
        self.assertEqual(movie.recommendation.reason, "Because of Dune")

    def test_each_test_starts_from_the_class_data(self):
        self.assertEqual(counts(self.dune).likes, 1)

    def test_a_guest_keeps_their_likes_at_login(self):
        page = self.client.post(self.dune.get_absolute_url(), {"action": "like"}, follow=True)
        self.assertContains(page, "2 likes")
        self.assertContains(self.client.get("/"), "Because of Dune")
        self.client.force_login(self.user)
        self.assertEqual(taste(self.user).likes(Book), [self.dune])

    async def test_the_async_view_gives_reasons(self):
        await taste(self.user).alike(self.dune)
        await self.async_client.aforce_login(self.user)
        (book,) = (await self.async_client.get("/for-you.json")).json()["books"]
        self.assertEqual((book["title"], book["why"]), ("Solaris", "Because of Dune"))

import random

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from alsoliked.django import taste
from library.models import Book, Movie

GENRES = [
    (["Dune", "Foundation", "Neuromancer", "Solaris", "Hyperion"], ["Alien", "Arrival", "Moon"]),
    (
        ["Emma", "Persuasion", "Jane Eyre", "Middlemarch", "Rebecca"],
        ["Casablanca", "Roman Holiday"],
    ),
    (["The Big Sleep", "Gaudy Night", "The Moonstone", "In Cold Blood"], ["Chinatown", "Fargo"]),
]


class Command(BaseCommand):
    help = "Add some books and films, and made-up readers who mostly keep to one genre."

    @transaction.atomic
    def handle(self, **options):
        if Book.objects.exists():
            raise CommandError("There are books already. Run `manage.py flush` to start again.")
        shelves = [
            [Book.objects.create(title=title) for title in books]
            + [Movie.objects.create(title=title) for title in movies]
            for books, movies in GENRES
        ]
        chance = random.Random(0)
        for number in range(30):
            reader = taste(User.objects.create_user(f"reader{number}"))
            for work in chance.sample(shelves[number % 3], 4):
                reader.like(work)
            stray = chance.choice(shelves[(number + 1) % 3])
            chance.choice([reader.like, reader.dislike])(stray)
        User.objects.create_user("newcomer", password="example")
        self.stdout.write('Seeded. Log in as "newcomer" with the password "example".')

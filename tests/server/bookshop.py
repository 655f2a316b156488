"""A made-up shop of out-of-copyright books, for the page's tests and its picture.

python -m tests.server.bookshop FOLDER
"""

import csv
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

SHELVES = {
    "Adventure": "Treasure Island|The Count of Monte Cristo|The Three Musketeers|Kidnapped|"
    "The Call of the Wild|Robinson Crusoe|Moby-Dick|King Solomon's Mines|The Prisoner of Zenda|"
    "Around the World in Eighty Days",
    "Children": "Alice in Wonderland|The Secret Garden|Anne of Green Gables|Little Women|Heidi|"
    "The Wind in the Willows|The Jungle Book|Peter Pan|Black Beauty|The Railway Children",
    "Gothic": "Frankenstein|Dracula|The Picture of Dorian Gray|Dr Jekyll and Mr Hyde|Carmilla|"
    "The Turn of the Screw|The Phantom of the Opera|The King in Yellow|The Castle of Otranto",
    "Mystery": "The Hound of the Baskervilles|A Study in Scarlet|The Moonstone|Raffles|"
    "The Woman in White|The Thirty-Nine Steps|The Man Who Was Thursday|The Riddle of the Sands",
    "Romance": "Pride and Prejudice|Jane Eyre|Wuthering Heights|Emma|Persuasion|North and South|"
    "Sense and Sensibility|A Room with a View|The Age of Innocence|Far from the Madding Crowd",
    "Science fiction": "The Time Machine|The War of the Worlds|The Invisible Man|The Lost World|"
    "The Island of Doctor Moreau|Flatland|A Princess of Mars|The Mysterious Island|Herland",
    "Society": "Great Expectations|Crime and Punishment|Anna Karenina|Middlemarch|War and Peace|"
    "Madame Bovary|Bleak House|Vanity Fair|Dead Souls|Dubliners",
}


def write(folder, readers=900):
    """The paths of an events file and its catalogue."""
    random = np.random.default_rng(4)
    books = [
        (title, shelf, place)
        for shelf, titles in enumerate(SHELVES.values())
        for place, title in enumerate(titles.split("|"))
    ]
    shelves = np.array([shelf for _, shelf, _ in books])
    fame = np.array([1 / (1 + place) for *_, place in books]) * random.lognormal(0, 0.3, len(books))
    opening = datetime(2025, 1, 6, tzinfo=UTC)
    trade = np.linspace(1, 2.6, 364) + 2 * np.exp(-(((np.arange(364) - 345) / 14) ** 2))
    events, catalog = Path(folder) / "events.csv", Path(folder) / "books.csv"
    with events.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["user", "item", "type", "time"])
        for reader in range(1, readers + 1):
            appeal = (random.dirichlet(np.full(len(SHELVES), 0.25)) + 0.005)[shelves] * fame
            size = 2 + random.poisson(5)
            for book in random.choice(len(books), size, False, appeal / appeal.sum()):
                day = random.choice(364, p=trade / trade.sum()) + random.random()
                time = (opening + timedelta(day)).isoformat(timespec="seconds")
                kind = random.choice(["purchase", "like", "review"], p=[0.7, 0.22, 0.08])
                writer.writerow([f"reader-{reader}", f"book-{book}", kind, time])
    with catalog.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item", "title", "category", "group"])
        for book, (title, shelf, _) in enumerate(books):
            writer.writerow(
                [f"book-{book}", title, list(SHELVES)[shelf], "twins" * (book in (5, 40))]
            )
    return events, catalog


if __name__ == "__main__":
    print(*write(sys.argv[1]), sep="\n")

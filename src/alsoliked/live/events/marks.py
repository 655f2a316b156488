"""Likes, dislikes, hides and bookmarks: events that a person has at most one of for an item."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeVar

from alsoliked.data.ids import Id
from alsoliked.errors import InputError, suggestion
from alsoliked.live.db import queries
from alsoliked.live.db.database import Database
from alsoliked.live.db.queries import EVERYTHING, VoteCounts
from alsoliked.live.db.session import Session
from alsoliked.live.events import writing
from alsoliked.live.events.checking import When, checked_event, required_id
from alsoliked.live.events.identity import CLEARS
from alsoliked.live.refresh.freshness import Freshness
from alsoliked.ranking.stages.request import at_least, several

Mark = Literal["like", "dislike", "hide", "bookmark"]
Category = str | Iterable[str] | None
Result = TypeVar("Result")


class Marks:
    """Lists come newest first. They, the tests and the counts are never behind a write."""

    _database: Database
    _freshness: Freshness

    def _write(self, work: Callable[[Session], Result]) -> Result:
        outcome = self._database.write(work)
        self._freshness.wrote()
        return outcome

    def mark(self, user: Id, item: Id, mark: Mark, *, time: When | None = None) -> bool:
        """Like, dislike, hide or bookmark. Returns False if that was already so.

        With a `time` it is as `record`: of marks that exclude each other, the later stands.
        """
        event, renew = (
            checked_event(user, item, _known(mark), None, time, None, None),
            time is not None,
        )
        return bool(self._write(lambda session: writing.add(session, [event], False, renew)))

    def unmark(self, user: Id, item: Id, mark: Mark) -> bool:
        """Undo a mark. Returns False if there was none."""
        named = required_id(user, "user"), required_id(item, "item"), _known(mark)
        return bool(self._write(lambda session: writing.remove(session, *named)))

    def has_mark(self, user: Id, item: Id, mark: Mark) -> bool:
        named = required_id(user, "user"), required_id(item, "item"), _known(mark)
        return self._database.use(lambda session: queries.has_mark(session, *named))

    def marked(self, user: Id, mark: Mark, category: Category = None) -> list[str]:
        """The items that a user has marked so: all, or those in any of the categories."""
        named = required_id(user, "user"), _known(mark)
        wanted = None if category is None else list(several(category))
        return self._database.use(lambda session: queries.marked(session, *named, wanted))

    def marked_in_common(
        self, user: Id, other: Id, mark: Mark, category: Category = None
    ) -> list[str]:
        """The items that both have marked so."""
        theirs = set(self.marked(other, mark))
        return [item for item in self.marked(user, mark, category) if item in theirs]

    def marked_by(self, item: Id, mark: Mark, n: int | None = None, offset: int = 0) -> list[str]:
        """The people who have marked an item so."""
        named, span = (required_id(item, "item"), _known(mark)), page(n, offset)
        return self._database.use(lambda session: queries.marked_by(session, *named, *span))

    def vote_counts(self, item: Id) -> VoteCounts:
        """How many people like an item, and how many dislike it."""
        name = required_id(item, "item")
        return self._database.use(lambda session: queries.vote_counts(session, name))

    def liked_by(self, item: Id, n: int | None = None, offset: int = 0) -> list[str]:
        return self.marked_by(item, "like", n, offset)

    def disliked_by(self, item: Id, n: int | None = None, offset: int = 0) -> list[str]:
        return self.marked_by(item, "dislike", n, offset)

    def like(self, user: Id, item: Id) -> bool:
        """Counts for the item, and clears a dislike or a hide."""
        return self.mark(user, item, "like")

    def unlike(self, user: Id, item: Id) -> bool:
        return self.unmark(user, item, "like")

    def has_liked(self, user: Id, item: Id) -> bool:
        return self.has_mark(user, item, "like")

    def likes(self, user: Id, category: Category = None) -> list[str]:
        return self.marked(user, "like", category)

    def count_likes(self, user: Id, category: Category = None) -> int:
        return len(self.likes(user, category))

    def likes_in_common(self, user: Id, other: Id, category: Category = None) -> list[str]:
        return self.marked_in_common(user, other, "like", category)

    def dislike(self, user: Id, item: Id) -> bool:
        """Counts against the item, and clears a like or a hide."""
        return self.mark(user, item, "dislike")

    def undislike(self, user: Id, item: Id) -> bool:
        return self.unmark(user, item, "dislike")

    def has_disliked(self, user: Id, item: Id) -> bool:
        return self.has_mark(user, item, "dislike")

    def dislikes(self, user: Id, category: Category = None) -> list[str]:
        return self.marked(user, "dislike", category)

    def count_dislikes(self, user: Id, category: Category = None) -> int:
        return len(self.dislikes(user, category))

    def dislikes_in_common(self, user: Id, other: Id, category: Category = None) -> list[str]:
        return self.marked_in_common(user, other, "dislike", category)

    def hide(self, user: Id, item: Id) -> bool:
        """Keeps the item out of this person's lists, and says nothing of taste."""
        return self.mark(user, item, "hide")

    def unhide(self, user: Id, item: Id) -> bool:
        return self.unmark(user, item, "hide")

    def has_hidden(self, user: Id, item: Id) -> bool:
        return self.has_mark(user, item, "hide")

    def hidden(self, user: Id, category: Category = None) -> list[str]:
        return self.marked(user, "hide", category)

    def count_hidden(self, user: Id, category: Category = None) -> int:
        return len(self.hidden(user, category))

    def hidden_in_common(self, user: Id, other: Id, category: Category = None) -> list[str]:
        return self.marked_in_common(user, other, "hide", category)

    def bookmark(self, user: Id, item: Id) -> bool:
        """Saves the item for later. Like a hide, it only leaves this person's lists."""
        return self.mark(user, item, "bookmark")

    def unbookmark(self, user: Id, item: Id) -> bool:
        return self.unmark(user, item, "bookmark")

    def has_bookmarked(self, user: Id, item: Id) -> bool:
        return self.has_mark(user, item, "bookmark")

    def bookmarks(self, user: Id, category: Category = None) -> list[str]:
        return self.marked(user, "bookmark", category)

    def count_bookmarks(self, user: Id, category: Category = None) -> int:
        return len(self.bookmarks(user, category))

    def bookmarks_in_common(self, user: Id, other: Id, category: Category = None) -> list[str]:
        return self.marked_in_common(user, other, "bookmark", category)


def _known(mark: str) -> str:
    if mark not in CLEARS:
        raise InputError(f'Unknown mark "{mark}". {suggestion(str(mark), CLEARS)}')
    return mark


def page(n: int | None, offset: int) -> tuple[int, int]:
    """As LIMIT and OFFSET take them."""
    count = EVERYTHING if n is None else at_least(1, n, "n")
    return min(count, EVERYTHING), min(at_least(0, offset, "offset"), EVERYTHING)

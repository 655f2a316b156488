"""What one person does: marks, ratings and other events, and their undoing."""

from collections.abc import Callable
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, cast

from django.db.models import Model
from django.dispatch import Signal

from alsoliked.django import signals
from alsoliked.django.asynchronous import asynchronous
from alsoliked.django.conf import conf
from alsoliked.django.erasing import remove
from alsoliked.django.identity import SESSION_KEY, STRANGER, identify
from alsoliked.django.storage import storage
from alsoliked.django.values import moment, reference_to

if TYPE_CHECKING:
    from alsoliked.live.events.marks import Mark
    from alsoliked.live.store import Store

_SIGNALS = {
    "like": (signals.liked, signals.unliked),
    "dislike": (signals.disliked, signals.undisliked),
    "hide": (signals.hidden, signals.unhidden),
    "bookmark": (signals.bookmarked, signals.unbookmarked),
    "rating": (signals.rated, signals.unrated),
}
_OTHER_SIGNALS = signals.recorded, signals.unrecorded


class Doing:
    """A write returns whether it changed anything; None if a separate store has to wait."""

    def __init__(self, who: Any) -> None:
        self._who = who

    def like(self, instance: Model) -> bool | None:
        """Counts for the object, and clears a dislike or a hide."""
        return self._mark("like", instance)

    def unlike(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "like")

    def dislike(self, instance: Model) -> bool | None:
        """Counts against the object, and clears a like or a hide."""
        return self._mark("dislike", instance)

    def undislike(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "dislike")

    def hide(self, instance: Model) -> bool | None:
        """Keeps the object out of this person's recommendations, and says nothing of taste."""
        return self._mark("hide", instance)

    def unhide(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "hide")

    def bookmark(self, instance: Model) -> bool | None:
        """Saves the object for later. Like a hide, it only leaves this person's recommendations."""
        return self._mark("bookmark", instance)

    def unbookmark(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "bookmark")

    def rate(self, instance: Model, rating: float) -> bool | None:
        """Out of 5, unless `scale` is set. The latest counts."""
        return self.record(instance, "rating", value=rating)

    def unrate(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "rating")

    def record(
        self,
        instance: Model,
        type: str,
        *,
        value: float | None = None,
        time: datetime | date | None = None,
        basket: Model | str | int | None = None,
        id: Model | str | int | None = None,
    ) -> bool | None:
        """A view, purchase, play or review, or a type that has a weight in the options.

        `value` is an amount, `basket` an order, and an event with a known `id` counts once.
        """
        from alsoliked.live.events.checking import checked_event
        from alsoliked.live.events.exclusive_marks import CLEARS

        item, place = conf().kinds.key(instance), storage()
        details = type, value, moment(time), reference_to(basket), reference_to(id)
        event = checked_event(STRANGER, item, *details)
        if place.defers():
            # Refuse now what a separate store would refuse after the commit, when it is too late.
            place.use(lambda store: store.check(event))
        if event.type in CLEARS and (value, time, basket, id) == (None,) * 4:
            return self._mark(cast("Mark", event.type), instance)
        told: dict[str, Any] = {}
        if event.type == "rating":
            told = {"rating": event.value}
        elif event.type not in _SIGNALS:
            told = {"type": event.type, "value": event.value}

        def work(store: "Store", user: str) -> bool:
            return store.record(**{**event._asdict(), "user": user})

        return self._write(instance, work, _SIGNALS.get(event.type, _OTHER_SIGNALS)[0], told)

    def unrecord(self, instance: Model, type: str) -> bool | None:
        """Remove this person's events of one type for an object."""
        from alsoliked.live.events.checking import required_id

        item, kind = _item(instance), required_id(type, "type").lower()
        if identify(self._who).key == STRANGER:
            return False
        return self._write(
            instance,
            lambda store, user: bool(store.remove(user, item, kind)),
            _SIGNALS.get(kind, _OTHER_SIGNALS)[1],
            {} if kind in _SIGNALS else {"type": kind},
        )

    def forget(self) -> None:
        """Erase all that this person did, and keep their account."""
        identity = identify(self._who)
        if identity.key != STRANGER:
            remove([identity.key], [])
            if identity.session is not None:
                del identity.session[SESSION_KEY]

    forget.alters_data = True  # type: ignore[attr-defined]

    def _mark(self, mark: "Mark", instance: Model) -> bool | None:
        item = _item(instance)
        return self._write(
            instance, lambda store, user: store.mark(user, item, mark), _SIGNALS[mark][0], {}
        )

    def _write(
        self,
        instance: Model,
        work: Callable[["Store", str], bool],
        signal: Signal,
        told: dict[str, Any],
    ) -> bool | None:
        key, user, _ = identify(self._who).for_writing()

        def announce(has_changed: bool) -> None:
            if has_changed:
                signal.send(instance.__class__, instance=instance, user=user, **told)

        return storage().write(lambda store: work(store, key), announce)

    alike, aunlike = asynchronous(like), asynchronous(unlike)
    adislike, aundislike = asynchronous(dislike), asynchronous(undislike)
    ahide, aunhide = asynchronous(hide), asynchronous(unhide)
    abookmark, aunbookmark = asynchronous(bookmark), asynchronous(unbookmark)
    arate, aunrate = asynchronous(rate), asynchronous(unrate)
    arecord, aunrecord = asynchronous(record), asynchronous(unrecord)
    aforget = asynchronous(forget)


def _item(instance: Model) -> str:
    from alsoliked.live.events.checking import required_id

    return required_id(conf().kinds.key(instance), "item")

"""What one person does: marks, ratings and other events, and their undoing."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from django.db.models import Model

from alsoliked.django.asynchronous import asynchronous
from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.identity import SESSION_KEY, STRANGER, identify
from alsoliked.django.values import moment, reference_to
from alsoliked.django.writes import Write


class Actions:
    """A write returns whether it changed anything; None if it was queued."""

    def __init__(self, who: Any) -> None:
        self._who = who

    def like(self, instance: Model) -> bool | None:
        """Counts for the object, and clears a dislike or a hide."""
        return self.record(instance, "like")

    def unlike(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "like")

    def dislike(self, instance: Model) -> bool | None:
        """Counts against the object, and clears a like or a hide."""
        return self.record(instance, "dislike")

    def undislike(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "dislike")

    def hide(self, instance: Model) -> bool | None:
        """Keeps the object out of this person's recommendations, and counts neither way."""
        return self.record(instance, "hide")

    def unhide(self, instance: Model) -> bool | None:
        return self.unrecord(instance, "hide")

    def bookmark(self, instance: Model) -> bool | None:
        """Saves the object for later. Like a hide, it only leaves this person's recommendations."""
        return self.record(instance, "bookmark")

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
        position: float | None = None,
        revenue: float | None = None,
        recommendation: str | None = None,
    ) -> bool | None:
        """A view, purchase, play or review, or a type that has a weight in the options.

        `value` is an amount, `basket` an order, and an event with a known `id` counts once.
        `recommendation` is the `id` of the shelf's page that led to it.
        """
        from alsoliked.live.events.checking import checked_event
        from alsoliked.live.events.identity import CLEARS

        details = value, moment(time), reference_to(basket), reference_to(id), position, revenue
        item = conf().registry.key(instance)
        event = checked_event(STRANGER, item, type, *details, recommendation)
        if event.type in CLEARS and all(one is None for one in (*details, event.recommendation)):
            return self._write("mark", instance, mark=event.type)
        return self._write("record", instance, **event._asdict())

    def unrecord(self, instance: Model, type: str) -> bool | None:
        """Remove this person's events of one type for an object."""
        from alsoliked.live.events.checking import required_id

        required_id(conf().registry.key(instance), "item")
        type = required_id(type, "type").lower()
        return identify(self._who).key != STRANGER and self._write("remove", instance, type=type)

    def set_fields(self, fields: Mapping[str, Any]) -> bool | None:
        """Say what is known of this person, such as their country. None removes a field."""
        from alsoliked.live.events.items import own_fields

        checked = own_fields(fields)
        user = identify(self._who).for_writing().key
        return get_backend().write(Write.with_fields("set_user", user=user, fields=checked))

    def forget(self) -> None:
        """Erase all that this person did, and keep their account."""
        identity = identify(self._who)
        if identity.key != STRANGER:
            get_backend().erase([identity.key], [])
            if identity.session is not None:
                del identity.session[SESSION_KEY]

    forget.alters_data = True  # type: ignore[attr-defined]

    def _write(self, method: str, instance: Model, **arguments: Any) -> bool | None:
        item, identity = conf().registry.key(instance), identify(self._who).for_writing()
        write = Write(
            method, arguments | {"user": identity.key, "item": item}, instance._meta.label
        )
        if has_changed := get_backend().write(write):
            write.send_signal(instance, identity.user)
        return has_changed

    alike, aunlike = asynchronous(like), asynchronous(unlike)
    adislike, aundislike = asynchronous(dislike), asynchronous(undislike)
    ahide, aunhide = asynchronous(hide), asynchronous(unhide)
    abookmark, aunbookmark = asynchronous(bookmark), asynchronous(unbookmark)
    arate, aunrate = asynchronous(rate), asynchronous(unrate)
    arecord, aunrecord = asynchronous(record), asynchronous(unrecord)
    aset_fields, aforget = asynchronous(set_fields), asynchronous(forget)

"""Django's times and orders, as the store takes them."""

from datetime import date, datetime, time
from typing import Any

from django.db.models import Model
from django.utils import timezone

from alsoliked.django.registry import UnsavedObjectError


def moment(when: Any) -> Any:
    """To Django a time with no zone is local, where to the store it would be UTC."""
    if isinstance(when, date) and not isinstance(when, datetime):
        when = datetime.combine(when, time())
    if isinstance(when, datetime) and timezone.is_naive(when):
        return timezone.make_aware(when, timezone.get_default_timezone())
    return when


def reference_to(value: Model | str | int | None) -> str | int | None:
    if not isinstance(value, Model):
        return value
    if value._state.adding or value.pk is None:
        raise UnsavedObjectError.of(value)
    return reference(value.__class__, value.pk)


def reference(model: type[Model], pk: object) -> str:
    """The id of an order or an order line, whose model need not be registered."""
    return f"{model._meta.label_lower}:{pk}"

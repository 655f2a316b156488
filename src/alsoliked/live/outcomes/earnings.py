"""What a shelf's lists earned, and what the people of its experiment bought, less refunds."""

from collections import defaultdict
from collections.abc import Iterable

from alsoliked.data.event_types import PURCHASE, meaning_of
from alsoliked.live.db import credits
from alsoliked.live.db.credits import Purchase, Scope
from alsoliked.live.db.session import Session
from alsoliked.live.db.showings import Tally
from alsoliked.live.settings import StoredSettings

# What is left of a line after parts of it were refunded may be rounding alone.
_NOTHING = 1e-6


def types_meaning(settings: StoredSettings, meaning: str) -> list[str]:
    return [kind for kind in settings.types if meaning_of(kind) == meaning]


def purchases(session: Session, settings: StoredSettings, scope: Scope) -> list[Purchase]:
    """Without those that were refunded in full."""
    bought, refunded = (types_meaning(settings, meaning) for meaning in (PURCHASE, "refund"))
    lines = {line.arrival: line for line in credits.purchases(session, scope, bought)}
    refunds = credits.refunds(session, scope, bought, refunded) if lines else []
    shares: dict[int, float] = defaultdict(float)
    for arrival, quantity, revenue in refunds:
        if line := lines.get(arrival):
            if revenue and line.revenue:
                shares[arrival] += abs(revenue) / line.revenue
            else:
                shares[arrival] += abs(quantity) / (line.quantity or 1) if quantity else 1
    for arrival, share in shares.items():
        line = lines.pop(arrival)
        if share < 1 - _NOTHING:
            lines[arrival] = line._replace(revenue=line.revenue and line.revenue * (1 - share))
    return list(lines.values())


def by_day(
    session: Session, shelf: int, days: range, lines: Iterable[Purchase]
) -> dict[int, Tally]:
    """The clicks and purchases of the lists of each day."""
    revenues = defaultdict(list)
    for line in lines:
        revenues[line.day].append(line.revenue or 0.0)
    return {
        day: Tally(
            clicked=clicked,
            clicks=clicks,
            purchases=len(revenues[day]),
            revenue=float(sum(revenues[day])),
        )
        for day, clicked, clicks in credits.clicks_by_day(session, shelf, days)
    }

"""What a shelf's lists earned, and what the people of its experiment bought, less refunds."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from alsoliked.data.event_types import PURCHASE, meaning_of
from alsoliked.live.db import credits
from alsoliked.live.db.credits import Dealing, Purchase, Scope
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
    dealings = credits.dealings_with_refunds(session, scope, bought, refunded) if lines else []
    for _, of_pair in groupby(dealings, lambda one: (one.person, one.item)):
        for arrival, share in _shares_left(list(of_pair)).items():
            if (line := lines.pop(arrival, None)) and share > _NOTHING:
                lines[arrival] = line._replace(revenue=line.revenue and line.revenue * share)
    return list(lines.values())


def _shares_left(dealings: list[Dealing]) -> dict[int, float]:
    """Of each of one person's purchases of one item, by its arrival.

    A refund takes from the lines of its own order, or else from those before it, latest first.
    """
    lines = [one for one in reversed(dealings) if not one.is_refund]
    left = {line.arrival: 1.0 for line in lines}
    for refund in (one for one in dealings if one.is_refund):
        own = [line for line in lines if refund.order is not None and line.order == refund.order]
        earlier = (line for line in lines if refund.latest and (line.time or 0) <= refund.latest)
        owed = 1.0
        for line in own or earlier:
            if owed > _NOTHING and left[line.arrival] > _NOTHING:
                if (share := _share_of(line, refund)) is None:
                    # With no amount it is for the whole of its order, or for one line.
                    left[line.arrival], owed = 0.0, float(bool(own))
                else:
                    left[line.arrival] -= (taken := min(left[line.arrival], owed * share))
                    owed -= taken / share
    return left


def _share_of(line: Dealing, refund: Dealing) -> float | None:
    if refund.revenue and line.revenue:
        return abs(refund.revenue) / line.revenue
    return abs(refund.quantity) / (line.quantity or 1) if refund.quantity else None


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

"""What `report` returns, and its figures as people read them."""

import io
from typing import Literal, NamedTuple

import msgspec

from alsoliked.files.output.display import write_table
from alsoliked.live.outcomes.statistics import Difference


class Figures(msgspec.Struct, frozen=True):
    """Clicks and purchases count on the day on which their list was shown."""

    day: str | None
    """In UTC, as 2027-03-01; None for the total."""
    people: int
    lists: int
    clicks: int
    click_rate: float
    """The share of lists with a click."""
    purchases: int
    revenue: float
    fallback_share: float


class ItemCount(msgspec.Struct, frozen=True):
    item: str
    title: str | None
    count: int


class Variant(msgspec.Struct, frozen=True):
    """All that its people did after they entered, whether or not a list led to it."""

    name: str
    share: float
    people: int
    converted: int
    conversion: float
    revenue: float
    revenue_per_person: float


class Comparison(msgspec.Struct, frozen=True):
    outcome: Literal["winner", "undecided", "mixed", "fault"]
    verdict: str
    winner: str | None
    days_to_wait: int | None
    """If the gap stays as it is; None if that would take over a year, or cannot be told."""
    goal: str
    started: float
    stopped: float | None
    variants: list[Variant]
    differences: list[Difference]


class Table(NamedTuple):
    title: str
    columns: dict[str, list[str]]


class Report(msgspec.Struct, frozen=True):
    shelf: str
    total: Figures
    days: list[Figures]
    most_shown: list[ItemCount]
    most_clicked: list[ItemCount]
    experiment: Comparison | None

    def tables(self) -> list[Table]:
        """Those that have any rows."""
        variants = self.experiment.variants if self.experiment else []
        rows = {
            "Variants": list(map(_variant_row, variants)),
            "By day": list(map(_day_row, [*self.days, self.total])),
            "Most shown": [_item_row(one, "lists") for one in self.most_shown],
            "Most clicked": [_item_row(one, "clicks") for one in self.most_clicked],
        }
        return [
            Table(title, {name: [row[name] for row in some] for name in some[0]})
            for title, some in rows.items()
            if some
        ]

    def __str__(self) -> str:
        parts = [
            f'The shelf "{self.shelf}"',
            *([self.experiment.verdict] if self.experiment else []),
        ]
        for title, columns in self.tables():
            (first, labels), *figures = columns.items()
            aligned = {first: labels}
            for name, cells in figures:
                width = max(map(len, [name, *cells]))
                aligned[name.rjust(width)] = [cell.rjust(width) for cell in cells]
            write_table(aligned, text := io.BytesIO(), to_terminal=False)
            parts.append(f"{title}\n{text.getvalue().decode().rstrip()}")
        return "\n\n".join(parts)


def _day_row(day: Figures) -> dict[str, str]:
    return {
        "day": day.day or "in all",
        "people": f"{day.people:,}",
        "lists": f"{day.lists:,}",
        "click rate": f"{day.click_rate:.1%}",
        "purchases": f"{day.purchases:,}",
        "revenue": f"{day.revenue:,.2f}",
        "fallback": f"{day.fallback_share:.1%}",
    }


def _variant_row(variant: Variant) -> dict[str, str]:
    return {
        "variant": variant.name,
        "share": f"{variant.share:.1%}",
        "people": f"{variant.people:,}",
        "converted": f"{variant.converted:,}",
        "conversion": f"{variant.conversion:.2%}",
        "revenue": f"{variant.revenue:,.2f}",
        "per person": f"{variant.revenue_per_person:,.2f}",
    }


def _item_row(one: ItemCount, unit: str) -> dict[str, str]:
    return {"item": f"{one.title} ({one.item})" if one.title else one.item, unit: f"{one.count:,}"}

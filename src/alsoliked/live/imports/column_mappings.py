"""How each kind of source has been read, so that reading it another way adds nothing twice."""

from collections import defaultdict
from hashlib import blake2b

import msgspec
import numpy as np

from alsoliked.errors import InputError
from alsoliked.files.columns.item_lists import COUNT
from alsoliked.files.options import ReadOptions
from alsoliked.files.report import Reading, SourceReport
from alsoliked.files.vocabulary import EVENT_NAMES
from alsoliked.kernels.arrays import Mask
from alsoliked.live.db import imports
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import as_json
from alsoliked.live.imports.duplicates import Duplicates

# For each field of an event, the roles of columns and the options that decide it.
_DECIDED_BY = {
    "person": ("user",),
    "item": ("item",),
    "type": ("type", "rating", "implied type"),
    "value": ("rating", "amount", "value", "decimal_mark"),
    "time": ("time", "clock", "date_order", "time_unit"),
    "basket": ("basket",),
    "id": ("id",),
}
_PARSING = ("decimal_mark", "date_order", "time_unit")
# A source with other columns is taken for an earlier one only if every new row, of this many or
# more, is held but for these fields. A few such rows are just people buying things again.
FEWEST_ALIKE = 20
_OPTIONAL = ("time", "basket", "id")


class ColumnMapping(msgspec.Struct, frozen=True):
    chosen: dict[str, str]
    """The column for each role, and the options that say how to parse them."""
    flags: str
    """The options as they were given."""
    format: int = 1
    """That of the store at the time. The readers of format 1 knew fewer columns."""

    @classmethod
    def of(cls, source: SourceReport, how: ReadOptions) -> "ColumnMapping":
        given = {name: value for name, value in msgspec.structs.asdict(how).items() if value}
        parsing = {name: given[name] for name in _PARSING if name in given}
        names = [*(f"{role}_column" for role in (*EVENT_NAMES, "status")), *parsing, "type"]
        flags = (f"--{name.replace('_', '-')} {given[name]}" for name in names if name in given)
        implied = {"implied type": "yes"} if source.implied_types else {}
        return cls(dict(sorted((source.columns | parsing | implied).items())), " ".join(flags), 2)

    def lacks(self, field: str) -> bool:
        return not any(name in self.chosen for name in _DECIDED_BY[field] if name not in _PARSING)

    def differences(self, other: "ColumnMapping") -> set[str]:
        names = {name for name, _ in self.chosen.items() ^ other.chosen.items()}
        if not ("date_order" in self.chosen and "date_order" in other.chosen):
            # It is left out only where the dates themselves settle it.
            names.discard("date_order")
        fields = {field for field, deciding in _DECIDED_BY.items() if names.intersection(deciding)}
        # Where no one is named, baskets stand for people.
        return fields | {"person"} if "basket" in fields and self.lacks("person") else fields


def unread_in_format_1(session: Session, reading: Reading, how: ReadOptions) -> set[str] | None:
    """The fields that these sources did not give then. None if they were not imported then."""
    now = {_layout(source): ColumnMapping.of(source, how) for source in reading.report.sources}
    pairs = [
        (before, now[layout])
        for layout, text in imports.mappings(session)
        if layout in now and (before := _decode(text)).format == 1
    ]
    fields = ("type", "value", "time")
    unread = {name for old, new in pairs for name in fields if old.lacks(name) > new.lacks(name)}
    return unread if pairs else None


def _decode(text: str) -> ColumnMapping:
    return msgspec.json.decode(text, type=ColumnMapping)


def check(
    session: Session,
    reading: Reading,
    how: ReadOptions,
    found: Duplicates,
    new: Mask,
    has_id: Mask,
    force: bool,
) -> None:
    """Note how the sources were read. Unless forced, refuse `new` rows that are in fact old."""
    sources = defaultdict(list)
    for number, source in enumerate(reading.report.sources):
        if source.events and source.columns:
            sources[_layout(source), as_json(ColumnMapping.of(source, how))].append(number)
    if force:
        # Earlier mappings are dropped, so that the next such import need not be forced.
        imports.clear_mappings(session)
    earlier = imports.mappings(session) if new.any() else []
    for (layout, text), numbers in sources.items():
        mapping = _decode(text)
        for their_layout, their_text in earlier:
            before = _decode(their_text)
            is_alike = their_layout == layout and (
                before.flags != mapping.flags or before.format == 1
            )
            if fields := (
                mapping.differences(before)
                if is_alike
                else {field for field in _OPTIONAL if mapping.lacks(field) != before.lacks(field)}
            ):
                rows = new & np.isin(reading.source_numbers, numbers)
                if "id" not in fields and not mapping.lacks("id"):
                    rows &= ~has_id
                least = 1 if is_alike else max(FEWEST_ALIKE, int(np.count_nonzero(rows)))
                if np.count_nonzero(rows) < least:
                    continue
                lacking = set(filter(before.lacks, fields))
                if (twice := found.count_but_for(fields, lacking, rows, new)) >= least:
                    name = reading.report.sources[numbers[0]].name
                    raise _refusal(name, twice, fields, before if is_alike else None)
    imports.add_mappings(session, sources)


def _layout(source: SourceReport) -> str:
    names = sorted({*source.columns.values(), *source.unused} - {COUNT})
    return blake2b(as_json(names).encode(), digest_size=12).hexdigest()


def _refusal(name: str, count: int, fields: set[str], before: ColumnMapping | None) -> InputError:
    what = " and ".join(field.replace("person", "user") for field in _DECIDED_BY if field in fields)
    as_before = f"with {before.flags or 'no column options'}" if before else "with the same columns"
    remedy = f"Import as before, {as_before}, or into a new store."
    if before and before.format == 1:
        remedy = "That was with an earlier version. Name the same columns, or use a new store."
    return InputError(
        f"Nothing was imported: {count:,} row(s) of {name} would count twice. The store has them "
        f"from an import that read the {what} differently. {remedy} "
        "If they are other events, pass force=True (--force)."
    )

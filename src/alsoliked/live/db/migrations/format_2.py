"""The second format: what was taken back, people's fields, and more about each event."""

from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "2"
down_revision = "1"


def upgrade(op: Operations, prefix: str) -> None:
    _events(op, prefix)
    _tombstones(op, prefix)
    _departures(op, prefix)
    _build(op, prefix)
    _outcomes(op, prefix)
    # The fields of each person who has any, as JSON.
    op.create_table(
        f"{prefix}profiles", _key("person"), sa.Column("fields", sa.Text, nullable=False)
    )
    # A hash of each order export that has been imported, so that an old one undoes no correction.
    op.create_table(f"{prefix}imports", _key("fingerprint"))
    if op.get_context().dialect.name == "postgresql":
        # The planner's statistics would keep samples of these after a person is forgotten.
        private = ("profiles", "fields"), ("tombstones", "basket"), ("credits", "basket")
        for table, column in private:
            op.execute(f'ALTER TABLE "{prefix}{table}" ALTER {column} SET STATISTICS 0')


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, primary_key=True, autoincrement=False)


def _events(op: Operations, prefix: str) -> None:
    table = f"{prefix}events"
    op.add_column(table, sa.Column("position", sa.Double))
    op.add_column(table, sa.Column("revenue", sa.Double))
    # Whether a mark or an order's line came from an import.
    op.add_column(table, sa.Column("imported", sa.SmallInteger))
    # `spent` now has the hashed id of every event that has left, however it did.
    for name in ("events", "spent"):
        op.execute(f'ALTER TABLE "{prefix}{name}" RENAME COLUMN receipt TO id_hash')
    op.rename_table(f"{prefix}readings", f"{prefix}mappings")
    op.execute(f'ALTER TABLE "{prefix}mappings" RENAME COLUMN way TO mapping')


def _tombstones(op: Operations, prefix: str) -> None:
    """Events that were taken back. They leave with their person, so `forget` leaves none."""
    id_text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        f"{prefix}tombstones",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("person", sa.BigInteger, nullable=False),
        sa.Column("item", id_text, nullable=False),
        sa.Column("type", id_text, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("time", sa.Double),
        sa.Column("basket", sa.Text),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.create_index(f"{prefix}tombstonesof", f"{prefix}tombstones", ["person", "item"])


def _build(op: Operations, prefix: str) -> None:
    """One row about the stored table, so that a rebuild updates no row that a write does."""
    op.create_table(
        f"{prefix}build",
        sa.Column("salt", sa.Text, primary_key=True),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        sa.Column("built", sa.Text),
        sa.Column("failure", sa.Text),
    )
    state = f'"{prefix}state"'
    op.execute(f'INSERT INTO "{prefix}build" SELECT salt, token, built, failure FROM {state}')
    for column in ("token", "built", "failure"):
        op.execute(f"ALTER TABLE {state} DROP COLUMN {column}")
    op.execute(f"ALTER TABLE {state} RENAME COLUMN stamp TO revision_id")
    op.rename_table(f"{prefix}pieces", f"{prefix}blobs")


def _departures(op: Operations, prefix: str) -> None:
    """A row for each time that someone left, whose heir is whoever has their events now."""
    table, old = f"{prefix}departed", f"{prefix}departed1"
    op.execute(f'CREATE TABLE "{old}" AS SELECT * FROM "{table}"')
    op.drop_table(table)
    op.create_table(
        table,
        _key("person"),
        sa.Column("heir", sa.BigInteger),
        sa.Column("time", sa.Double, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_index(f"{prefix}departedsince", table, ["revision"])
    op.create_index(f"{prefix}departedto", table, ["heir"])
    op.execute(f'CREATE INDEX "{old}of" ON "{old}" (person)')
    op.execute(
        f"""WITH RECURSIVE chain (person, heir, time, revision, since) AS (
            SELECT person, heir, time, revision, revision FROM "{old}"
            UNION ALL SELECT chain.person, next.heir, chain.time, chain.revision, next.revision
            FROM chain JOIN "{old}" AS next ON next.person = chain.heir AND next.revision > since
        )
        INSERT INTO "{table}" SELECT person, heir, time, revision FROM chain
        WHERE NOT EXISTS (
            SELECT 1 FROM "{old}" AS next WHERE next.person = chain.heir AND next.revision > since
        )"""
    )
    op.drop_table(old)


def _outcomes(op: Operations, prefix: str) -> None:
    """What shelves showed and earned. A shelf is a hash of its name, and days count from 1970."""
    id_text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

    def table(name: str, keys: str, numbers: str, *others: sa.Column[Any]) -> None:
        op.create_table(
            prefix + name,
            *(
                sa.Column(key, id_text, primary_key=True) if key == "item" else _key(key)
                for key in keys.split()
            ),
            *(sa.Column(number, sa.BigInteger, nullable=False) for number in numbers.split()),
            *others,
            sqlite_with_rowid=False,
        )

    table(
        "tallies",
        "shelf day",
        "lists results fallbacks people last_seen clicked clicks purchases",
        sa.Column("revenue", sa.Double, nullable=False),
        sa.Column("closed", sa.SmallInteger),
    )
    table("viewers", "shelf person day", "lists results fallbacks")
    table("exposures", "shelf item day", "lists")
    # With no time, an account has its guest's variant but has not been served yet.
    table("entrants", "shelf person", "variant", sa.Column("time", sa.Double))
    table(
        "credits",
        "shelf day list place turn",
        "person",
        sa.Column("item", id_text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("basket", sa.Text),
    )
    op.create_index(f"{prefix}creditsof", f"{prefix}credits", ["person", "item"])

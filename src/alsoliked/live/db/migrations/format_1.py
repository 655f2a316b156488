"""The first format."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "1"
down_revision = None


def upgrade(op: Operations, prefix: str) -> None:
    is_postgres = op.get_context().dialect.name == "postgresql"
    # Byte order is the order in which Python sorts ids.
    id_text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    row_number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

    def key(name: str) -> sa.Column[int]:
        return sa.Column(name, sa.BigInteger, primary_key=True, autoincrement=False)

    def number(name: str) -> sa.Column[int]:
        return sa.Column(name, sa.BigInteger, nullable=False)

    # One row.
    op.create_table(
        f"{prefix}state",
        sa.Column("salt", sa.Text, primary_key=True),
        number("stamp"),
        number("revision"),
        number("token"),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("built", sa.Text),
        sa.Column("failure", sa.Text),
    )
    # The only place where a user's id is written. Rows are added at the end and overwritten at
    # the same length, never deleted, so SQLite never moves one and leaves a copy behind.
    op.create_table(f"{prefix}people", key("person"), sa.Column("name", sa.Text, nullable=False))
    op.create_table(
        f"{prefix}events",
        sa.Column("arrival", row_number, primary_key=True),
        number("person"),
        sa.Column("item", id_text, nullable=False),
        sa.Column("type", id_text, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("time", sa.Double),
        sa.Column("basket", sa.Text),
        sa.Column("id", sa.Text),
        sa.Column("receipt", id_text),
    )
    op.create_index(f"{prefix}byperson", f"{prefix}events", ["person", "item"])
    # By item within each stretch of arrivals, so that a batch dirties a few pages at the end and
    # not one for each event. Finding an item's events takes a seek in every stretch.
    op.create_index(f"{prefix}byitem", f"{prefix}events", [sa.text("(arrival >> 14)"), "item"])
    is_mark = sa.text("type = 'like' OR type = 'dislike' OR type = 'hide' OR type = 'bookmark'")
    undated_first = sa.text("time NULLS FIRST" if is_postgres else "time")
    op.create_index(
        f"{prefix}bymark",
        f"{prefix}events",
        ["item", "type", undated_first, "arrival", "person"],
        sqlite_where=is_mark,
        postgresql_where=is_mark,
    )
    has_id = sa.text("receipt IS NOT NULL")
    op.create_index(
        f"{prefix}byreceipt",
        f"{prefix}events",
        ["receipt"],
        unique=True,
        sqlite_where=has_id,
        postgresql_where=has_id,
    )
    # The receipts of marks that a later one replaced, so that a late retry undoes nothing.
    op.create_table(
        f"{prefix}spent", sa.Column("receipt", id_text, primary_key=True), sqlite_with_rowid=False
    )
    # Whose events differ from the stored table, and for which item; '' is for any. A rebuild
    # deletes just the rows that it saw, so the order in which writers commit does not matter.
    op.create_table(
        f"{prefix}changes",
        key("person"),
        sa.Column("item", id_text, primary_key=True),
        key("nonce"),
        number("size"),
        sqlite_with_rowid=False,
    )
    # Each way in which a source with these columns has been read.
    op.create_table(
        f"{prefix}readings",
        sa.Column("layout", sa.Text, primary_key=True),
        sa.Column("way", sa.Text, primary_key=True),
        sqlite_with_rowid=False,
    )
    # A deleted item keeps its row, with no entry.
    op.create_table(
        f"{prefix}items",
        sa.Column("item", id_text, primary_key=True),
        sa.Column("entry", sa.Text),
        number("revision"),
    )
    op.create_index(f"{prefix}itemsince", f"{prefix}items", ["revision"])
    # Who was forgotten, or merged into an heir, and the time up to which their rows are refused.
    op.create_table(
        f"{prefix}departed",
        key("person"),
        sa.Column("heir", sa.BigInteger),
        sa.Column("time", sa.Double, nullable=False),
        number("revision"),
    )
    op.create_index(f"{prefix}departedsince", f"{prefix}departed", ["revision"])
    # What rebuilds make. All of it can be made again from the rest.
    op.create_table(
        f"{prefix}pieces",
        sa.Column("name", sa.Text, primary_key=True),
        key("position"),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if is_postgres:
        op.execute(f'ALTER TABLE "{prefix}pieces" ALTER content SET STORAGE EXTERNAL')
        # The planner's statistics would keep samples of these after a person is forgotten.
        for table, column in (("people", "name"), ("events", "id"), ("events", "basket")):
            op.execute(f'ALTER TABLE "{prefix}{table}" ALTER {column} SET STATISTICS 0')

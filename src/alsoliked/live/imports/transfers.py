"""The methods of a store that bring data in, and take it out."""

import os
import sqlite3
from contextlib import closing
from typing import TYPE_CHECKING, Any

from alsoliked.data.ids import Id
from alsoliked.errors import InputError
from alsoliked.live import schema
from alsoliked.live.db import copying, people
from alsoliked.live.db.address import Address, table_prefix
from alsoliked.live.db.database import Database
from alsoliked.live.db.items import whole_catalog
from alsoliked.live.db.session import Session
from alsoliked.live.events.checking import required_id
from alsoliked.live.events.recording import Recording
from alsoliked.live.imports.importing import Import, Imported
from alsoliked.live.settings import split_options
from alsoliked.models.configuration import Config

if TYPE_CHECKING:
    import polars as pl

Path = str | os.PathLike[str]


class Transfers(Recording):
    def import_events(
        self,
        source: Any = None,
        *,
        catalog: Any = None,
        users: Any = None,
        replace_catalog: bool = False,
        refresh: bool = True,
        force: bool = False,
        config: Config | None = None,
        **options: Any,
    ) -> Imported:
        """Add anything that `fit` reads, all or nothing, and then refresh.

        Rows that the store has, or has taken back, are left out. `users` is a file of people's
        fields. With `replace_catalog`, the items that `catalog` lacks become unavailable.
        `options` say how to read, as in `fit`; any others are saved as by `configure`.

        `force` accepts a catalogue that lacks most items, and rows that seem to be stored ones
        with their columns read another way.
        """
        kept, how, _ = split_options(config, options)
        checked = Import.read(source, catalog, users, how, kept, replace_catalog, force)
        return self.commit_import(checked, refresh)

    def commit_import(self, checked: Import, refresh: bool) -> Imported:
        """The second half of `import_events`, for what was read before the store was opened."""
        if not refresh:
            return self._write(checked.write)
        imported = self._database.write(checked.write)
        self._freshness.refresh(False)
        return imported

    def export(
        self, output: Path | None = None, *, user: Id | None = None, format: str | None = None
    ) -> "pl.DataFrame":
        """Every event, or one user's, as `user, item, type, value, time, basket, id`.

        `position` and `revenue` follow if any event has them, and then one user's fields. With
        `output` they are also written there, in a form that `import_events` takes back.
        """
        from alsoliked.files.output.writing import write_frame
        from alsoliked.live.imports.exporting import events_frame, export_format

        format = export_format(output, format)
        name = user if user is None else required_id(user, "user")
        frame = self._database.read(lambda session: events_frame(session, name))
        if output is not None:
            write_frame(frame, output, format)
        return frame

    def export_catalog(self, output: Path, *, format: str | None = None) -> None:
        """Write the catalogue in a form that `import_events(catalog=...)` takes back."""
        from alsoliked.files.output.writing import write_frame
        from alsoliked.live.imports.exporting import catalog_frame, export_format

        format = export_format(output, format)
        write_frame(catalog_frame(self._database.use(whole_catalog), format), output, format)

    def export_users(self, output: Path, *, format: str | None = None) -> None:
        """Write people's fields in a form that `import_events(users=...)` takes back."""
        from alsoliked.files.output.writing import write_frame
        from alsoliked.live.imports.exporting import export_format, users_frame

        format = export_format(output, format)
        write_frame(users_frame(self._database.use(people.all_fields), format), output, format)

    def copy(self, target: Path, *, namespace: str | None = None) -> None:
        """Copy the whole store, as it is at one moment, to a new or empty one on either database.

        `target` and `namespace` are as in `connect`. Others may go on writing meanwhile.
        """
        other = Database(Address.of(target), table_prefix(namespace), self._database.timeout)

        def fill(session: Session) -> None:
            session.take_turn("import")
            if not copying.is_empty(session):
                raise InputError(
                    f"The store in {other.shown} is not empty, and was left untouched. "
                    "Copy to a new file, database or namespace."
                )
            with self._database.reading() as source:
                copying.copy_tables(source, session, _tables_of_a_store())

        with closing(other):
            schema.open_store(other, create=True, shared=namespace is not None)
            other.write(fill)


def _tables_of_a_store() -> list[str]:
    """Whatever the migrations make. In a real database, others' tables may have like names."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        schema.migrate(connection)
        scratch = Database(lambda: connection, table_prefix(None), 0)
        names = scratch.use(lambda session: session.table_names())
    return [name.removeprefix(scratch.prefix) for name in names]

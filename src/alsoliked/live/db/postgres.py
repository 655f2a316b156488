"""A store in PostgreSQL, for many processes and machines."""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, ClassVar

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from alsoliked.errors import InputError
from alsoliked.live.db.address import Address
from alsoliked.live.db.session import Row, Session
from alsoliked.live.errors import (
    ConflictError,
    StoreError,
    StoreMissingError,
    StoreUnavailableError,
)

CONNECT_SECONDS = 10


class PostgresSession(Session):
    dialect = "postgresql"
    placeholders: ClassVar = {"IN ?": "= ANY(%s)", "?": "%s"}
    driver_error = psycopg.Error

    @classmethod
    def connect(cls, address: Address, create: bool) -> Any:
        try:
            given = conninfo_to_dict(address.location)
        except (psycopg.Error, ValueError):
            # libpq's own message would quote the URL.
            raise InputError(
                "The URL is not of the form postgresql://user:password@host:port/database. "
                "Write % as %25 and a space as %20."
            ) from None
        options: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, **given}
        connection = psycopg.connect(autocommit=True, **{**options, "client_encoding": "utf8"})
        # Plans are kept, and `changes` goes from empty to large in a moment. Every query here has
        # an index, which is right at any size.
        connection.execute("SET enable_seqscan = off; SET jit = off")
        if address.schema is not None:
            connection.execute(sql.SQL("SET search_path = {}").format(address.schema))
        return connection

    def prepare(self, connection: Any) -> Any:
        return psycopg.Cursor(connection, row_factory=tuple_row)

    @property
    def joined(self) -> bool:
        connection = self.connection
        busy = connection.pgconn.transaction_status != TransactionStatus.IDLE
        return self.is_lent and (busy or not connection.autocommit)

    def begin(self, write: bool) -> None:
        level = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
        self.cursor.execute(f"BEGIN ISOLATION LEVEL {level}")

    def lock_for_writing(self) -> None:
        """Rows are locked as they are met."""

    def many(self, values: Iterable[Any]) -> list[Any]:
        return list(values)

    def blob(self, statement: str, *parameters: Any) -> bytes:
        rows = self.cursor.execute(self.spell(statement), parameters, binary=True).fetchall()
        return b"".join(row[0] for row in rows)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        rows, target = iter(rows), f"{{{table}}} ({', '.join(columns)})"
        first = list(islice(rows, 2))
        if len(first) == 1:
            self.run(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", *first[0])
        elif first:
            self.run(f"SELECT {', '.join(columns)} FROM {{{table}}} LIMIT 0")
            types = [column.type_code for column in self.cursor.description]
            with self.cursor.copy(self.spell(f"COPY {target} FROM STDIN (FORMAT BINARY)")) as copy:
                copy.set_types(types)
                for row in chain(first, rows):
                    copy.write_row(row)

    def table_names(self) -> list[str]:
        return self.column(
            "SELECT tablename FROM pg_tables WHERE schemaname = ANY(current_schemas(false))"
        )

    def own_address(self) -> Address:
        info = self.connection.info
        (schema,) = self.column(
            "SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE pg_class.oid = '{state}'::regclass"
        )
        location = make_conninfo(info.dsn, password=info.password or None)
        shown = f"postgresql://{info.host}:{info.port}/{info.dbname}"
        secrets = (info.password,) if info.password else ()
        return Address("postgresql", location, shown, secrets, schema)

    @contextmanager
    def rebuild_lock(self, wait: bool) -> Iterator[bool]:
        key = self._lock_key("rebuild")
        while not (got := self.column("SELECT pg_try_advisory_lock(?)", key)[0]) and wait:
            time.sleep(0.05)
        try:
            yield got
        finally:
            if got:
                with suppress(psycopg.Error):
                    self.rows("SELECT pg_advisory_unlock(?)", key)

    def take_turn(self, work: str) -> None:
        self.rows("SELECT pg_advisory_xact_lock(?)", self._lock_key(work))

    def _lock_key(self, work: str) -> int:
        (schema,) = self.column("SELECT current_schema()")
        digest = hashlib.blake2b(f"{schema}.{self.prefix}{work}".encode(), digest_size=8)
        return int.from_bytes(digest.digest(), signed=True)

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        yield
        self.run("ANALYZE {events}, {people}")

    def settle_new(self) -> None:
        """The server's settings are its owner's."""

    def scrub(self) -> None:
        """Old rows last until VACUUM FULL, and in the write-ahead log until it is recycled."""

    def is_idle(self) -> bool:
        link = self.connection.pgconn
        try:
            # Without waiting: a server that has gone leaves a farewell, and then the end.
            link.consume_input()
            link.consume_input()
        except psycopg.Error:
            return False
        return bool(link.transaction_status == TransactionStatus.IDLE)

    @classmethod
    def translate(cls, error: Any, message: str, shown: str) -> StoreError:
        # The rest may quote a row.
        message = re.split(" (?:DETAIL|HINT|CONTEXT|LINE 1):", message)[0]
        if isinstance(error, errors.DeadlockDetected | errors.UniqueViolation):
            return ConflictError(f"A write to {shown} clashed with another. Try again.")
        if isinstance(error, errors.DiskFull):
            return StoreUnavailableError(
                f"The disk of {shown} is full ({message}). Nothing of this call was written."
            )
        if isinstance(error, psycopg.OperationalError | errors.ReadOnlySqlTransaction):
            return StoreUnavailableError(f"Cannot use {shown}: {message}.")
        if isinstance(error, errors.UndefinedTable):
            return StoreMissingError(f"The store in {shown} is missing or not whole: {message}.")
        return StoreError(f"Cannot use {shown}: {message}.")

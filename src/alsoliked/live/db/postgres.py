"""A store in PostgreSQL, for many processes and machines.

Behind a pooler each transaction may run in another server session, which other clients use in
between. So settings and locks last for one transaction.
"""

import re
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, ClassVar

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import Conninfo, Format, TransactionStatus
from psycopg.rows import tuple_row

from alsoliked.errors import InputError
from alsoliked.live.db.address import Address, refuse_options
from alsoliked.live.db.session import Row, Session, SessionOptions
from alsoliked.live.errors import (
    ConflictError,
    LockTimeoutError,
    ReadOnlyError,
    StoreError,
    StoreMissingError,
    StoreUnavailableError,
)

CONNECT_SECONDS = 10
STATEMENT_ATTEMPTS = 20
_OPTIONS = {"ssl", "requiressl", *(option.keyword.decode() for option in Conninfo.get_defaults())}
_OPTIONS_ADVICE = (
    "Remove it: only libpq's are known, such as sslmode. "
    "To choose a schema, write options=-csearch_path%3DNAME."
)
# An import or a rebuild takes as long as it takes, and computes between its statements.
_TIME_LIMITS = ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout")


class PostgresSession(Session):
    dialect = "postgresql"
    placeholders: ClassVar = {"IN ?": "= ANY(%s)", "?": "%s"}
    driver_error = psycopg.Error

    def __init__(self, connection: Any, options: SessionOptions) -> None:
        super().__init__(connection, options)
        self.cursor = psycopg.Cursor(connection, row_factory=tuple_row)
        # As text, a float has only as many digits as extra_float_digits allows.
        self.cursor.format = Format.BINARY
        self._retake_lock = ""
        settings: dict[str, Any] = dict.fromkeys(_TIME_LIMITS, 0) | {"jit": "off"}
        if connection.info.server_version >= 170000:
            settings["transaction_timeout"] = 0
        if self.address is not None:
            settings |= {"role": self.address.role, "search_path": self.address.schema}
            self._keep_plans_if_direct()
        self.keeps_plans = connection.prepare_threshold is not None
        self._set_local = "".join(
            f"; SET LOCAL {name} = {sql.quote(value, connection)}"
            for name, value in settings.items()
            if value is not None
        )

    def _keep_plans_if_direct(self) -> None:
        # A pooler makes up the process id that it tells its client.
        if self.column("SELECT pg_backend_pid()") != [self.connection.info.backend_pid]:
            self.connection.prepare_threshold = None
        else:
            # `changes` goes from empty to large in a moment. Every query here has an index, which
            # is right at any size.
            self._control("SET enable_seqscan = off; SET jit = off")

    @classmethod
    def connect(cls, address: Address, create: bool) -> Any:
        if address.location.startswith("postgresql://"):
            refuse_options(address.location.partition("?")[2], _OPTIONS, _OPTIONS_ADVICE)
        try:
            given = conninfo_to_dict(address.location)
        except (psycopg.Error, ValueError):
            # libpq's own message would quote the URL.
            raise InputError(
                "The URL is not of the form postgresql://user:password@host:port/database. "
                "Write % as %25 and a space as %20."
            ) from None
        options: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, **given}
        options |= {"client_encoding": "utf8", "autocommit": True}
        connection = psycopg.connect(**options)
        is_read_only = connection.execute("SHOW transaction_read_only").fetchone() == ("on",)
        if is_read_only and "target_session_attrs" not in given:
            # The address may have another host, which takes writes.
            with suppress(psycopg.OperationalError):
                primary = psycopg.connect(target_session_attrs="read-write", **options)
                connection.close()
                return primary
        return connection

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> Any:
        if self.is_lent and self._client_encoding != b"UTF8":
            with self._in_utf8():
                return self.execute(statement, parameters)
        attempts = 1
        while True:
            try:
                return self.cursor.execute(statement, parameters or None)
            except errors.SerializationFailure:
                # A statement by itself has the server's default isolation, which may be strict.
                if attempts == STATEMENT_ATTEMPTS or not self._is_between_transactions:
                    raise
                attempts += 1

    def run_each(self, statement: str, rows: Iterable[Row]) -> None:
        with self._in_utf8():
            super().run_each(statement, rows)

    @property
    def _client_encoding(self) -> bytes:
        return self.connection.pgconn.parameter_status(b"client_encoding")  # type: ignore[no-any-return]

    @contextmanager
    def _in_utf8(self) -> Iterator[None]:
        """An id may have letters that a lent connection's encoding lacks."""
        if (usual := self._client_encoding) == b"UTF8":
            yield
            return
        set_to = "SET client_encoding = '{}'".format
        self.connection.execute(set_to("UTF8"), prepare=False)
        try:
            yield
        finally:
            # After an error, it is the rollback that sets it back.
            with suppress(errors.InFailedSqlTransaction):
                self.connection.execute(set_to(usual.decode()), prepare=False)

    @property
    def _is_between_transactions(self) -> bool:
        return bool(self.connection.pgconn.transaction_status == TransactionStatus.IDLE)

    @property
    def joined(self) -> bool:
        if not self.is_lent or self._has_begun or self._retake_lock:
            return False
        return not (self._is_between_transactions and self.connection.autocommit)

    def begin(self, write: bool) -> None:
        self._control(("COMMIT; " if self._retake_lock else "") + self._beginning(write))

    def commit(self, write: bool) -> None:
        self._end("COMMIT")

    def roll_back(self) -> None:
        self._end("ROLLBACK")

    def _beginning(self, write: bool) -> str:
        level = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
        return f"BEGIN ISOLATION LEVEL {level}{self._set_local}{self._retake_lock}"

    def _end(self, verb: str) -> None:
        self._control(f"{verb}; {self._beginning(write=True)}" if self._retake_lock else verb)

    def _control(self, statements: str) -> None:
        """Several in one round trip."""
        self.cursor.execute(statements, binary=False, prepare=False)

    def check_writable(self) -> None:
        self.run("DELETE FROM {changes} WHERE false")

    def many(self, values: Iterable[Any]) -> list[Any]:
        return list(values)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        rows, target = iter(rows), f"{{{table}}} ({', '.join(columns)})"
        first = list(islice(rows, 2))
        if len(first) == 1:
            self.run(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", *first[0])
        elif first:
            self.run(f"SELECT {', '.join(columns)} FROM {{{table}}} LIMIT 0")
            types = [column.type_code for column in self.cursor.description]
            statement = self.spell(f"COPY {target} FROM STDIN (FORMAT BINARY)")
            with self._in_utf8(), self.cursor.copy(statement) as copy:
                copy.set_types(types)
                for row in chain(first, rows):
                    copy.write_row(row)

    def table_names(self) -> list[str]:
        return self.column(
            "SELECT tablename FROM pg_tables WHERE schemaname = ANY(current_schemas(false))"
        )

    def own_address(self) -> Address:
        info = self.connection.info
        ((schema, role),) = self.rows(
            "SELECT nspname, nullif(current_user, session_user) FROM pg_class "
            "JOIN pg_namespace n ON n.oid = relnamespace WHERE pg_class.oid = '{state}'::regclass"
        )
        location = make_conninfo(info.dsn, password=info.password or None)
        shown = f"postgresql://{info.host}:{info.port}/{info.dbname}"
        secrets = (info.password,) if info.password else ()
        return Address("postgresql", location, shown, secrets, schema, role)

    @contextmanager
    def rebuild_lock(self, wait: bool) -> Iterator[bool]:
        """One transaction after another holds it, each begun in the message that ends the last."""
        try_lock = f"SELECT pg_try_advisory_xact_lock({self._lock_key('rebuild')})"
        try:
            self.begin(write=True)
            while not (got := self.column(try_lock)[0]) and wait:
                # Waiting takes none of a pooler's connections.
                self.commit(write=True)
                time.sleep(0.05)
                self.begin(write=True)
            self._retake_lock = f"; {self.spell(try_lock)}"
            yield got
        finally:
            self._retake_lock = ""
            with suppress(psycopg.Error):
                self.commit(write=True)

    def take_turn(self, work: str) -> None:
        self.rows(f"SELECT pg_advisory_xact_lock({self._lock_key(work)})")

    def _lock_key(self, work: str) -> str:
        """The table's number keeps apart the stores of different schemas."""
        number = zlib.crc32(f"{self.prefix}{work}".encode()) >> 1
        return f"{number}, coalesce(to_regclass('{{state}}')::oid::int, 0)"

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
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return ReadOnlyError(f"Cannot write to {shown}, which is read-only: {message}.")
        if isinstance(error, errors.LockNotAvailable):
            return LockTimeoutError(f"Cannot use {shown}: {message}.")
        if isinstance(error, psycopg.OperationalError):
            return StoreUnavailableError(f"Cannot use {shown}: {message}.")
        if isinstance(error, errors.UndefinedTable | errors.UndefinedFunction):
            return StoreMissingError(f"The store in {shown} is missing or not whole: {message}.")
        return StoreError(f"Cannot use {shown}: {message}.")

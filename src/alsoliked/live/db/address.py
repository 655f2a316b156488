"""Where a store is. Nothing heavy is imported here, and no password is ever shown."""

import os
import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from alsoliked.errors import InputError

SUFFIXES = (".db", ".sqlite", ".sqlite3", ".db3")
_URL = re.compile(r"\s*([A-Za-z][A-Za-z0-9]+)(?:\+\w+)?:/{1,2}(.*)", re.DOTALL)
_HOSTS = re.compile(r"(?:\[[^\]]*\]|[^:/?\[]|:[0-9]*(?=[,/?]|$))*(?:[/?]|$)")
_NAMESPACE = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")


@dataclass(frozen=True)
class Address:
    kind: str
    """`sqlite` or `postgresql`."""
    location: str = field(repr=False)
    """An absolute path, or what libpq connects with."""
    shown: str
    secrets: tuple[str, ...] = field(default=(), repr=False)
    schema: str | None = None
    """On PostgreSQL, where the tables are if the search path may not find them."""
    role: str | None = None
    """On PostgreSQL, the role to act as if it is not the one that logs in."""

    @classmethod
    def of(cls, target: str | os.PathLike[str]) -> "Address":
        text = os.fspath(target)
        if url := _URL.fullmatch(text):
            scheme, rest = url[1].lower(), url[2].strip()
            if scheme in ("postgres", "postgresql"):
                return cls._of_postgres(rest)
            if scheme != "sqlite":
                raise InputError(
                    f"A store cannot be kept in {scheme}. Give a file name or a postgresql:// URL."
                )
            text, _, query = rest.removeprefix("/").partition("?")
            refuse_options(query, known=(), advice="A SQLite URL takes none.")
        if re.search(r"\b(password|dbname)\s*=|:[^\\/]+@", text):
            raise InputError("Give PostgreSQL's address as postgresql://user@host/database.")
        if not text.strip() or "\0" in text or text == ":memory:":
            raise InputError('A store needs a file name, such as "shop.db", or a URL.')
        return cls("sqlite", os.path.realpath(Path(text).expanduser()), text)

    @classmethod
    def _of_postgres(cls, rest: str) -> "Address":
        login, _, place = rest.rpartition("@")
        if re.search("[/?@]", login) or not _HOSTS.match(place):
            # libpq would take a piece of the password for something else, and print it.
            raise InputError(
                "The URL is not of the form postgresql://user:password@host:port/database. "
                "In a user name or password, write @ as %40, / as %2F and ? as %3F."
            )
        written = [login.partition(":")[2], *re.findall(r"password=([^&]*)", place)]
        secrets = tuple(filter(None, {*written, *map(unquote, written)}))
        shown = f"postgresql://{place.partition('?')[0]}"
        return cls("postgresql", f"postgresql://{rest}", shown, secrets)

    def without_secrets(self, message: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            message = message.replace(secret, "***")
        return message


def refuse_options(query: str, known: Collection[str], advice: str) -> None:
    """Name the first option in a URL's query that is not known. Its value may be a secret."""
    for name, _ in parse_qsl(query, keep_blank_values=True):
        if name not in known:
            raise InputError(f'The URL has the unknown option "{name}". {advice}')


def is_store(source: str | os.PathLike[str]) -> bool:
    """Whether `source` is a database URL, or a file that is SQLite or is named as if it were."""
    text = os.fspath(source)
    if url := _URL.fullmatch(text):
        return url[1].lower() in ("postgres", "postgresql", "sqlite")
    path = Path(text).expanduser()
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        if not path.is_file() or path.stat().st_size < 512:
            return False
        # SQLite does the looking: closing the file here would drop this process's locks on it.
        uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except (OSError, ValueError):
        return False
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return True


def table_prefix(namespace: str | None) -> str:
    if namespace is None:
        return "alsoliked_"
    if not (isinstance(namespace, str) and _NAMESPACE.fullmatch(namespace)):
        raise InputError(
            f"The namespace cannot be {namespace!r}. Use up to 32 small letters, digits, _ and -."
        )
    return f"alsoliked_{namespace}_"


def refuse_database(output: str | os.PathLike[str] | None) -> None:
    if output is not None and Path(output).expanduser().is_file() and is_store(output):
        raise InputError(f"{output} is a database, and would be lost. Write elsewhere.")

import sqlite3
import time
from contextlib import closing


def driver(target, autocommit=True):
    """A connection as an application would hold one."""
    if target.startswith("postgresql://"):
        import psycopg

        return psycopg.connect(target, autocommit=autocommit)
    return sqlite3.connect(target, 30, isolation_level=None if autocommit else "")


def sql(target, statement):
    with closing(driver(target)) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)

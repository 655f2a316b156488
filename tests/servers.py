"""Real PostgreSQL, PgBouncer and Redis servers, each on a loopback port in a temporary folder.

As a pytest plugin this gives `postgres_url` (a new, empty database for each test) and `redis_url`
(an emptied server). `running_postgres()` and `running_redis()` serve outside pytest.
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "s3cret-word"
IS_ROOT = hasattr(os, "getuid") and os.getuid() == 0


class ServerMissing(Exception):
    pass


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not (path := debian[-1] if debian else found):
        raise ServerMissing(f"{name} is not installed")
    return str(path)


def _wait_for(process, answer, error, log):
    deadline = time.monotonic() + 60
    while True:
        try:
            return answer()
        except error:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log.read_text()}") from None
            time.sleep(0.05)


class Postgres:
    """Asks for a password, as a real one does."""

    def __init__(self, folder, options):
        self.folder, self.options, self.port = Path(folder), options, free_port()
        self.process, self._names = None, itertools.count()
        # PostgreSQL refuses to run as root.
        self._as_owner = {"user": "postgres", "cwd": folder} if IS_ROOT else {}
        if not (self.folder / "data").exists():
            self._initialise()

    def _initialise(self):
        initdb, secret = _program("initdb"), self.folder / "password"
        secret.write_text(PASSWORD)
        if self._as_owner:
            shutil.chown(self.folder, "postgres")
        line = [initdb, "-D", self.folder / "data", "-U", "shop", "-E", "UTF8", "--locale=C"]
        line += ["--auth=password", f"--pwfile={secret}", "--no-sync"]
        subprocess.run(line, check=True, capture_output=True, **self._as_owner)

    @contextmanager
    def replica(self):
        """A second server that follows this one, and is read-only."""
        with tempfile.TemporaryDirectory(prefix="alsoliked-replica-") as folder:
            if IS_ROOT:
                shutil.chown(folder, "postgres")
            line = [_program("pg_basebackup"), "-d", self.url(), "-D", Path(folder, "data")]
            line += ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
            subprocess.run(line, check=True, capture_output=True, **self._as_owner)
            replica = Postgres(folder, self.options)
            try:
                replica.start()
                yield replica
            finally:
                replica.stop(crash=True)

    def url(self, database="postgres"):
        return f"postgresql://shop:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def start(self):
        import psycopg

        settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **self.options}
        line = [_program("postgres"), "-D", self.folder / "data", "-p", str(self.port)]
        line += [f"--{name}={value}" for name, value in settings.items()]
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(line, stdout=output, stderr=output, **self._as_owner)
        _wait_for(self.process, lambda: self.execute("SELECT 1"), psycopg.OperationalError, log)

    def stop(self, crash=False):
        if self.process is not None:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait()
            self.process = None

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        """The URL of an empty database."""
        name = f"shop{next(self._names)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@contextmanager
def running_postgres(**options):
    """`options` are the server's own settings."""
    with tempfile.TemporaryDirectory(prefix="alsoliked-postgres-") as folder:
        server = Postgres(folder, options)
        try:
            server.start()
            yield server
        finally:
            server.stop(crash=True)


@contextmanager
def running_pgbouncer(server, pool_size=1):
    """In transaction mode. Yields what turns one of the server's URLs into the pooler's."""
    import psycopg

    program, port = _program("pgbouncer"), free_port()
    with tempfile.TemporaryDirectory(prefix="alsoliked-pgbouncer-") as folder:
        settings, log, logins = (Path(folder, name) for name in ("settings.ini", "log", "users"))
        logins.write_text(f'"shop" "{PASSWORD}"\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = {logins}\npool_mode = transaction\n"
            f"default_pool_size = {pool_size}\nserver_round_robin = 1\n"
        )
        Path(folder).chmod(0o755)

        def pooled(url):
            return url.replace(f":{server.port}/", f":{port}/")

        def connect():
            psycopg.connect(pooled(server.url())).close()

        owner = {"user": "postgres"} if IS_ROOT else {}
        with (
            log.open("wb") as output,
            subprocess.Popen([program, settings], stderr=output, **owner) as process,
        ):
            try:
                _wait_for(process, connect, psycopg.OperationalError, log)
                yield pooled
            finally:
                process.kill()


@contextmanager
def running_redis():
    """Yields the URL."""
    import redis

    program, port = _program("redis-server"), free_port()
    with tempfile.TemporaryDirectory(prefix="alsoliked-redis-") as folder:
        url, log = f"redis://127.0.0.1:{port}/0", Path(folder, "log")
        line = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder, "--save", ""]
        with log.open("wb") as output, subprocess.Popen(line, stdout=output) as process:
            try:
                with redis.Redis.from_url(url) as client:
                    _wait_for(process, client.ping, redis.ConnectionError, log)
                yield url
            finally:
                process.kill()


def _or_skip(running):
    try:
        with running as server:
            yield server
    except (ServerMissing, ImportError) as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def postgres():
    """The server, which a test may `stop()` if it will `start()` it again."""
    # Tests kill clients and the server, but never the machine, so nothing need reach the disk.
    yield from _or_skip(running_postgres(fsync="off"))


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(params=[1, 3], ids="pool of {}".format)
def pgbouncer(request, postgres):
    """Turns a URL of the server into one that goes through a pooler."""
    yield from _or_skip(running_pgbouncer(postgres, request.param))


@pytest.fixture(scope="session")
def redis_server():
    yield from _or_skip(running_redis())


@pytest.fixture
def redis_url(redis_server):
    import redis

    with redis.Redis.from_url(redis_server) as client:
        client.flushall()
    return redis_server

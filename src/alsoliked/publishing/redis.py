"""Lists as Redis sorted sets: written to one side, renamed into place, and the old ones removed.

Each step is short, so other clients never wait long. No index of the lists is kept, since Redis
may evict any key.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlencode

import polars as pl

from alsoliked.errors import InputError, import_extra
from alsoliked.live.db.address import refuse_options
from alsoliked.live.errors import StoreUnavailableError
from alsoliked.models.popularity.scorer import FALLBACKS
from alsoliked.notices import progress
from alsoliked.publishing.frames import Frames

KEYS_AT_ONCE = 1000
MEMBERS_AT_ONCE = 20_000
# What a publisher leaves behind if it is killed goes by itself after this long.
STAGED_SECONDS = 6 * 3600
LOCK_SECONDS = 30

# ARGV: the staging prefix, and the lists or keys as JSON: the client is slow over each argument.
STAGE = f"""
for _, list in ipairs(cjson.decode(ARGV[2])) do
  local staged, entries = ARGV[1] .. list.key, list.entries
  for first = 1, #entries, 1000 do
    redis.call('ZADD', staged, unpack(entries, first, math.min(first + 999, #entries)))
  end
  redis.call('EXPIRE', staged, {STAGED_SECONDS})
end
"""
# These two return how many of the lists were there.
COUNT = """
local found = 0
for _, list in ipairs(cjson.decode(ARGV[2])) do
  found = found + redis.call('EXISTS', ARGV[1] .. list.key)
end
return found
"""
RENAME = """
local found = 0
for _, list in ipairs(cjson.decode(ARGV[2])) do
  if redis.call('PERSIST', ARGV[1] .. list.key) == 1 then
    redis.call('RENAME', ARGV[1] .. list.key, list.key)
    found = found + 1
  end
end
return found
"""


def writer(url: str, prefix: str) -> Callable[[Frames], None]:
    redis, client = import_extra("redis", "redis"), _client(url.strip())

    def attempt(work: Callable[[], object]) -> None:
        try:
            with client:
                work()
        except redis.RedisError as error:
            raise StoreUnavailableError(f"Could not publish to Redis: {error}") from None

    def write(frames: Frames) -> None:
        staging = f"{prefix}:staging:{secrets.token_hex(6)}:"
        try:
            attempt(lambda: _replace(client, frames, prefix, staging))
        except BaseException:
            with suppress(redis.RedisError), client:
                for keys in _sorted_sets(client, staging):
                    _remove(client, keys)
            raise

    attempt(client.ping)
    return write


def _client(url: str) -> Any:
    import redis

    place, _, query = url.partition("?")

    def is_taken(option: tuple[str, str]) -> bool:
        try:
            redis.ConnectionPool.from_url(f"{place}?{urlencode([option])}").make_connection()
        except (TypeError, ValueError, AttributeError, redis.RedisError):
            return False
        return True

    try:
        if set("/?#") & set(url.partition("://")[2].rpartition("@")[0]):
            # The client would take a piece of the password for the host, and print it.
            raise ValueError
        redis.ConnectionPool.from_url(place)
    except ValueError:
        raise InputError(
            "The URL is not of the form redis://:password@host:port/0. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        ) from None
    known = {name for name, _ in filter(is_taken, parse_qsl(query, keep_blank_values=True))}
    refuse_options(query, known, "Remove it, or check its value. For TLS, begin with rediss://.")
    # A retry could rename a list twice.
    once = redis.retry.Retry(redis.backoff.NoBackoff(), 0)
    return redis.Redis.from_url(url, socket_connect_timeout=10, socket_timeout=600, retry=once)


def _replace(client: Any, frames: Frames, prefix: str, staging: str) -> None:
    batches = []
    with progress("Publishing", sum(parts.rows for parts in frames.values())) as advance:
        for lists in (
            _lists(f, f"{prefix}:{name}") for name in frames for f in frames[name].read()
        ):
            longest = lists["entries"].list.len().to_numpy().max(initial=2) // 2
            for part in lists.iter_slices(min(KEYS_AT_ONCE, MEMBERS_AT_ONCE // longest + 1)):
                client.eval(STAGE, 0, staging, part.write_json())
                batches.append(part.select("key"))
                advance(int(part["entries"].list.len().sum()) // 2)
    # Two publishers at once would each remove the other's lists.
    with client.lock(f"{prefix}:publishing", timeout=LOCK_SECONDS) as lock:
        for script in (COUNT, RENAME):
            for keys in batches:
                if client.eval(script, 0, staging, keys.write_json()) < len(keys):
                    raise StoreUnavailableError(
                        "Could not publish to Redis: new lists were evicted before they were in "
                        "place. Give it more memory."
                    )
                lock.reacquire()
        new = {key.encode() for keys in batches for key in keys["key"]}
        kinds = {name.encode() for name in frames}
        for found in _sorted_sets(client, f"{prefix}:"):
            _remove(client, [k for k in found if k not in new and k.split(b":")[1] in kinds])
            lock.reacquire()
        # Earlier versions kept these indexes.
        _remove(client, [f"{prefix}:keys:{name}" for name in frames])


def _sorted_sets(client: Any, start: str) -> Iterator[list[bytes]]:
    """The keys that begin so, a few at a time."""
    cursor, encoded = None, client.get_encoder().encode
    while cursor != 0:
        cursor, keys = client.scan(cursor or 0, f"{start}*", KEYS_AT_ONCE, "zset")
        yield list(map(encoded, keys))


def _remove(client: Any, keys: list[Any]) -> None:
    if keys:
        client.unlink(*keys)


def _lists(frame: pl.DataFrame, stem: str) -> pl.DataFrame:
    """Each list's key, and its scores and members by turns."""
    *owner, member = (column for column in frame.columns if column.endswith("_id"))
    key = pl.concat_str([pl.lit(stem), *owner], separator=":")
    # Redis orders by score alone. So ties are parted below a float32's precision, and a
    # fallback's items, whose counts would put them first, get minus their rank.
    score = pl.col("score").cast(pl.Float64).cum_min().over("key")
    score = score * (1 - pl.col("rank") * 2.0**-45)
    if "source" in frame.columns:
        score = pl.when(pl.col("source").is_in(FALLBACKS)).then(-pl.col("rank")).otherwise(score)
    pairs = frame.with_columns(key=key).select(
        "key", pair=pl.concat_list(score.cast(pl.String), member)
    )
    return pairs.group_by("key").agg(entries=pl.col("pair").explode())

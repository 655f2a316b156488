"""Lists as Redis sorted sets, written to one side and then renamed into place in one step."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl

from alsoliked.errors import InputError, import_extra
from alsoliked.live.errors import StoreUnavailableError
from alsoliked.notices import progress
from alsoliked.publishing.lists import Frames

LISTS_AT_ONCE = 1000
# What a publisher leaves behind if it is killed goes by itself after this long.
STAGED_SECONDS = 6 * 3600

# ARGV: the staging prefix, and the lists as JSON, since the client is slow over each argument.
STAGE = f"""
for _, list in ipairs(cjson.decode(ARGV[2])) do
  local staged, entries = ARGV[1] .. list.key, list.entries
  for first = 1, #entries, 1000 do
    redis.call('ZADD', staged, unpack(entries, first, math.min(first + 999, #entries)))
  end
  redis.call('EXPIRE', staged, {STAGED_SECONDS})
  redis.call('SADD', KEYS[1], list.key)
end
redis.call('EXPIRE', KEYS[1], {STAGED_SECONDS})
"""
# KEYS: each kind's set of live keys. ARGV: the staging prefix, and the number of lists staged.
SWAP = """
local found = 0
for _, index in ipairs(KEYS) do
  for _, key in ipairs(redis.call('SMEMBERS', ARGV[1] .. index)) do
    found = found + redis.call('EXISTS', ARGV[1] .. key)
  end
end
if found ~= tonumber(ARGV[2]) then
  return redis.error_reply('new lists were evicted before they were in place; give it more memory')
end
for _, index in ipairs(KEYS) do
  local staged = ARGV[1] .. index
  for _, key in ipairs(redis.call('SDIFF', index, staged)) do redis.call('UNLINK', key) end
  redis.call('UNLINK', index)
  local keys = redis.call('SMEMBERS', staged)
  if #keys > 0 then keys[#keys + 1] = index end
  for _, key in ipairs(keys) do
    redis.call('RENAME', ARGV[1] .. key, key)
    redis.call('PERSIST', key)
  end
end
"""


def writer(url: str, prefix: str) -> Callable[[Frames], None]:
    redis = import_extra("redis", "redis")
    try:
        if "/" in url.partition("://")[2].rpartition("@")[0]:
            # The client would take a piece of the password for the host, and print it.
            raise ValueError
        # A retry could run the swap twice.
        once = redis.retry.Retry(redis.backoff.NoBackoff(), 0)
        client = redis.Redis.from_url(
            url.strip(), socket_connect_timeout=10, socket_timeout=600, retry=once
        )
    except ValueError:
        raise InputError(
            "The URL is not of the form redis://:password@host:port/0. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        ) from None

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
                staged = client.scan_iter(f"{staging}*", count=LISTS_AT_ONCE)
                while keys := list(islice(staged, LISTS_AT_ONCE)):
                    client.unlink(*keys)
            raise

    attempt(client.ping)
    return write


def _replace(client: Any, frames: Frames, prefix: str, staging: str) -> None:
    indexes, count = [], 0
    with progress("Publishing", sum(map(len, frames.values()))) as advance:
        for name, frame in frames.items():
            indexes.append(f"{prefix}:keys:{name}")
            lists = _lists(frame, f"{prefix}:{name}")
            count += len(lists)
            for part in lists.iter_slices(LISTS_AT_ONCE):
                client.eval(STAGE, 1, staging + indexes[-1], staging, part.write_json())
                advance(int(part["entries"].list.len().sum()) // 2)
    client.eval(SWAP, len(indexes), *indexes, staging, count)


def _lists(frame: pl.DataFrame, stem: str) -> pl.DataFrame:
    """Each list's key, and its scores and members by turns."""
    *owner, member = (column for column in frame.columns if column.endswith("_id"))
    key = pl.concat_str([pl.lit(stem), *owner], separator=":")
    # Redis orders by score alone. So ties are parted below a float32's precision, and popular
    # items, whose counts would put them first, get minus their rank.
    score = pl.col("score").cast(pl.Float64).cum_min().over("key")
    score = score * (1 - pl.col("rank") * 2.0**-45)
    if "source" in frame.columns:
        score = pl.when(pl.col("source") == "popular").then(-pl.col("rank")).otherwise(score)
    pairs = frame.with_columns(key=key).select(
        "key", pair=pl.concat_list(score.cast(pl.String), member)
    )
    return pairs.group_by("key").agg(entries=pl.col("pair").explode())

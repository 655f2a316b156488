import asyncio
import threading
from contextlib import nullcontext

import pytest

from alsoliked.server.pools import Pool


def test_a_slow_read_holds_up_none_of_its_batch():
    async def read():
        pool, may_end = Pool("read", 2, nullcontext), threading.Event()
        before, slow = pool.run(lambda: "before"), pool.run(lambda: may_end.wait(30))
        failing, after = pool.run(lambda: 1 / 0), pool.run(lambda: "after")
        assert (await before, await after) == ("before", "after")
        with pytest.raises(ZeroDivisionError):
            await failing
        assert not slow.done()
        may_end.set()
        assert await slow

    asyncio.run(asyncio.wait_for(read(), 20))

import threading

import pytest

from alsoliked.kernels.threads import STEPS_PER_BLOCK, in_blocks


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_blocks_cover_every_row_once_and_in_order(threads):
    used = set()

    def work(start, stop):
        used.add(threading.get_ident())
        return range(start, stop)

    blocks = in_blocks(work, 1000, 30 * STEPS_PER_BLOCK, threads, "Counting")
    assert len(blocks) > 20
    assert [row for block in blocks for row in block] == list(range(1000))
    assert len(used) <= threads


def test_an_interrupt_stops_the_remaining_blocks():
    started = []

    def work(start, stop):
        started.append(start)
        if start == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_blocks(work, 100, 100 * STEPS_PER_BLOCK, 1, "Counting")
    assert started == [0, 1, 2, 3]

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import wait_until

from mvface.utils.bounded_queue import BoundedQueue


def test_dropping_queue_keeps_the_newest_items():
    queue = BoundedQueue(2, drops_oldest=True)
    assert all(queue.put(item) for item in range(5))
    queue.close()
    assert list(queue) == [3, 4] and queue.dropped_count == 3


@pytest.mark.parametrize("capacity", [1, 2, 7])
def test_blocking_queue_delivers_every_item_and_bounds_the_producer(capacity):
    queue = BoundedQueue(capacity, drops_oldest=False)
    produced, consumed = [], []

    def produce_items():
        for item in range(200):
            queue.put(item)
            produced.append(item)
        queue.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(produce_items)
        max_lead = 0
        for item in queue:
            consumed.append(item)
            max_lead = max(max_lead, len(produced) - len(consumed))
    assert consumed == list(range(200)) and queue.dropped_count == 0
    assert max_lead <= capacity


def test_first_error_is_raised_after_the_queued_items():
    queue = BoundedQueue(4, drops_oldest=False)
    queue.put("item")
    queue.close(ValueError("first"))
    queue.close(ValueError("second"))
    assert not queue.put("rejected")
    consumed = []
    with pytest.raises(ValueError, match="first"):
        consumed.extend(queue)
    assert consumed == ["item"]


def test_close_unblocks_the_producer():
    queue = BoundedQueue(1, drops_oldest=False)
    queue.put("item")
    with ThreadPoolExecutor(1) as pool:
        blocked_put = pool.submit(queue.put, "rejected")
        wait_until(blocked_put.running)
        queue.close()
        assert blocked_put.result() is False
    assert list(queue) == ["item"]


def test_consumer_receives_a_partial_batch():
    queue = BoundedQueue(24, drops_oldest=False)
    with ThreadPoolExecutor(1) as pool:
        blocked_get = pool.submit(next, iter(queue))
        wait_until(blocked_get.running)
        queue.put("item")
        try:
            assert blocked_get.result(timeout=60) == "item"
        finally:
            queue.close()

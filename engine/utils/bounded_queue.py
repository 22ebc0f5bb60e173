"""A closable, bounded queue between two threads that propagates the producer's error."""

import threading
from collections import deque
from collections.abc import Iterator

_BATCH_WAIT_TIMEOUT_S = 0.01


class BoundedQueue[Item]:
    """A FIFO queue for one producer and one consumer. Iterate over it to consume the items.

    At `capacity`, which may be changed, `put` blocks or, with `drops_oldest`, drops an item and counts it. A blocking
    queue is tuned for throughput: it wakes each side once per half queue, because waking a thread is slow.
    """

    def __init__(self, capacity: int, *, drops_oldest: bool) -> None:
        self.capacity = capacity
        self.dropped_count = 0
        self._items: deque[Item] = deque()
        self._drops_oldest = drops_oldest
        self._state_changed = threading.Condition()
        self._is_closed = False
        self._is_consumer_blocked = False
        self._error: Exception | None = None

    def put(self, item: Item) -> bool:
        """Append `item` and return True, or return False if the queue is closed and the producer should stop."""
        with self._state_changed:
            if not self._drops_oldest and len(self._items) >= self.capacity:
                self._state_changed.wait_for(lambda: self._is_closed or len(self._items) <= self.capacity // 2)
            if self._is_closed:
                return False
            if len(self._items) >= self.capacity:
                self._items.popleft()
                self.dropped_count += 1
            self._items.append(item)
            if self._is_consumer_blocked or len(self._items) >= self.capacity // 2:
                self._state_changed.notify_all()
            return True

    def close(self, error: Exception | None = None) -> None:
        """End the iteration after the queued items, by raising `error` if given. Only the first call sets `error`."""
        with self._state_changed:
            if not self._is_closed:
                self._is_closed = True
                self._error = error
            # Notify on every call: a call from a signal handler can run just before a wait, and its wakeup is lost.
            self._state_changed.notify_all()

    def __iter__(self) -> Iterator[Item]:
        yield from self.read_items()
        self.raise_error()

    def read_items(self) -> Iterator[Item]:
        """Yield the items until the queue is closed, without raising its error."""
        while True:
            with self._state_changed:
                if not (self._items or self._is_closed or self._drops_oldest):
                    self._state_changed.wait(_BATCH_WAIT_TIMEOUT_S)  # let a batch accumulate
                self._is_consumer_blocked = True
                self._state_changed.wait_for(lambda: self._is_closed or self._items)
                self._is_consumer_blocked = False
                if not self._items:
                    break
                item = self._items.popleft()
                if len(self._items) <= self.capacity // 2:
                    self._state_changed.notify_all()
            yield item

    def raise_error(self) -> None:
        """Raise the error with which the queue was closed, if any."""
        if self._error is not None:
            raise self._error

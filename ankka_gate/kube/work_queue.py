"""A queue of keys to reconcile. A key waits in it once, and has one worker at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable

from ankka_gate.kube.api import ApiError

log = logging.getLogger(__name__)

_LONGEST_DELAY = 5.0


class WorkQueue:
    def __init__(self, reconcile: Callable[[str], Awaitable[None]]) -> None:
        self._reconcile = reconcile
        self._order: asyncio.Queue[str] = asyncio.Queue()
        self._waiting: set[str] = set()
        self._active: set[str] = set()
        self._failures: dict[str, int] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, key: str) -> None:
        if key not in self._waiting:
            self._waiting.add(key)
            if key not in self._active:
                self._order.put_nowait(key)

    def add_all(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.add(key)

    def add_after(self, key: str, seconds: float) -> None:
        """Of two requests for one key, the sooner stands."""
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(key):
            if timer.when() <= loop.time() + seconds:
                return
            timer.cancel()
        self._timers[key] = loop.call_later(seconds, self._wake, key)

    def _wake(self, key: str) -> None:
        del self._timers[key]
        self.add(key)

    def _retry(self, key: str, error: Exception) -> None:
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        self.add_after(key, min(0.05 * 2 ** min(failures, 10), _LONGEST_DELAY))
        # A conflict means that our copy is old, and the watch is about to mend that.
        expected = isinstance(error, ApiError) and error.status in (404, 409) and failures < 8
        if not expected and failures & (failures - 1) == 0:
            trace = None if isinstance(error, ApiError) else error
            log.warning("will try %s again: %s", key, error, exc_info=trace)

    async def _work(self) -> None:
        while True:
            key = await self._order.get()
            self._waiting.remove(key)
            self._active.add(key)
            try:
                await self._reconcile(key)
                self._failures.pop(key, None)
            except Exception as error:
                self._retry(key, error)
            finally:
                self._active.remove(key)
            if key in self._waiting:
                self._order.put_nowait(key)
            # A reconcile that writes nothing never yields, and the Lease must still be renewed.
            await asyncio.sleep(0)

    async def run(self, workers: int) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(workers):
                    tasks.create_task(self._work())
        finally:
            for timer in self._timers.values():
                timer.cancel()

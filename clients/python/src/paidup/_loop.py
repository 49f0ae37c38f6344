"""Runs all requests and timers on one event loop of the package's own, in a daemon thread.

So the logic is written once, as coroutines, and serves blocking callers and callers on any number of other loops.
"""

import asyncio
import functools
import os
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar, overload

from ._errors import NoAnswer

P = ParamSpec("P")
R = TypeVar("R")
Work = Coroutine[Any, Any, R]


class Forkable(Protocol):
    def after_fork(self) -> None:
        """Drops, in a child process, what only the parent may use."""


#: Those to tell of a fork.
forkable: weakref.WeakSet[Forkable] = weakref.WeakSet()
#: A parent's loop and connections. A child keeps them unused, since closing them would disturb the parent's.
inherited: list[object] = []

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()


def _after_fork() -> None:
    global _loop, _starting
    inherited.append(_loop)
    _loop, _starting = None, threading.Lock()
    for each in forkable:
        each.after_fork()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_after_fork)


def start(work: Work[R]) -> Future[R]:
    """Begins some work on the loop, from any thread."""
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="paidup", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


async def within(seconds: float | None, task: asyncio.Task[R], message: str) -> R:
    """Waits for a task, and raises NoAnswer with the message if it takes longer. The task goes on, even if this is cancelled."""
    # Nobody may be waiting when it fails, and asyncio would then log its error.
    task.add_done_callback(asyncio.Task.exception)
    await asyncio.wait([task], timeout=seconds)
    if not task.done():
        raise NoAnswer(message)
    return task.result()


class Blocking:
    """Its operations return their results."""

    @staticmethod
    def _run(work: Work[R]) -> R:
        return start(work).result()


class Awaiting:
    """Its operations are awaited."""

    @staticmethod
    async def _run(work: Work[R]) -> R:
        return await asyncio.wrap_future(start(work))


class operation(Generic[P, R]):
    """Makes a coroutine a method that blocks in a Blocking class, and is awaited in an Awaiting one."""

    def __init__(self, method: Callable[Concatenate[Any, P], Work[R]]) -> None:
        self._method = method
        self.__doc__ = method.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, instance: Awaiting, owner: type) -> Callable[P, Work[R]]: ...

    def __get__(self, instance: Blocking | Awaiting | None, owner: type) -> object:
        if instance is None:
            return self
        bound = self._method.__get__(instance)
        return functools.wraps(bound)(lambda *args, **kwargs: instance._run(bound(*args, **kwargs)))

import asyncio
import math
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NotRequired

from . import _loop, types


class Answer(types.Entitlements):
    """What an account may use."""

    #: Marks what still holds of an earlier answer, when paidup could not be asked. A feature that is absent is then unknown.
    stale: NotRequired[bool]


#: Gets an answer, and says whether it is reusable. One that is not is kept only for an outage.
Ask = Callable[[str], Awaitable[tuple[Answer, bool]]]


def moment_of(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else math.inf


def good_until(answer: Answer) -> float:
    """The first change or refill that an answer foretells."""
    changes = [time for feature in answer["features"].values() for time in (feature.get("until"), feature.get("refills_at"))]
    return min(map(moment_of, [answer.get("changes_at"), *changes]))


def copy_of(answer: Answer) -> Answer:
    """A copy that shares nothing with the answer. It is many times quicker than deepcopy."""
    features: dict[str, types.Feature] = {name: {**f, "sources": [*f["sources"]]} for name, f in answer["features"].items()}
    return {**answer, "features": features, "notices": [notice.copy() for notice in answer["notices"]]}


@dataclass(slots=True)
class Slot:
    """One account's place in the cache. Forgetting removes it, so that an answer on its way has nowhere to go."""

    answer: Answer | None = None
    asked: float = -math.inf
    fresh_until: float = -math.inf
    #: The request that concurrent checks share.
    flight: asyncio.Task[Answer] | None = None


class Cache:
    """Holds each account's last answer, and its request if one is under way. What it returns must not be changed.

    fresh and forget are for any thread, and need no lock as each is one step on a dict. The rest is for the package's loop.
    """

    def __init__(self, ttl: float, stale_for: float, size: int, now: Callable[[], float]) -> None:
        self._ttl, self._stale_for, self._size, self._now = ttl, stale_for, size, now
        self._slots: dict[str, Slot] = {}
        #: The accounts that have had an answer, the oldest answer first.
        self._order: OrderedDict[str, None] = OrderedDict()
        _loop.forkable.add(self)

    def after_fork(self) -> None:
        _loop.inherited.append([slot.flight for slot in self._slots.values() if slot.flight])
        self.expire(None)

    def fresh(self, account: str) -> Answer | None:
        """The account's answer, if it can be used without asking."""
        slot = self._slots.get(account)
        return slot.answer if slot and self._now() < slot.fresh_until else None

    def stale(self, account: str) -> Answer | None:
        """What still holds of the account's last answer, if anything does."""
        slot, now = self._slots.get(account), self._now()
        if slot is None or (answer := slot.answer) is None or now - slot.asked >= self._stale_for:
            return None

        def holds(feature: types.Feature) -> bool:
            ends = feature.get("until"), feature.get("changes_at"), answer.get("changes_at") if "limit" in feature else None
            return now < min(map(moment_of, ends))

        features = {name: feature for name, feature in answer["features"].items() if holds(feature)}
        return {**answer, "features": features, "stale": True} if features else None

    def join(self, account: str, ask: Ask) -> asyncio.Task[Answer]:
        """Returns the account's request, which it sends if none is under way."""
        slot = self._slots.setdefault(account, Slot())
        if slot.flight is None:
            slot.flight = asyncio.create_task(self._fly(account, slot, ask))
        return slot.flight

    async def _fly(self, account: str, slot: Slot, ask: Ask) -> Answer:
        asked, flight = self._now(), asyncio.current_task()
        try:
            answer, reusable = await ask(account)
            current = slot.flight is flight
            if self._slots.get(account) is slot and (current or asked > slot.asked):
                slot.answer, slot.asked = answer, asked
                slot.fresh_until = min(asked + self._ttl, good_until(answer)) if current and reusable else -math.inf
                self._order[account] = None
                self._order.move_to_end(account)
                if len(self._order) > self._size:
                    self.forget(self._order.popitem(last=False)[0])
            return answer
        finally:
            if slot.flight is flight:
                slot.flight = None
            if self._slots.get(account) is slot and slot.answer is None and slot.flight is None:
                self.forget(account)

    def expire(self, account: str | None) -> None:
        """Makes the next check of an account, or with None of each, ask again. Answers are kept for an outage."""
        for slot in list(self._slots.values()) if account is None else [self._slots.get(account)]:
            if slot:
                slot.fresh_until, slot.flight = -math.inf, None

    def forget(self, account: str) -> None:
        self._slots.pop(account, None)

    def forget_all(self) -> None:
        self._slots.clear()

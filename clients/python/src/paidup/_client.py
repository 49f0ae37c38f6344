from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from typing import Any

from . import types
from ._cache import Answer, copy_of
from ._loop import Awaiting, Blocking
from ._meter import DEFAULT_INTERVAL, AsyncMeter, Meter
from ._metering import Metering
from ._operations import Operations
from ._transport import Call


class Paidup(Operations, Blocking):
    """Calls paidup's API. Make one and share it between threads, since it holds the cache. A call that fails raises a PaidupError."""

    def has(self, account: str, feature: str) -> bool:
        """Whether an account has a feature now.

        If paidup could not be asked, and no earlier answer still gives the feature, it raises and does not say False.
        """
        fresh = self._cache.fresh(account)
        return feature in fresh["features"] if fresh else self._run(self._session.has(account, feature))

    def entitlements(self, account: str, *, at: datetime | None = None) -> Answer:
        """What an account has now, or will have at a later time if nothing else happens. The result is the caller's to change.

        If paidup cannot be asked, the result for now is what still holds of the last answer, marked "stale".
        """
        fresh = None if at else self._cache.fresh(account)
        return copy_of(fresh) if fresh else self._run(self._entitlements(account, at))

    def all_entitlements(self) -> Iterator[types.Entitlements]:
        """The answer of every stored account, in no particular order. Each page is fetched when the loop reaches it."""
        return self._list("/v1/entitlements/all", "entitlements")

    def accounts(self, *, plan: str | None = None, state: types.State | None = None) -> Iterator[types.AccountRow]:
        """Who is on what, in no particular order. Each page is fetched when the loop reaches it."""
        return self._list("/v1/accounts", "accounts", plan=plan, state=state)

    def meter(self, account: str, feature: str, *, interval: float = DEFAULT_INTERVAL, note: str = "") -> Meter:
        """A meter, for taking many small amounts. It settles every interval seconds, which is how much use a killed process loses."""
        return Meter(Metering(self._session, account, feature, interval, note))

    def _list(self, path: str, items: str, **query: str | None) -> Iterator[Any]:
        while True:
            page = self._run(self._session.call(Call(path, query)))
            yield from page[items]
            if not (cursor := page["next"]):
                return
            query["cursor"] = cursor


class AsyncPaidup(Operations, Awaiting):
    """Paidup for asyncio: the same calls, awaited. One can be shared between event loops."""

    async def has(self, account: str, feature: str) -> bool:
        """See Paidup.has."""
        fresh = self._cache.fresh(account)
        return feature in fresh["features"] if fresh else await self._run(self._session.has(account, feature))

    async def entitlements(self, account: str, *, at: datetime | None = None) -> Answer:
        """See Paidup.entitlements."""
        fresh = None if at else self._cache.fresh(account)
        return copy_of(fresh) if fresh else await self._run(self._entitlements(account, at))

    def all_entitlements(self) -> AsyncIterator[types.Entitlements]:
        """See Paidup.all_entitlements."""
        return self._list("/v1/entitlements/all", "entitlements")

    def accounts(self, *, plan: str | None = None, state: types.State | None = None) -> AsyncIterator[types.AccountRow]:
        """See Paidup.accounts."""
        return self._list("/v1/accounts", "accounts", plan=plan, state=state)

    def meter(self, account: str, feature: str, *, interval: float = DEFAULT_INTERVAL, note: str = "") -> AsyncMeter:
        """See Paidup.meter."""
        return AsyncMeter(Metering(self._session, account, feature, interval, note))

    async def _list(self, path: str, items: str, **query: str | None) -> AsyncIterator[Any]:
        while True:
            page = await self._run(self._session.call(Call(path, query)))
            for item in page[items]:
                yield item
            if not (cursor := page["next"]):
                return
            query["cursor"] = cursor

import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Unpack, cast

from . import types
from ._cache import Answer, Cache, copy_of
from ._errors import require_text
from ._loop import operation
from ._session import Session
from ._transport import Call, Transport, segment


class Operations:
    """What Paidup and AsyncPaidup have in common: the settings, and the calls that differ only in being awaited."""

    def __init__(
        self,
        url: str | None,
        api_key: str | None,
        *,
        cache_ttl: float = 10,
        stale_for: float = 24 * 3600,
        cache_size: int = 50_000,
        read_timeout: float = 2,
        retries: int = 2,
        now: Callable[[], float] = time.time,
    ) -> None:
        """Checks the configuration. It makes no request. Times are in seconds.

        Args:
            url: The installation's address, without /v1.
            api_key: Its scope decides which calls are allowed.
            cache_ttl: The longest that an answer is reused without asking. With 0 every check asks.
            stale_for: The greatest age at which an answer serves while paidup cannot be asked. With 0 none does.
            cache_size: How many accounts' answers are kept.
            read_timeout: The longest wait for a read about one account, and for a meter. Other calls have 30.
            retries: How often a write that has an idempotency key is sent again after a retryable error.
            now: Replaces the clock, for tests. It does not drive timeouts or a meter's timer.
        """
        numbers = {
            "cache_ttl": cache_ttl,
            "stale_for": stale_for,
            "cache_size": cache_size,
            "read_timeout": read_timeout,
            "retries": retries,
        }
        for name, value in numbers.items():
            if not isinstance(value, int | float):
                raise TypeError(f"paidup: {name} must be a number, and its type is {type(value).__name__}")
        self._cache = Cache(cache_ttl, stale_for, cache_size, now)
        self._session = Session(Transport(url, api_key), self._cache, read_timeout, retries, now)

    def forget(self, account: str) -> None:
        """Drops an account's answer, which then serves neither as fresh nor as stale. Call it on a notification."""
        self._cache.forget(require_text("the account", account))

    @operation
    async def close(self) -> None:
        """Closes the connections. Close the meters first."""
        await self._session.transport.close()

    @operation
    async def account(self, account: str) -> types.AccountOverview:
        """An account's purchases and grants, for a billing page. It is never cached."""
        return cast(types.AccountOverview, await self._session.read("/v1/account", account=account))

    @operation
    async def payments(self, account: str, *, cursor: str | None = None) -> types.PaymentPage:
        """Up to 100 of an account's payments, newest first. The cursor is the "next" of the page before."""
        return cast(types.PaymentPage, await self._session.read("/v1/payments", account=account, cursor=cursor))

    @operation
    async def payment_url(self, account: str, payment: str) -> str:
        """Stripe's page on which to make a payment, or its receipt. The link expires, so ask when the customer clicks.

        The id may come from the browser: another account's payment is refused with not_found.
        """
        return str((await self._session.call(Call(f"/v1/payments/{segment('payment', payment)}/url", {"account": account})))["url"])

    @operation
    async def credits(self, account: str, feature: str, *, cursor: str | None = None) -> types.Credits:
        """A balance with its lots and a page of its history. It is never cached."""
        return cast(types.Credits, await self._session.read("/v1/credits", account=account, feature=feature, cursor=cursor))

    @operation
    async def sync(self, **request: Unpack[types.SyncRequest]) -> types.SyncResult:
        """For Checkout's success page: reads the purchase from Stripe now. Another account's is refused with not_your_purchase."""
        return cast(types.SyncResult, await self._write("/v1/sync", request))

    @operation
    async def claim(self, **request: Unpack[types.ClaimRequest]) -> types.ClaimResult:
        """Gives an account the purchases that are nobody's, by a Checkout Session or by an email address that you have verified."""
        return cast(types.ClaimResult, await self._write("/v1/claims", request))

    @operation
    async def link(self, **request: Unpack[types.LinkRequest]) -> types.LinkResult:
        """Gives a Stripe customer or one purchase to an account, whoever had it. The Stripe id must never come from the browser."""
        linked: types.LinkResult = await self._session.write(None, Call("/v1/links", body=request))
        for account in linked["taken_from"]:
            self.forget(account)
        return linked

    @operation
    async def grant(self, *, idempotency_key: str | None = None, **request: Unpack[types.GrantRequest]) -> types.Grant:
        """Gives access that was not bought. Give plan, features or both, and exactly one of for_, until and forever."""
        return cast(types.Grant, await self._write("/v1/grants", request, idempotency_key))

    @operation
    async def revoke(self, grant: str, **request: Unpack[types.RevokeRequest]) -> types.Grant:
        """Ends a grant now. One that is already revoked is returned as it is."""
        revoked: types.Grant = await self._session.write(None, Call(f"/v1/grants/{segment('grant', grant)}/revoke", body=request))
        self.forget(revoked["account"])
        return revoked

    @operation
    async def spend(self, *, idempotency_key: str, **request: Unpack[types.SpendRequest]) -> types.Spent:
        """Takes the whole amount or raises InsufficientCredits, unless it is partial. It is retried with its key.

        If it still ends in a retryable error the credits may have been taken, and repeating it takes them at most once.
        """
        return cast(types.Spent, await self._write("/v1/credits/spend", request, idempotency_key))

    @operation
    async def release(self, *, idempotency_key: str, **request: Unpack[types.ReleaseRequest]) -> types.ReleaseResult:
        """Gives back an amount of a spend, or all that it still holds. It needs a key of its own."""
        return cast(types.ReleaseResult, await self._write("/v1/credits/release", request, idempotency_key))

    @operation
    async def hold(self, *, idempotency_key: str, **request: Unpack[types.HoldRequest]) -> types.Held:
        """Sets credits aside until settle, or until for_ has passed, when it takes nothing. It is refused as a spend is."""
        return cast(types.Held, await self._write("/v1/credits/hold", request, idempotency_key))

    @operation
    async def settle(self, *, idempotency_key: str, **request: Unpack[types.SettleRequest]) -> types.Spent:
        """Spends an amount of a hold and frees the rest. Above the hold, or once it has ended, it takes what the balance allows."""
        return cast(types.Spent, await self._write("/v1/credits/settle", request, idempotency_key))

    async def _write(self, path: str, request: Mapping[str, object], key: str | None = None) -> Any:
        return await self._session.write(require_text("the account", request.get("account")), Call(path, body=request, idempotency_key=key))

    async def _entitlements(self, account: str, at: datetime | None) -> Answer:
        if at is None:
            return copy_of((await self._session.check(account))[0])
        if at.utcoffset() is None:
            raise ValueError("paidup: at must have a time zone")
        return (await self._session.ask(account, at.isoformat()))[0]

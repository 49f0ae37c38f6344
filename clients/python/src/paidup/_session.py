import asyncio
import random
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from ._breaker import Breaker
from ._cache import Answer, Cache
from ._errors import ApiError, NoAnswer, PaidupError, require_text
from ._loop import within
from ._transport import Call, Transport

#: Enough for a healthy paidup to answer a probe. With no wait, a function that is frozen between requests would never see one finish.
PROBE_WAIT = 0.25
#: Doubled for each retry. Two retries outlast a throttle or a cold start, and add under a second.
FIRST_WAIT = 0.2


class Session:
    """Sends calls through the breaker, and keeps the cache right. It runs on the package's loop."""

    def __init__(self, transport: Transport, cache: Cache, read_timeout: float, retries: int, now: Callable[[], float]) -> None:
        self.transport, self.cache, self.read_timeout, self.now = transport, cache, read_timeout, now
        self._retries, self._breaker = retries, Breaker(now)

    async def call(self, call: Call) -> Any:
        """Sends a call unless the breaker is open, and tells the breaker how it went."""
        if not call.admitted and self._breaker.admit():
            call = replace(call, timeout=self.read_timeout)
        try:
            reply = await self.transport.send(call)
        except PaidupError as error:
            self._breaker.record(error)
            if isinstance(error, ApiError) and error.status == HTTPStatus.UNAUTHORIZED:
                self.cache.forget_all()
            raise
        self._breaker.record(None)
        return reply

    async def read(self, path: str, **query: str | None) -> Any:
        """Sends a call that paidup answers from one account's records, and so quickly."""
        return await self.call(Call(path, query, timeout=self.read_timeout))

    async def write(self, account: str | None, call: Call) -> Any:
        """Sends a call that changes an account, or with None, accounts that are not known beforehand.

        Their answers expire even if it fails, since a lost reply can hide a write that happened.
        """
        retried = 0
        while True:
            try:
                return await self.call(call)
            except PaidupError as error:
                if not (call.idempotency_key and error.retryable and retried < self._retries):
                    raise
            finally:
                self.cache.expire(account)
            # The random part keeps callers that failed together from returning together.
            await asyncio.sleep(FIRST_WAIT * 2**retried * random.uniform(0.5, 1.5))
            retried += 1

    async def has(self, account: str, feature: str) -> bool:
        answer, error = await self.check(account)
        if error and feature not in answer["features"]:
            raise error
        return feature in answer["features"]

    async def check(self, account: str) -> tuple[Answer, PaidupError | None]:
        """Waits for the account's request, and falls back on its last answer, which then comes with the reason."""
        # The request may have finished while this call was on its way from the caller's thread.
        if fresh := self.cache.fresh(require_text("the account", account)):
            return fresh, None
        try:
            probe = self._breaker.admit()
            flight = self.cache.join(account, self.ask)
            return await within(PROBE_WAIT if probe else None, flight, "paidup is still not answering"), None
        except PaidupError as error:
            if stale := self.cache.stale(account):
                return stale, error
            raise

    async def ask(self, account: str, at: str | None = None) -> tuple[Answer, bool]:
        try:
            answer = await self.call(Call("/v1/entitlements", {"account": account, "at": at}, timeout=self.read_timeout, admitted=not at))
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                self.cache.forget_all()
            raise
        # Some other server's 200 must not read as "no access".
        if answer.get("account") != account or not isinstance(answer.get("features"), dict):
            raise NoAnswer("paidup: the reply is not that account's entitlements; check the URL")
        return answer, not self.transport.in_sandbox

"""A gate for FastAPI."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException

from . import _gate
from ._client import AsyncPaidup
from ._errors import PaidupError


class Gate:
    """Makes dependencies that let a request through only if its account has a feature."""

    def __init__(self, paidup: AsyncPaidup, account: Callable[..., str | Awaitable[str | None] | None]) -> None:
        """account is a dependency of yours, which names the account that a request is signed in to, or None for nobody."""
        if not isinstance(paidup, AsyncPaidup):
            raise TypeError("paidup: FastAPI's gate needs an AsyncPaidup")
        self._paidup, self._account = paidup, account

    def require(self, feature: str) -> Callable[..., Awaitable[str]]:
        """A dependency whose value is the account.

        It raises an HTTPException: 401 for nobody, 403 without the feature, and 503 if paidup could not be asked.
        """

        async def check(account: Annotated[str | None, Depends(self._account)]) -> str:
            if not account:
                raise HTTPException(*_gate.NOBODY)
            try:
                has = await self._paidup.has(account, feature)
            except PaidupError as error:
                raise HTTPException(*_gate.failed(error)) from error
            if not has:
                raise HTTPException(*_gate.DENIED)
            return account

        return check

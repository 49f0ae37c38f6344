"""A gate for Django."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from asgiref.sync import iscoroutinefunction, sync_to_async
from django.http import HttpRequest, HttpResponse

from . import _gate
from ._client import Paidup
from ._errors import PaidupError

View = TypeVar("View", bound=Callable[..., Any])


def _plain(refusal: _gate.Refusal) -> HttpResponse:
    return HttpResponse(refusal.text + "\n", status=refusal.status, content_type="text/plain; charset=utf-8")


class Gate:
    """Makes decorators that let a request through only if its account has a feature."""

    def __init__(
        self,
        paidup: Paidup,
        account: Callable[[HttpRequest], str | None],
        *,
        denied: Callable[[HttpRequest, str], HttpResponse] = lambda request, feature: _plain(_gate.DENIED),
        failed: Callable[[HttpRequest, PaidupError], HttpResponse] = lambda request, error: _plain(_gate.failed(error)),
    ) -> None:
        """Args:
        account: Names the account that a request is signed in to. None is nobody, and is answered 401.
        denied: Answers an account that lacks the feature. The default is a plain 403.
        failed: Answers when paidup could not be asked. The default logs the error and answers 503.
        """
        # An AsyncPaidup's answer, never awaited, would count as a yes.
        if not isinstance(paidup, Paidup):
            raise TypeError("paidup: Django's gate needs a Paidup, for async views too")
        self._paidup, self._account, self._denied, self._failed = paidup, account, denied, failed

    def require(self, feature: str) -> Callable[[View], View]:
        """Wraps a view, sync or async, which is then called only for an account that has the feature."""

        def decorate(view: View) -> View:
            def blocking(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
                refusal = self._refusal(request, feature)
                return view(request, *args, **kwargs) if refusal is None else refusal

            async def awaiting(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
                # Naming the account may read the database, which Django forbids on the event loop.
                refusal = await sync_to_async(self._refusal)(request, feature)
                return await view(request, *args, **kwargs) if refusal is None else refusal

            return cast(View, functools.wraps(view)(awaiting if iscoroutinefunction(view) else blocking))

        return decorate

    def _refusal(self, request: HttpRequest, feature: str) -> HttpResponse | None:
        if not (account := self._account(request)):
            return _plain(_gate.NOBODY)
        try:
            has = self._paidup.has(account, feature)
        except PaidupError as error:
            return self._failed(request, error)
        return None if has else self._denied(request, feature)

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from . import _loop
from ._errors import ApiError, InsufficientCredits, NoAnswer, require_text

#: The gateway's own limit, which a call that waits on Stripe or for its turn can need.
SLOW_TIMEOUT = 30.0
#: On every reply from the sandbox, whose clock can jump past any expiry.
SANDBOX_HEADER = "Paidup-Sandbox-Time"
#: No check waits for a connection behind slow writes, and one outlasts the pauses of a meter and of the cache.
LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=60)


@dataclass(frozen=True)
class Call:
    """One request. With a body it is a POST. A value of None is left out of the query."""

    path: str
    query: Mapping[str, str | None] = field(default_factory=dict)
    body: Mapping[str, object] | None = None
    idempotency_key: str | None = None
    timeout: float = SLOW_TIMEOUT
    #: Set for a call that is not to ask the breaker.
    admitted: bool = False


def segment(name: str, id_: str) -> str:
    """Writes an id as one segment of a path."""
    if require_text(f"the {name}'s id", id_) in (".", ".."):
        raise ValueError(f"paidup: {id_!r} is not the id of a {name}")
    return quote(id_, safe="")


class Transport:
    """Sends each call once."""

    def __init__(self, url: str | None, api_key: str | None) -> None:
        self._url = require_text("the URL", url).strip().rstrip("/")
        if (parts := urlsplit(self._url)).scheme not in ("https", "http") or not parts.hostname:
            raise ValueError(f"paidup: the URL {url!r} must start with https:// or http://")
        self._key = require_text("the API key", require_text("the API key", api_key).strip())
        self._http = httpx.AsyncClient(timeout=None, limits=LIMITS)
        #: Set once a reply shows that the server is the sandbox of paidup dev.
        self.in_sandbox = False
        _loop.forkable.add(self)

    def after_fork(self) -> None:
        _loop.inherited.append(self._http)
        self._http = httpx.AsyncClient(timeout=None, limits=LIMITS)

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, call: Call) -> Any:
        """Returns the JSON object of a successful reply."""
        request = self._request(call)
        try:
            # httpx's own timeouts are for each step, and so would let a reply trickle in for ever.
            async with asyncio.timeout(call.timeout):
                response = await self._http.send(request)
        except (httpx.RequestError, TimeoutError) as error:
            raise NoAnswer(f"paidup did not answer {request.method} {call.path}: {error!r}") from error
        self.in_sandbox |= SANDBOX_HEADER in response.headers
        try:
            reply = response.json()
        except ValueError:
            reply = None
        match reply:
            case dict() if response.is_success:
                return reply
            case _ if response.is_success:
                raise NoAnswer(f"paidup: the reply to {request.method} {call.path} is not a JSON object; check the URL")
            case {"error": {"code": str(code), "message": str(message)}}:
                raise (InsufficientCredits if code == "insufficient_credits" else ApiError)(response.status_code, code, message)
            case _:  # A gateway's own errors have another shape.
                raise ApiError(response.status_code, None, response.reason_phrase)

    def _request(self, call: Call) -> httpx.Request:
        for named in (call.query, call.body or {}):
            if "account" in named:
                require_text("the account", named["account"])
        headers, content = {"Authorization": f"Bearer {self._key}"}, None
        if (key := call.idempotency_key) is not None:
            if not (require_text("the idempotency key", key).isascii() and key.isprintable() and key == key.strip()):
                raise ValueError("paidup: an idempotency key must be printable ASCII, with no space at either end")
            headers["Idempotency-Key"] = key
        if call.body is not None:
            fields = {name.removesuffix("_"): value for name, value in call.body.items()}
            # Encoding refuses half of a surrogate pair, which as an escape would be replaced and so name another account.
            headers["Content-Type"], content = "application/json", json.dumps(fields, ensure_ascii=False, allow_nan=False).encode()
        params = {name: value for name, value in call.query.items() if value is not None}
        method = "GET" if content is None else "POST"
        return self._http.build_request(method, self._url + call.path, params=params, headers=headers, content=content)

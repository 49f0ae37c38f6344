import base64
import hmac
import json
import time
from collections.abc import AsyncIterable, Mapping
from typing import cast

from . import types
from ._errors import VerificationError

#: Many times the largest notification, which holds only ids and numbers.
MAX_BYTES = 64 << 10
#: A signature that is further from now than this may be a replay.
TOLERANCE = 300


class Verifier:
    """Checks that notifications come from paidup, as Standard Webhooks specifies. Each comes at least once, in no particular order."""

    def __init__(self, secret: str | None) -> None:
        """Takes the notification secret (whsec_…). One is enough during a rotation, when paidup signs with both."""
        try:
            self._key = base64.b64decode((secret or "").strip().removeprefix("whsec_"), validate=True)
        except ValueError:
            self._key = b""
        if not self._key:
            raise ValueError("paidup: the notification secret must be whsec_ followed by base64")

    def verify(self, body: bytes, headers: Mapping[str, str]) -> types.Notification:
        """Returns the notification if it was signed with the secret within five minutes of now. The body must be as it was received.

        Answer a VerificationError with 400, and a notification with 2xx once it is dealt with: paidup retries until it gets one.
        """
        if not isinstance(body, bytes):
            raise TypeError(f"paidup: the body must be the bytes that were received, and its type is {type(body).__name__}")
        if len(body) > MAX_BYTES:
            raise VerificationError(f"paidup: a notification has at most {MAX_BYTES >> 10} KiB")
        named = {name.lower(): value for name, value in headers.items()}
        id_, sent, signatures = (named.get(f"webhook-{part}", "").encode(errors="replace") for part in ("id", "timestamp", "signature"))
        expected = b"v1," + base64.b64encode(hmac.digest(self._key, b".".join((id_, sent, body)), "sha256"))
        if not any(hmac.compare_digest(signature, expected) for signature in signatures.split()):
            raise VerificationError("paidup: the notification has no matching signature")
        if not sent.isdigit() or abs(time.time() - int(sent)) > TOLERANCE:
            raise VerificationError("paidup: the notification was not signed within five minutes of now")
        return cast(types.Notification, json.loads(body))

    async def verify_stream(self, chunks: AsyncIterable[bytes], headers: Mapping[str, str]) -> types.Notification:
        """The same for a body that is still arriving, such as FastAPI's request.stream(). It stops reading one that is too large."""
        body = b""
        async for chunk in chunks:
            if len(body := body + chunk) > MAX_BYTES:
                break
        return self.verify(body, headers)

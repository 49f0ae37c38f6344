from collections.abc import Callable

from ._errors import ApiError, NoAnswer, PaidupError

#: This many quick failures in a row open the breaker. One alone may be a dropped connection, and has kept nobody waiting.
TRIP_AFTER = 5
#: How often a call is let through an open breaker, to see whether paidup is back.
PROBE_EVERY = 1.0
#: Keeps a quiet app's next call from being judged by an outage that may be long over.
FAILURES_LAPSE = 60.0


class Breaker:
    """Fails calls at once while paidup is down. One timeout opens it, and any answer closes it."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._failures = 0
        self._last = ""
        self._last_at = self._next_probe = 0.0

    def admit(self) -> bool:
        """Raises for a call that is not to be sent. Returns whether it is a probe: one sent although the breaker is open."""
        now = self._now()
        if now - self._last_at >= FAILURES_LAPSE:
            self._failures = 0
        if self._failures < TRIP_AFTER:
            return False
        if now < self._next_probe:
            raise NoAnswer(f"paidup was not asked, since it is not answering: {self._last}")
        self._next_probe = now + PROBE_EVERY
        return True

    def record(self, error: PaidupError | None) -> None:
        """Takes the outcome of a call that was sent."""
        if error is None or not error.retryable or (isinstance(error, ApiError) and error.code == "stripe_unavailable"):
            self._failures = 0
            return
        self._last, self._last_at = str(error), self._now()
        if self._failures < TRIP_AFTER:
            self._next_probe = self._last_at + PROBE_EVERY
        self._failures = TRIP_AFTER if isinstance(error.__cause__, TimeoutError) else self._failures + 1

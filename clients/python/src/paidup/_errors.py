from http import HTTPStatus


class PaidupError(Exception):
    """A call that did not succeed. It never means "no access", which is an answer."""

    @property
    def retryable(self) -> bool:
        """Whether the same call may succeed later. If so, a write may or may not have happened."""
        return True


class ApiError(PaidupError):
    """An answer other than success. Its code is for programs, and is None if something in front of paidup answered."""

    def __init__(self, status: int, code: str | None, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def __str__(self) -> str:
        return f"paidup answered {self.status}: {self.message}"

    @property
    def retryable(self) -> bool:
        return self.status == HTTPStatus.TOO_MANY_REQUESTS or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR


class InsufficientCredits(ApiError):
    """The account has too few credits, and none were taken."""


class NoAnswer(PaidupError):
    """No usable answer came: the connection failed or timed out, the breaker is open, or the reply was not paidup's."""


class VerificationError(Exception):
    """A request that is not a notification from paidup. Answer it with 400."""


def require_text(name: str, value: object) -> str:
    """Refuses what a type checker would, for unchecked callers and for settings that come from the environment."""
    if value is None or value == "":
        raise ValueError(f"paidup: {name} is not set")
    if not isinstance(value, str):
        raise TypeError(f"paidup: {name} must be a string, and its type is {type(value).__name__}")
    return value

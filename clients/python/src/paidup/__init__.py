"""Checks access, meters credits and verifies notifications with paidup."""

from ._cache import Answer
from ._client import AsyncPaidup, Paidup
from ._errors import ApiError, InsufficientCredits, NoAnswer, PaidupError, VerificationError
from ._meter import AsyncMeter, Meter
from ._verifier import Verifier

__all__ = [
    "Answer",
    "ApiError",
    "AsyncMeter",
    "AsyncPaidup",
    "InsufficientCredits",
    "Meter",
    "NoAnswer",
    "Paidup",
    "PaidupError",
    "VerificationError",
    "Verifier",
]

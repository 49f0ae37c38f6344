"""What the gates answer."""

import logging
from typing import NamedTuple

from ._errors import PaidupError


class Refusal(NamedTuple):
    status: int
    text: str


NOBODY = Refusal(401, "Sign in first.")
DENIED = Refusal(403, "Your plan does not include this.")


def failed(error: PaidupError) -> Refusal:
    logging.getLogger("paidup").error("access could not be checked: %s", error)
    return Refusal(503, "Your plan could not be checked. Try again in a moment.")

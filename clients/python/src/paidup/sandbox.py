"""Runs paidup's sandbox for a test, which can then buy, decline, refund and move time. It needs the paidup command."""

import json
import os
import subprocess
import threading
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, Self, TypedDict, Unpack, cast

from . import types
from ._client import Paidup
from ._loop import Blocking
from ._transport import Call, Transport

#: Many times what a loaded machine needs.
START_TIMEOUT = 60

#: How a customer pays. A debit clears after four days.
PayMethod = Literal["card", "decline", "debit"]
Interval = Literal["month", "year", "once"]


class Terms(TypedDict, total=False):
    plan: str
    interval: Interval
    quantity: int
    #: It lasts for later renewals too.
    pay: PayMethod


class Order(Terms, total=False):
    #: With an email and no account the purchase is nobody's, and can be claimed.
    account: str
    email: str
    #: A duration, such as "14d".
    trial: str


class Change(Terms, total=False):
    proration_behavior: Literal["always_invoice", "create_prorations", "none"]
    #: Starts a new period now, bills it in full, and ends any trial.
    new_anchor: bool


class Price(TypedDict):
    id: str
    interval: Interval
    #: In cents.
    amount: int
    product: NotRequired[str]
    lookup_key: NotRequired[str]


class Outcome(TypedDict):
    #: The sandbox's time.
    now: str
    #: Those of the purchase's account, if the verb was about a purchase that has one.
    entitlements: NotRequired[types.Entitlements]


class Bought(Outcome):
    purchase: str
    customer: NotRequired[str]
    checkout_session: str


class Sandbox(Blocking):
    """A paidup dev on a free loopback port, which begins with no customers and runs until stop or the end of a with statement.

    Each verb returns once its result shows in the API and the notifications have been tried.
    """

    def __init__(self, *, catalog: str | os.PathLike[str] = "", notify_url: str = "", command: str = "paidup") -> None:
        """Without a catalogue's path it has the sample catalogue. notify_url is where the app takes notifications."""
        arguments = ["dev", "--empty", "--json", "--listen", "127.0.0.1:0", "--catalog", os.fspath(catalog), "--notify-url", notify_url]
        # With these set, paidup dev would read the real Stripe.
        env = {**os.environ, "STRIPE_API_KEY": "", "STRIPE_WEBHOOK_SECRET": ""}
        try:
            self._process = subprocess.Popen([command, *arguments], env=env, stdout=subprocess.PIPE, text=True)
        except OSError as error:
            raise RuntimeError(f"paidup: {command} could not be run. Install paidup, or set command.") from error
        ready = self._read_ready()
        if "url" not in ready:
            self._kill()
            raise RuntimeError(f"paidup dev did not start: {ready.get('error', {}).get('message', 'see its log')}")
        #: What an app needs to use this sandbox, named as paidup dev --env-file names it.
        self.env: dict[str, str] = {
            f"PAIDUP_{name.upper()}": ready[name] for name in ("url", "api_key", "notify_secret", "stripe_url", "sandbox_key")
        }
        #: A client for this sandbox.
        self.paidup = Paidup(ready["url"], ready["api_key"], read_timeout=START_TIMEOUT)
        self._transport = Transport(ready["url"], ready["api_key"])

    def _read_ready(self) -> Any:
        """Reads the indented JSON object that the command prints, or an empty one if the output ends first."""
        watchdog = threading.Timer(START_TIMEOUT, self._process.kill)
        watchdog.start()
        try:
            text = ""
            for line in self._process.stdout or ():
                text += line
                if line.rstrip() == "}":
                    return json.loads(text)
            return {}
        finally:
            watchdog.cancel()

    def _kill(self) -> None:
        with self._process:
            self._process.kill()

    def stop(self) -> None:
        """Ends the process, which keeps nothing. Calling it again does no harm."""
        self.paidup.close()
        self._run(self._transport.close())
        self._kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def buy(self, **order: Unpack[Order]) -> Bought:
        """Checks out a plan."""
        return cast(Bought, self._do("buy", order))

    def change(self, purchase: str, **terms: Unpack[Change]) -> Outcome:
        """Changes a subscription, and by default invoices the difference at once."""
        return self._do("change", {"purchase": purchase, **terms})

    def cancel(self, purchase: str, *, at_period_end: bool = False) -> Outcome:
        return self._do("cancel", {"purchase": purchase, "at_period_end": at_period_end})

    def pay(self, purchase: str, pay: PayMethod) -> Outcome:
        """Says how a purchase's payments go from now. A card also settles what is open or clearing."""
        return self._do("pay", {"purchase": purchase, "pay": pay})

    def refund(self, purchase: str, amount: int | None = None) -> Outcome:
        """Gives back the rest of a purchase's latest payment, or an amount of it in cents."""
        return self._do("refund", {"purchase": purchase} if amount is None else {"purchase": purchase, "amount": amount})

    def dispute(self, purchase: str, outcome: Literal["open", "won", "lost"]) -> Outcome:
        return self._do("dispute", {"purchase": purchase, "outcome": outcome})

    def advance(self, by: str) -> Outcome:
        """Moves Stripe's clock and paidup's by a duration, such as "12h", "30d", "1mo" or "1y"."""
        return self._do("advance", {"by": by})

    def clock(self) -> Outcome:
        return self._do("clock", {})

    def webhooks(self, mode: Literal["normal", "drop", "duplicate", "shuffle"]) -> Outcome:
        """Says what becomes of Stripe's events from now."""
        return self._do("webhooks", {"mode": mode})

    def reconcile(self) -> Outcome:
        """Compares everything with Stripe, which finds what dropped webhooks would have said."""
        return self._do("reconcile", {})

    def price(self, **price: Unpack[Price]) -> Outcome:
        """Declares a price. It outlasts reset."""
        return self._do("price", price)

    def reset(self) -> Outcome:
        """Removes every customer and account, and takes the clock back. Keys and the catalogue stay."""
        return self._do("reset", {})

    def _do(self, verb: str, body: Mapping[str, object]) -> Outcome:
        return cast(Outcome, self._run(self._transport.send(Call(f"/sandbox/{verb}", body=body))))

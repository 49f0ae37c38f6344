import asyncio
import copy
import logging
import threading
import time
import uuid
from dataclasses import dataclass, field

from . import _loop, types
from ._errors import InsufficientCredits, NoAnswer, PaidupError, require_text
from ._session import Session
from ._transport import Call

#: Keeps a hold well within paidup's limit of a day.
MAX_INTERVAL = 3600
#: Lets a meter work through a brief outage, and frees a killed process's block soon.
SHORTEST_HOLD = 60
#: Keeps an account that has nothing left from sending a request for every take.
REFUSAL_LASTS = 1
#: Sizes a block from the last interval's use, so that at an even pace less than half of it goes.
STEADY_GROWTH = 3
#: Sizes a block when the last was too small, and reaches any pace in a few requests.
QUICK_GROWTH = 16
#: paidup's limit on an amount.
MAX_AMOUNT = 2**53 - 1

log = logging.getLogger("paidup")


@dataclass(slots=True)
class Block:
    """One hold, and what has been taken from it."""

    hold: str
    size: int
    usable_until: float
    used: int = 0
    takes: int = 0
    #: Set once a take has asked for the block after it.
    replaced: bool = False


@dataclass(slots=True)
class Renewal:
    """The request for a block of at least need. Its error is set before done."""

    need: int
    ahead: int
    #: When to stop waiting for it, on the monotonic clock.
    overdue: float
    done: asyncio.Event = field(default_factory=asyncio.Event)
    error: Exception | None = None


@dataclass(frozen=True, slots=True)
class Refusal:
    need: int
    until: float
    error: InsufficientCredits


class Metering:
    """A meter's state and rules. draw is for any thread, and the rest runs on the package's loop."""

    def __init__(self, session: Session, account: str, feature: str, interval: float, note: str) -> None:
        if not 0 < interval <= MAX_INTERVAL:
            raise ValueError("paidup: a meter's interval must be above zero and at most an hour")
        self._account, self._feature = require_text("the account", account), require_text("the feature", feature)
        self._session, self._interval, self._note, self._closed = session, interval, note, False
        self.after_fork()
        _loop.forkable.add(self)

    def after_fork(self) -> None:
        """Starts with nothing held: a parent's block is the parent's to use and to settle."""
        #: Guards the block and the renewal.
        self._lock = threading.Lock()
        #: Taken by whoever sends this meter's requests, which would otherwise race each other for the account.
        self._turn = asyncio.Lock()
        self._block: Block | None = None
        self._unsettled: list[Block] = []
        self._renewal: Renewal | None = None
        self._refusal: Refusal | None = None
        self._timer: asyncio.TimerHandle | None = None

    def draw(self, amount: int) -> Renewal | None:
        """Takes an amount from the block, refuses it, or returns the renewal to wait for."""
        if type(amount) is not int or not 0 <= amount <= MAX_AMOUNT:
            raise ValueError(f"paidup: the amount must be a whole number from 0 to {MAX_AMOUNT}, as an int, and is {amount!r}")
        now = self._session.now()
        with self._lock:
            self._require_open()
            block = self._block
            if amount == 0:
                return None
            if block and amount <= block.size - block.used and now < block.usable_until:
                block.used += amount
                block.takes += 1
                if block.takes > 1 and block.used > block.size // 2 and not block.replaced:
                    block.replaced = True
                    self._renew(1, block.used * QUICK_GROWTH)
                return None
            if (refusal := self._refusal) and amount >= refusal.need and now < refusal.until:
                raise copy.copy(refusal.error)  # One that is raised again and again would grow its traceback.
            return self._renew(amount, max(block.used if block else 0, amount) * QUICK_GROWTH)

    async def wait_and_draw(self, renewal: Renewal | None, amount: int) -> None:
        while renewal:
            try:
                async with asyncio.timeout(renewal.overdue - time.monotonic()):
                    await renewal.done.wait()
            except TimeoutError:
                raise NoAnswer("paidup: no credits could be held in time") from None
            # Too few for another caller's amount may be enough for this one.
            if renewal.error and (not isinstance(renewal.error, InsufficientCredits) or renewal.need <= amount):
                raise renewal.error
            renewal = self.draw(amount)

    async def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()
        settling = asyncio.create_task(self._settle_last())
        await _loop.within(self._session.read_timeout, settling, "paidup: the meter could not settle in time")

    async def _settle_last(self) -> None:
        async with self._turn:
            self._swap(None)
            # This is the last chance, so it is tried even through an open breaker.
            await self._settle(admitted=True)

    def _require_open(self) -> None:
        if self._closed:
            raise ValueError("paidup: the meter is closed")

    def _renew(self, need: int, ahead: int) -> Renewal:
        """Starts a renewal unless one is under way. The caller holds the lock."""
        if self._renewal is None:
            self._renewal = Renewal(need, min(ahead, MAX_AMOUNT - need), time.monotonic() + self._session.read_timeout)
            _loop.start(self._tidy(self._renewal))
        return self._renewal

    async def _tidy(self, renewal: Renewal | None) -> None:
        """Holds the next block first, so that no take waits. Then settles the finished ones, and sets the timer if any remains."""
        async with self._turn:
            if renewal:
                await self._replace(renewal)
            try:
                await self._settle(admitted=False)
            except PaidupError as error:
                log.warning("a meter of %s for %r could not settle: %s", self._feature, self._account, error)
            if self._timer:
                self._timer.cancel()
            if not self._closed and (self._block or self._unsettled):
                self._timer = asyncio.get_running_loop().call_later(self._interval, self._tick)

    async def _replace(self, renewal: Renewal) -> None:
        try:
            try:
                await self._hold(renewal)
            except InsufficientCredits:
                # What this meter itself holds may make up the difference.
                self._swap(None)
                if not self._unsettled:
                    raise
                await self._settle(admitted=False)
                await self._hold(renewal)
        except Exception as error:  # Those who wait for it raise it.
            renewal.error = error
            if isinstance(error, InsufficientCredits) and not self._session.transport.in_sandbox:
                self._refusal = Refusal(renewal.need, self._session.now() + REFUSAL_LASTS, error)
        with self._lock:
            self._renewal = None
        renewal.done.set()

    async def _hold(self, renewal: Renewal) -> None:
        self._require_open()
        asked, life = self._session.now(), max(SHORTEST_HOLD, int(4 * self._interval))
        request = types.HoldRequest(
            account=self._account, feature=self._feature, amount=renewal.need, ahead=renewal.ahead, for_=f"{life}s", note=self._note
        )
        held = await self._session.write(self._account, Call("/v1/credits/hold", body=request, idempotency_key=uuid.uuid4().hex))
        if not held.get("id") or held.get("taken", 0) < renewal.need:
            raise NoAnswer("paidup: the reply is not a hold; check the URL")
        # The second half of the hold's life is left for settling it.
        self._swap(Block(held["id"], MAX_AMOUNT if held.get("unlimited") else held["taken"], asked + life / 2))

    def _swap(self, block: Block | None) -> None:
        """Puts another block, or none, in the present one's place."""
        with self._lock:
            if self._block:
                self._unsettled.append(self._block)
            self._block = block

    def _tick(self) -> None:
        """Runs an interval after the meter's last request. Only a block in steady use is followed by another."""
        with self._lock:
            if (block := self._block) and block.takes > 1 and self._session.now() < block.usable_until:
                self._renew(1, block.used * STEADY_GROWTH)
                return
        self._swap(None)
        _loop.start(self._tidy(None))

    async def _settle(self, admitted: bool) -> None:
        """Settles the finished blocks in order, and keeps those that a later try may settle. The caller has the turn."""
        refused = None
        for block in list(self._unsettled):
            request = types.SettleRequest(account=self._account, hold=block.hold, amount=block.used)
            call = Call("/v1/credits/settle", body=request, idempotency_key=f"settle-{block.hold}", admitted=admitted)
            try:
                if (taken := (await self._session.write(self._account, call)).get("taken", 0)) < block.used:
                    log.warning(
                        "a meter of %s for %r used %d, and only %d were left to settle", self._feature, self._account, block.used, taken
                    )
            except PaidupError as error:
                if error.retryable:
                    raise
                refused = error
            del self._unsettled[0]
        if refused:
            raise refused

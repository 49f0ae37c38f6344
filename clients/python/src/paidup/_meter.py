from typing import Self

from ._loop import Awaiting, Blocking
from ._metering import Metering

#: Keeps a busy meter to two requests in five seconds.
DEFAULT_INTERVAL = 5.0


class Meter(Blocking):
    """Takes many small amounts of one account's credits, from any number of threads.

    It holds a block of them ahead, takes from that with no request, and settles on a timer. Meters in any
    number of processes never pass the balance together, and none holds more than an eighth of it ahead.

    An idle meter holds nothing and runs nothing. Close it before the process ends, and in a function
    that is frozen between requests, before each one returns. A with statement does that.
    """

    def __init__(self, metering: Metering) -> None:
        self._metering = metering

    def take(self, amount: int) -> None:
        """Charges an amount. If it raises, as with InsufficientCredits, nothing is charged.

        It waits only when it needs a new block, and then for the client's read_timeout at most.
        """
        if renewal := self._metering.draw(amount):
            self._run(self._metering.wait_and_draw(renewal, amount))

    def close(self) -> None:
        """Settles what was taken and frees the rest. It waits for the client's read_timeout at most.

        After a retryable error, calling it again settles what remains.
        """
        self._run(self._metering.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncMeter(Awaiting):
    """Meter for asyncio."""

    def __init__(self, metering: Metering) -> None:
        self._metering = metering

    async def take(self, amount: int) -> None:
        """See Meter.take."""
        if renewal := self._metering.draw(amount):
            await self._run(self._metering.wait_and_draw(renewal, amount))

    async def close(self) -> None:
        """See Meter.close."""
        await self._run(self._metering.close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

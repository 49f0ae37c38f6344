"""Runs the conformance suite's commands on Paidup ("blocking") or AsyncPaidup ("async"). clients/conformance/doc.go has the protocol."""

import asyncio
import contextlib
import json
import keyword
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from paidup import ApiError, AsyncPaidup, InsufficientCredits, NoAnswer, Paidup, VerificationError, Verifier


class Driver:
    """The calls that are the same for both. Any that is not here is the client's method of that name."""

    now = 0

    def __init__(self):
        self.meters = {}

    def configure(self, url=None, api_key=None, **settings):
        self.paidup = self.client(url, api_key, now=lambda: self.now / 1000 or time.time(), **settings)

    def meter(self, meter, **config):
        self.meters[meter] = self.paidup.meter(**config)

    def take(self, meter, amount):
        return self.meters[meter].take(amount)

    def close(self, meter):
        return self.meters[meter].close()

    def notify(self, secret, body, headers):
        notification = Verifier(secret).verify(body.encode(), headers)
        self.paidup.forget(notification["data"]["account"])
        return notification

    def begin(self, call, arguments):
        method = getattr(self, call, None) or getattr(self.paidup, call)
        return method(**{name + "_" * keyword.iskeyword(name): value for name, value in arguments.items()})


def due(seconds, rate):
    """Yields how many takes should have been made by now."""
    began, most = time.monotonic(), 0
    while (elapsed := time.monotonic() - began) < seconds:
        most = int(rate * elapsed) if rate else most + 100
        yield most


class BlockingDriver(Driver):
    client = Paidup

    def __init__(self):
        super().__init__()
        from django.conf import settings

        settings.configure()

    async def run(self, call, arguments):
        def work():
            result = self.begin(call, arguments)
            return list(result) if hasattr(result, "__next__") else result

        return await asyncio.to_thread(work)

    def gate(self, account, feature):
        from django.http import HttpRequest, HttpResponse

        from paidup.django import Gate

        return Gate(self.paidup, lambda request: account).require(feature)(lambda request: HttpResponse())(HttpRequest()).status_code

    def pump(self, meter, amount, seconds, rate=0):
        taken = 0
        with contextlib.suppress(InsufficientCredits):
            for most in due(seconds, rate):
                while taken < most:
                    self.meters[meter].take(amount)
                    taken += 1
                if rate:
                    time.sleep(0.005)
        return taken

    def time_checks(self, method, feature, accounts, rounds):
        names, times = [f"user_{n}" for n in range(accounts)], []
        for _ in range(rounds):
            began = time.perf_counter_ns()
            for name in names:
                self.paidup.has(name, feature) if method == "has" else self.paidup.entitlements(name)
            times.append((time.perf_counter_ns() - began) / accounts)
        return times


class AsyncDriver(Driver):
    client = AsyncPaidup

    async def run(self, call, arguments):
        result = self.begin(call, arguments)
        if hasattr(result, "__anext__"):
            return [item async for item in result]
        return await result if asyncio.iscoroutine(result) else result

    async def gate(self, account, feature):
        from fastapi import Depends, FastAPI

        from paidup.fastapi import Gate

        app = FastAPI()
        app.get("/", dependencies=[Depends(Gate(self.paidup, lambda: account).require(feature))])(lambda: "")
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as browser:
            return (await browser.get("http://127.0.0.1/")).status_code

    async def pump(self, meter, amount, seconds, rate=0):
        taken = 0
        with contextlib.suppress(InsufficientCredits):
            for most in due(seconds, rate):
                while taken < most:
                    await self.meters[meter].take(amount)
                    taken += 1
                if rate:
                    await asyncio.sleep(0.005)
        return taken

    async def time_checks(self, method, feature, accounts, rounds):
        names, times = [f"user_{n}" for n in range(accounts)], []
        for _ in range(rounds):
            began = time.perf_counter_ns()
            for name in names:
                await (self.paidup.has(name, feature) if method == "has" else self.paidup.entitlements(name))
            times.append((time.perf_counter_ns() - began) / accounts)
        return times


def describe(error):
    if isinstance(error, ApiError):
        return {"kind": "api", "status": error.status, "code": error.code, "message": str(error)}
    kind = {NoAnswer: "no_answer", VerificationError: "unverified"}.get(type(error))
    return {"kind": kind or ("misuse" if str(error).startswith("paidup: ") else "crash"), "message": str(error)}


async def answer(driver, command):
    try:
        outcome = {"result": await driver.run(command["call"], command["with"])}
    except Exception as error:
        outcome = {"error": describe(error)}
    print(json.dumps({"id": command["id"], **outcome}), flush=True)


async def main(driver):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(100))
    async with asyncio.TaskGroup() as running:
        while line := await asyncio.to_thread(sys.stdin.readline):
            command = json.loads(line)
            driver.now = command["now"]
            running.create_task(answer(driver, command))


if __name__ == "__main__":
    asyncio.run(main({"blocking": BlockingDriver, "async": AsyncDriver}[sys.argv[1]]()))

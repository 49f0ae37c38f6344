"""What is particular to Python. clients/conformance has what the clients share."""

import asyncio
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from paidup import ApiError, AsyncPaidup, NoAnswer, Paidup, VerificationError, Verifier
from paidup._transport import Transport
from paidup.sandbox import Sandbox

pytestmark = pytest.mark.paidup(catalog=Path(__file__).parents[2] / "conformance/catalog.yaml")


def connect(client, sandbox, **settings):
    return client(sandbox.env["PAIDUP_URL"], sandbox.env["PAIDUP_API_KEY"], read_timeout=60, **settings)


def test_each_verb_shows_at_once(paidup_sandbox):
    sandbox = paidup_sandbox

    def projects():
        return sandbox.paidup.entitlements("ann")["features"]["projects"].get("limit")

    sandbox.price(id="price_ProMonthly", product="prod_Pro", interval="month", amount=700)
    purchase = sandbox.buy(account="ann", plan="pro")["purchase"]
    assert projects() == 50
    with pytest.raises(ApiError, match="7"):
        sandbox.refund(purchase, 701)
    assert sandbox.dispute(purchase, "open")["entitlements"]["notices"] == [{"kind": "dispute_open", "source": purchase}]
    sandbox.dispute(purchase, "won")
    sandbox.change(purchase, plan="max", new_anchor=True)
    assert projects() is None
    sandbox.pay(purchase, "decline")
    assert sandbox.clock()["now"] < sandbox.advance("1mo11d")["now"]
    assert projects() == 1
    sandbox.pay(purchase, "card")
    sandbox.cancel(purchase, at_period_end=True)
    sandbox.webhooks("drop")
    sandbox.cancel(purchase)
    assert projects() is None
    sandbox.reconcile()
    assert projects() == 1
    sandbox.reset()
    assert sandbox.paidup.account("ann")["purchases"] == []


def test_a_sandbox_that_cannot_start_says_why():
    with pytest.raises(RuntimeError, match="Install paidup"):
        Sandbox(command="./no-such-command")
    with pytest.raises(RuntimeError, match=r"did not start: .*no-such-file\.yaml"):
        Sandbox(catalog="no-such-file.yaml")


def test_one_async_client_serves_one_event_loop_after_another(paidup_sandbox):
    paidup = connect(AsyncPaidup, paidup_sandbox)

    async def use(job):
        async with paidup.meter("ann", "tokens") as meter:
            await meter.take(10)
        return (await paidup.spend(account="ann", feature="tokens", amount=1, idempotency_key=job))["balance"]

    paidup_sandbox.buy(account="ann", plan="pack")
    assert [asyncio.run(use("job-1")), asyncio.run(use("job-2"))] == [989, 978]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_forked_worker_holds_a_block_of_its_own(paidup_sandbox):
    paidup_sandbox.buy(account="ann", plan="pack")
    with paidup_sandbox.paidup.meter("ann", "tokens") as meter:
        meter.take(5)
        if (child := os.fork()) == 0:
            try:
                meter.take(7)
                meter.close()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        meter.take(1)
    assert paidup_sandbox.paidup.credits("ann", "tokens")["balance"] == 987


def test_a_later_answer_and_a_callers_changes_stay_out_of_the_cache(paidup_sandbox):
    paidup = connect(Paidup, paidup_sandbox)
    paidup.grant(account="ann", plan="pro", for_="1d", reason="a trial")
    paidup.entitlements("ann")["features"]["export"]["sources"].clear()
    assert "export" not in paidup.entitlements("ann", at=datetime.now(UTC) + timedelta(days=2))["features"]
    paidup_sandbox.stop()
    assert len(paidup.entitlements("ann")["features"]["export"]["sources"]) == 1


def test_the_lists_go_through_every_page(paidup_sandbox):
    accounts = [f"user_{n}" for n in range(101)]
    for account in accounts:
        paidup_sandbox.paidup.grant(account=account, plan="pro", forever=True, reason="a test")

    async def listed():
        return [row["account"] async for row in connect(AsyncPaidup, paidup_sandbox).accounts()]

    assert sorted(row["account"] for row in paidup_sandbox.paidup.accounts()) == sorted(asyncio.run(listed())) == sorted(accounts)


def test_only_a_write_with_a_key_is_retried_and_only_after_a_retryable_error(monkeypatch):
    def sent(error, write):
        calls = []

        async def send(_, call):
            calls.append(call)
            raise error

        monkeypatch.setattr(Transport, "send", send)
        with pytest.raises(type(error)):
            write(Paidup("http://127.0.0.1", "key", retries=1))
        return len(calls)

    def spend(paidup):
        paidup.spend(account="ann", feature="tokens", amount=1, idempotency_key="job-1")

    def grant(paidup):
        paidup.grant(account="ann", plan="pro", forever=True, reason="why")

    assert [sent(NoAnswer(), spend), sent(ApiError(402, None, ""), spend), sent(NoAnswer(), grant)] == [2, 1, 1]


@pytest.mark.parametrize(
    ("message", "misuse"),
    [
        ("account must be a string, and its type is int", lambda paidup: paidup.has(42, "export")),
        ("account must be a string", lambda paidup: paidup.forget(42)),
        ("account must be a string", lambda paidup: paidup.account(42)),
        ("account is not set", lambda paidup: paidup.account(None)),
        ("account must be a string", lambda paidup: paidup.link(account=42, stripe_id="cus_1")),
        ("surrogates", lambda paidup: paidup.has("ann\ud800", "export")),
        ("surrogates", lambda paidup: paidup.link(account="ann\ud800", stripe_id="cus_1")),
        ("time zone", lambda paidup: paidup.entitlements("ann", at=datetime(2030, 1, 1))),
        ("not the id of a grant", lambda paidup: paidup.revoke("..", reason="why")),
        ("printable ASCII", lambda paidup: paidup.spend(account="ann", feature="tokens", amount=1, idempotency_key="日本")),
        ("key must be a string", lambda paidup: paidup.spend(account="ann", feature="tokens", amount=1, idempotency_key=17)),
        ("whole number", lambda paidup: paidup.meter("ann", "tokens").take(1.5)),
        ("cache_ttl must be a number", lambda _: Paidup("http://127.0.0.1", "key", cache_ttl="10")),
        ("must be the bytes", lambda _: Verifier("whsec_c2VjcmV0").verify({}, {})),
    ],
)
def test_misuse_names_its_cause_and_sends_nothing(monkeypatch, message, misuse):
    monkeypatch.setattr("httpx.AsyncClient.send", lambda *_: pytest.fail("it was sent"))
    with pytest.raises((TypeError, ValueError), match=message):
        misuse(Paidup("http://127.0.0.1", "key"))


def test_an_endless_notification_is_not_read_to_its_end():
    async def endless():
        while True:
            yield bytes(1000)

    with pytest.raises(VerificationError, match="at most 64 KiB"):
        asyncio.run(Verifier("whsec_c2VjcmV0").verify_stream(endless(), {}))


def test_djangos_gate_wraps_async_views_and_takes_its_own_answers(paidup_sandbox):
    from django.conf import settings
    from django.http import HttpRequest, HttpResponse

    from paidup.django import Gate

    settings.configure()
    paidup_sandbox.buy(account="ann", plan="pro")
    gate = Gate(paidup_sandbox.paidup, lambda request: request.path, denied=lambda *_: HttpResponse(status=402))

    @gate.require("export")
    async def view(request, status):
        return HttpResponse(status=status)

    def visit(account):
        request = HttpRequest()
        request.path = account
        return asyncio.run(view(request, status=204)).status_code

    assert [visit("ann"), visit("bob"), visit("")] == [204, 402, 401]
    with pytest.raises(TypeError, match="needs a Paidup"):
        Gate(connect(AsyncPaidup, paidup_sandbox), str)

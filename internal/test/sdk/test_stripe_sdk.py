"""Drives the sandbox with Stripe's SDK for Python, as an app's billing code does. It needs paidup on the PATH."""

import json
import os
import subprocess
import threading
import unittest
import urllib.request
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import stripe

DAY = 86_400
BASIC, PRO = "price_BasicMonthly", "price_ProMonthly"
ready: dict[str, str] = {}
events: list[stripe.Event] = []


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        secret = ready["sandbox_webhook_secret"]
        events.append(stripe.Webhook.construct_event(body, self.headers["Stripe-Signature"], secret))
        self.send_response_only(200)
        self.end_headers()


def setUpModule() -> None:
    webhook = HTTPServer(("127.0.0.1", 0), Webhook)
    threading.Thread(target=webhook.serve_forever, daemon=True).start()
    forward = ["--forward-to", f"http://127.0.0.1:{webhook.server_port}/", "--forward-version", stripe.api_version]
    dev = unittest.enterModuleContext(
        subprocess.Popen(
            ["paidup", "dev", "--empty", "--json", "--listen", "127.0.0.1:0", *forward],
            env={"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"},
            stdout=subprocess.PIPE,
            text=True,
        )
    )
    unittest.addModuleCleanup(dev.kill)
    printed = ""
    for line in dev.stdout:
        printed += line
        if line == "}\n":
            break
    ready.update(json.loads(printed))
    stripe.api_base, stripe.api_key, stripe.enable_telemetry = ready["stripe_url"], ready["sandbox_key"], False


def paidup(path: str, body: bytes | None = None) -> dict:
    request = urllib.request.Request(ready["url"] + path, body, {"Authorization": "Bearer " + ready["api_key"]})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def advance(by: str) -> int:
    return int(datetime.fromisoformat(paidup("/sandbox/advance", json.dumps({"by": by}).encode())["now"]).timestamp())


def projects(account: str) -> int:
    return paidup("/v1/entitlements?account=" + account)["features"]["projects"]["limit"]


def subscribe(account: str, **params: object) -> stripe.Subscription:
    customer = stripe.Customer.create(metadata={"account_id": account})
    return stripe.Subscription.create(customer=customer.id, items=[{"price": BASIC}], **params)


def item_of(subscription: stripe.Subscription) -> stripe.SubscriptionItem:
    return subscription["items"].data[0]


class SandboxTest(unittest.TestCase):
    def test_products_and_prices(self) -> None:
        product = stripe.Product.create(name="Gold", default_price_data={"currency": "usd", "unit_amount": 5000})
        price = stripe.Price.create(
            product=product.id, currency="usd", unit_amount=900, recurring={"interval": "month", "interval_count": 3}
        )
        stripe.Price.modify(price.id, lookup_key="gold", metadata={"tier": "2"})
        stripe.Product.modify(product.id, default_price=price.id, description="All of it", active=True)
        found = stripe.Product.search(query='name:"gold"', expand=["data.default_price"]).data[0]
        self.assertEqual((found.description, found.default_price.recurring.interval_count), ("All of it", 3))
        self.assertEqual([p.unit_amount for p in stripe.Price.list(product=product.id, type="one_time")], [5000])
        self.assertEqual(stripe.Price.search(query='lookup_key:"gold" AND metadata["tier"]:"2"').data[0].id, price.id)
        self.assertEqual(len(list(stripe.Price.list(limit=2).auto_paging_iter())), len(stripe.Price.list(limit=100)))

    def test_the_shapes_are_those_of_the_sdks_version(self) -> None:
        subscription = subscribe("ann", expand=["latest_invoice"])
        item, invoice = item_of(subscription), subscription.latest_invoice
        line = invoice.lines.data[0]
        self.assertNotIn("current_period_end", subscription)
        self.assertEqual((subscription.plan.id, item.plan.amount, subscription.schedule), (BASIC, 900, None))
        self.assertEqual((line.period.end, line.pricing.price_details.price), (item.current_period_end, BASIC))
        self.assertEqual(line.parent.subscription_item_details.subscription_item, item.id)
        self.assertEqual(invoice.parent.subscription_details.subscription, subscription.id)
        with urllib.request.urlopen(invoice.invoice_pdf) as pdf:
            self.assertEqual(pdf.read(5), b"%PDF-")

        advance("1m")
        created = [e for e in events if e.type == "customer.subscription.created"][-1]
        self.assertEqual(created.api_version, stripe.api_version)
        self.assertEqual(item_of(created.data.object).current_period_end, item.current_period_end)

    def test_a_change_is_billed_under_each_proration_behaviour(self) -> None:
        billed = {"always_invoice": [5800, 4900, 900], "create_prorations": [10_700, 900], "none": [5800, 900]}
        for behavior, totals in billed.items():
            subscription = subscribe(behavior)
            items = [{"id": item_of(subscription).id, "price": PRO, "quantity": 2}]
            stripe.Subscription.modify(subscription.id, items=items, proration_behavior=behavior)
            advance("1mo")
            self.assertEqual([i.total for i in stripe.Invoice.list(subscription=subscription.id)], totals)
            self.assertEqual(projects(behavior), 50)

    def test_a_subscription_is_put_off_and_canceled(self) -> None:
        subscription = subscribe("bob")
        end = advance("1m") + 40 * DAY
        changed = stripe.Subscription.modify(subscription.id, trial_end=end, metadata={"gift": "yes"})
        self.assertEqual((changed.status, changed.trial_end, changed.metadata["gift"]), ("trialing", end, "yes"))
        self.assertEqual(stripe.Customer.list_balance_transactions(subscription.customer).data[0].amount, -900)
        self.assertEqual(stripe.BalanceTransaction.list(limit=1).data[0].amount, 900)
        self.assertEqual(stripe.Subscription.modify(subscription.id, cancel_at_period_end=True).cancel_at, end)
        self.assertEqual(projects("bob"), 10)
        self.assertEqual(stripe.Subscription.cancel(subscription.id, prorate=False).status, "canceled")
        self.assertEqual(projects("bob"), 1)

    def test_checkout_and_the_portal(self) -> None:
        customer = stripe.Customer.modify(stripe.Customer.create().id, name="Cy", email="cy@example.com")
        end = advance("1m") + 10 * DAY
        session = stripe.checkout.Session.create(
            mode="subscription",
            customer=customer.id,
            line_items=[{"price": PRO, "quantity": 1}],
            subscription_data={"trial_end": end},
            success_url=ready["stripe_url"] + "/c/pay/{CHECKOUT_SESSION_ID}",
        )
        urllib.request.urlopen(session.url, b"pay=card").close()
        bought = stripe.Subscription.list(customer=customer.id, expand=["data.default_payment_method"]).data[0]
        self.assertEqual((bought.trial_end, bought.default_payment_method.billing_details.name), (end, "Cy"))

        stripe.billing_portal.Configuration.create(features={"invoice_history": {"enabled": True}})
        features = stripe.billing_portal.Configuration.list().data[0].features
        self.assertEqual((features.invoice_history.enabled, features.subscription_cancel.enabled), (True, False))

    def test_what_the_sandbox_lacks_it_says_that_it_lacks(self) -> None:
        with self.assertRaisesRegex(stripe.InvalidRequestError, "The sandbox does not have POST /v1/coupons"):
            stripe.Coupon.create(percent_off=5)

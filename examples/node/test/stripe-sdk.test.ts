// Drives the sandbox with Stripe's own SDK, as an app's billing code does. The app is not involved.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import Stripe from "stripe";

const DAY = 86_400;
const SECRET = "whsec_of_the_app";

/** What the app's webhook has been sent. It answers a new customer by writing to Stripe, as apps do. */
const events: Stripe.Event[] = [];
const webhook = createServer((request, response) => {
  void text(request).then(async (body) => {
    const event = stripe.webhooks.constructEvent(body, request.headers["stripe-signature"] ?? "", SECRET);
    events.push(event);
    if (event.type === "customer.created") await stripe.customers.update(event.data.object.id, { metadata: { seen: "yes" } });
    response.end();
  });
}).listen(0, "127.0.0.1");
await once(webhook, "listening");

const forwardTo = `http://127.0.0.1:${(webhook.address() as AddressInfo).port}/`;
const dev = spawn("paidup", ["dev", "--empty", "--json", "--listen", "127.0.0.1:0", "--forward-to", forwardTo], {
  env: { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true", PAIDUP_SANDBOX_WEBHOOK_SECRET: SECRET },
  stdio: ["ignore", "pipe", "inherit"],
});
after(() => {
  dev.kill("SIGKILL");
  webhook.close();
});
let printed = "";
for await (const line of createInterface({ input: dev.stdout })) {
  printed += line;
  if (line === "}") break;
}
const ready = JSON.parse(printed) as Record<"url" | "api_key" | "stripe_url" | "sandbox_key", string>;
const { hostname, port } = new URL(ready.stripe_url);
const stripe = new Stripe(ready.sandbox_key, { host: hostname, port, protocol: "http", telemetry: false });

async function paidup(path: string, body?: object): Promise<unknown> {
  const init = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(ready.url + path, { ...init, headers: { authorization: `Bearer ${ready.api_key}` } });
  assert.equal(response.status, 200);
  return response.json();
}

/** The sample catalogue gives 1 for free, 10 with Basic and 50 with Pro. */
const projects = async (account: string) =>
  ((await paidup(`/v1/entitlements?account=${account}`)) as { features: { projects: { limit: number } } }).features.projects.limit;
const advance = async (by: string) => Date.parse(((await paidup("/sandbox/advance", { by })) as { now: string }).now) / 1000;

function first<T>(list: { data: T[] } | undefined): T {
  assert.ok(list?.data[0]);
  return list.data[0];
}

function expanded<T extends object>(value: T | string | null | undefined): T {
  assert.ok(value && typeof value === "object");
  return value;
}

async function subscribe(account: string, params: Partial<Stripe.SubscriptionCreateParams> = {}) {
  const { id: customer } = await stripe.customers.create({ name: account, metadata: { account_id: account } });
  const subscription = await stripe.subscriptions.create({ customer, items: [{ price: "price_BasicMonthly" }], ...params });
  return { customer, subscription, id: subscription.id, item: first(subscription.items).id };
}

test("products and prices", async () => {
  const product = await stripe.products.create({
    name: "Gold",
    metadata: { tier: "2" },
    marketing_features: [{ name: "Fast" }],
    default_price_data: { currency: "eur", unit_amount: 5000 },
  });
  const terms = { product: product.id, currency: "eur", recurring: { interval: "month" }, lookup_key: "gold" } as const;
  const old = await stripe.prices.create({ ...terms, unit_amount: 900 });
  await assert.rejects(stripe.prices.create({ ...terms, unit_amount: 1200 }), /already uses that lookup key/);
  const price = await stripe.prices.create({ ...terms, unit_amount: 1200, transfer_lookup_key: true, nickname: "Monthly" });
  assert.equal((await stripe.prices.update(old.id, { active: false, metadata: { retired: "yes" } })).lookup_key, null);
  await stripe.products.update(product.id, { name: "Gold plan", default_price: price.id, metadata: { tier: "" } });

  const found = first(await stripe.products.search({ query: `active:"true" AND name~"gold"`, expand: ["data.default_price"] }));
  assert.deepEqual([found.name, found.metadata, found.marketing_features], ["Gold plan", {}, [{ name: "Fast" }]]);
  assert.equal(expanded(found.default_price).unit_amount, 1200);
  assert.equal(first(await stripe.prices.list({ product: product.id, type: "one_time" })).unit_amount, 5000);
  assert.equal(first(await stripe.prices.list({ type: "recurring", active: true, limit: 1 })).nickname, "Monthly");
  assert.equal(first(await stripe.prices.search({ query: `metadata["retired"]:"yes"` })).id, old.id);
});

test("a subscription has the shapes of the SDK's version", async () => {
  const { subscription, id, item } = await subscribe("ann", { expand: ["latest_invoice.payments"], metadata: { team: "7" } });
  assert.equal(await projects("ann"), 10);
  const { current_period_end: end, plan } = first(subscription.items);
  assert.deepEqual([plan.amount, plan.interval, "current_period_end" in subscription], [900, "month", false]);
  assert.ok("plan" in subscription);

  const invoice = expanded(subscription.latest_invoice);
  const line = first(invoice.lines);
  assert.deepEqual(invoice.parent?.subscription_details, { subscription: id, metadata: { team: "7" } });
  assert.equal(line.parent?.subscription_item_details?.subscription_item, item);
  assert.deepEqual([line.pricing?.price_details?.price, line.period.end, "price" in line], ["price_BasicMonthly", end, false]);
  assert.equal(first(invoice.payments).amount_paid, 900);
  assert.match(await (await fetch(invoice.invoice_pdf ?? "")).text(), /^%PDF-/);
  await assert.rejects(stripe.invoices.retrieve(invoice.id, { expand: ["payment_intent"] }), /cannot be expanded/);

  const older = await stripe.subscriptions.retrieve(id, {}, { apiVersion: "2024-06-20" });
  assert.equal("current_period_end" in older && older.current_period_end, end);
});

test("a change is billed under each proration behaviour", async () => {
  const totals = { always_invoice: [5800, 4900, 900], create_prorations: [10_700, 900], none: [5800, 900] };
  for (const behavior of ["always_invoice", "create_prorations", "none"] as const) {
    const { subscription, id, item } = await subscribe(behavior);
    await stripe.subscriptions.update(id, { items: [{ id: item, price: "price_ProMonthly", quantity: 2 }], proration_behavior: behavior });
    assert.equal(first((await stripe.subscriptions.retrieve(id)).items).id, first(subscription.items).id);
    await advance("1mo");
    assert.deepEqual((await stripe.invoices.list({ subscription: id })).data.map((invoice) => invoice.total), totals[behavior]);
    assert.equal(await projects(behavior), 50);
  }
});

test("a subscription's item is swapped, its trial moved and ended, and it is canceled", async () => {
  const { customer, id, item } = await subscribe("bob", { trial_period_days: 7 });
  const swapped = await stripe.subscriptions.update(id, { items: [{ id: item, deleted: true }, { price: "price_ProMonthly" }], metadata: { a: "b" } });
  assert.deepEqual([swapped.items.data.length, first(swapped.items).id === item, swapped.metadata], [1, false, { a: "b" }]);
  const trialEnd = (await advance("1d")) + 20 * DAY;
  assert.equal(first((await stripe.subscriptions.update(id, { trial_end: trialEnd, proration_behavior: "none" })).items).current_period_end, trialEnd);
  assert.equal((await stripe.subscriptions.update(id, { trial_end: "now" })).status, "active");

  const ending = await stripe.subscriptions.update(id, { cancel_at_period_end: true });
  assert.equal(ending.cancel_at, first(ending.items).current_period_end);
  assert.equal((await stripe.subscriptions.update(id, { cancel_at_period_end: false })).cancel_at, null);
  const ended = await stripe.subscriptions.cancel(id, { prorate: true, invoice_now: true, cancellation_details: { feedback: "unused" } });
  assert.deepEqual([ended.status, ended.cancellation_details?.feedback], ["canceled", "unused"]);
  assert.equal(await projects("bob"), 1);
  assert.equal(first(await stripe.customers.listBalanceTransactions(customer)).ending_balance, -2900);
  const payment = first(await stripe.balanceTransactions.list({ type: "charge", limit: 1 }));
  assert.deepEqual([payment.amount, payment.net], [2900, 2900 - payment.fee]);
});

test("Checkout with a trial's end, the customer's card, and the portal", async () => {
  const { id: customer } = await stripe.customers.create({ email: "old@example.com" });
  await stripe.customers.update(customer, { email: "cy@example.com", name: "Cy", address: { country: "NO" } });
  assert.equal(first(await stripe.customers.list({ email: "cy@example.com" })).address?.country, "NO");
  const trialEnd = (await advance("1m")) + 10 * DAY;
  const session = await stripe.checkout.sessions.create({
    mode: "subscription",
    customer,
    line_items: [{ price: "price_ProMonthly", quantity: 1 }],
    subscription_data: { trial_end: trialEnd },
    success_url: "http://127.0.0.1/done",
  });
  await fetch(session.url ?? "", { method: "POST", body: new URLSearchParams({ pay: "card" }), redirect: "manual" });
  const bought = expanded((await stripe.checkout.sessions.retrieve(session.id, { expand: ["subscription.default_payment_method"] })).subscription);
  const { billing_details: payer, card } = expanded(bought.default_payment_method);
  assert.deepEqual([bought.trial_end, payer.name, payer.email, card?.last4], [trialEnd, "Cy", "cy@example.com", "4242"]);

  assert.deepEqual((await stripe.billingPortal.configurations.list()).data, []);
  const { id: configuration } = await stripe.billingPortal.configurations.create({
    business_profile: { headline: "Your plan" },
    features: {
      subscription_cancel: { enabled: true, cancellation_reason: { enabled: true, options: ["unused", "other"] } },
      subscription_update: { enabled: true, default_allowed_updates: ["price"], products: [{ product: "prod_Pro", prices: ["price_ProMonthly"] }] },
    },
  });
  const { features } = first(await stripe.billingPortal.configurations.list());
  assert.deepEqual(features.subscription_update.products?.[0]?.prices, ["price_ProMonthly"]);
  assert.deepEqual(features.subscription_cancel.cancellation_reason.options, ["unused", "other"]);
  assert.equal((await stripe.billingPortal.sessions.create({ customer, configuration })).configuration, configuration);
});

test("the app's webhook gets events in the SDK's shapes, and can call Stripe", async () => {
  const { customer, id } = await subscribe("dee");
  await advance("1mo");
  assert.equal(first(await stripe.customers.search({ query: `name:"dee" AND metadata["seen"]:"yes"` })).id, customer);
  const renewal = events.findLast((event) => event.type === "customer.subscription.updated" && event.data.object.id === id);
  assert.ok(renewal?.type === "customer.subscription.updated");
  assert.equal(renewal.api_version, Stripe.API_VERSION);
  assert.equal(first(renewal.data.object.items).current_period_start, first(renewal.data.previous_attributes?.items).current_period_end);
  const paid = events.filter((event) => event.type === "invoice.paid" && event.data.object.parent?.subscription_details?.subscription === id);
  assert.equal(paid.length, 2);
});

test("what the sandbox lacks, it says that it lacks", async () => {
  for (const call of [
    () => stripe.coupons.list(),
    () => stripe.charges.search({ query: "amount>5" }),
    () => stripe.prices.list({ recurring: { meter: "mtr_1" } }),
    () => stripe.customers.search({ query: "created>5" }),
    () => stripe.customers.list({ expand: ["data.tax_ids"] }),
    () => subscribe("eve", { discounts: [{ coupon: "half" }] }),
  ]) {
    await assert.rejects(call, { type: "StripeInvalidRequestError", message: /sandbox,? (which )?does not have/ });
  }
});

// The pricing page and Checkout. Stripe knows the prices, and catalog.yaml says what each gives.
import { createHash } from "node:crypto";
import type { Purchase } from "@paidup/client";
import { Hono } from "hono";
import { html } from "hono/html";
import type Stripe from "stripe";
import { day, field, message, money, type Html } from "./layout.js";
import { currentSubscriptions, isStalled } from "./plans.js";
import type { Services } from "./services.js";

/** By the lookup key of the price. */
const OFFERS = {
  pro_monthly: { name: "Pro", button: "Choose monthly", points: ["1,000 credits a month", "The whole library", "Cancel at any time"] },
  pro_yearly: { name: "Pro, yearly", button: "Choose yearly", points: ["1,000 credits a month", "The whole library", "One payment a year"] },
  pack_once: { name: "Credit pack", button: "Buy a pack", points: ["500 credits", "Good for a year", "Adds to any plan"] },
};

export function pricing({ url, paidup, stripe }: Services): Hono {
  const app = new Hono();

  async function forSale() {
    const { data } = await stripe.prices.list({ lookup_keys: Object.keys(OFFERS), active: true });
    return Object.entries(OFFERS).flatMap(([key, offer]) => data.filter((price) => price.lookup_key === key).map((price) => ({ ...offer, price })));
  }

  async function buyer(account: string | undefined) {
    const details = account ? await paidup.account(account) : undefined;
    const subscriptions = details ? currentSubscriptions(details) : [];
    const ending = subscriptions.find(({ state, has_access }) => state === "canceling" && has_access);
    const subscribed = subscriptions.some((purchase) => purchase.state !== "canceling" && !isStalled(purchase));
    return { known: details?.customers[0], subscribed, ending, stalled: subscriptions.filter(isStalled) };
  }

  /** paidup knows a customer only once they have bought. Until then the key makes Stripe give each Checkout the same one, for as long as a Checkout lasts. */
  async function newCustomer(account: string): Promise<string> {
    const idempotencyKey = `customer-${createHash("sha256").update(account).digest("hex")}`;
    return (await stripe.customers.create({ metadata: { account_id: account } }, { idempotencyKey })).id;
  }

  app.get("/", async (c) => {
    const [offers, { subscribed }] = await Promise.all([forSale(), buyer(c.get("visitor"))]);
    return c.render("Headlines, on demand", html`
      <p class="lead">Everyone gets 20 credits a month for free. You can buy first and sign up afterwards.</p>
      <div class="offers">${offers.map((offer) => card(offer, subscribed))}</div>`);
  });

  app.post("/checkout", async (c) => {
    const account = c.get("visitor");
    const [chosen, offers, { known, subscribed, ending, stalled }] = await Promise.all([field(c, "price"), forSale(), buyer(account)]);
    const price = offers.find((offer) => offer.price.id === chosen)?.price;
    if (!price) return c.render("Not for sale", message("We no longer sell that."), 404);
    // A second subscription would charge the customer twice.
    if (price.recurring && subscribed) return c.redirect("/billing", 303);
    if (price.recurring && ending && !c.req.query("overlap")) return c.render("Your plan is still running", overlap(ending, price));
    // One that gives nothing would still be charged at its renewal, beside the new one.
    if (price.recurring) await Promise.all(stalled.map(({ id }) => stripe.subscriptions.cancel(id)));
    const checkout = await stripe.checkout.sessions.create({
      mode: price.recurring ? "subscription" : "payment",
      line_items: [{ price: price.id, quantity: 1 }],
      // This tells paidup whose purchase it is. A guest's is nobody's until it is claimed.
      client_reference_id: account,
      customer: account && (known ?? (await newCustomer(account))),
      success_url: `${url}/success?session_id={CHECKOUT_SESSION_ID}`,
      cancel_url: url,
    });
    return c.redirect(checkout.url ?? "/", 303);
  });

  return app;
}

function overlap({ ends_at }: Purchase, price: Stripe.Price): Html {
  return html`<p class="lead">
      You have paid for Pro${ends_at && ` until ${day(ends_at)}`}. A new plan starts today and costs ${money(price.unit_amount ?? 0, price.currency)} now, so until then you would pay for both.
      To be credited for the time that is left, keep your plan and change it instead.
    </p>
    <form class="actions" method="post" action="/checkout?overlap=accepted">
      <a class="button primary" href="/billing">Change my plan</a>
      <button name="price" value="${price.id}">Buy it anyway</button>
    </form>`;
}

function card({ name, button, points, price }: { name: string; button: string; points: string[]; price: Stripe.Price }, subscribed: boolean): Html {
  return html`<form class="card" method="post" action="/checkout">
    <h2>${name}</h2>
    <p class="price">${money(price.unit_amount ?? 0, price.currency)} <small>${price.recurring ? `a ${price.recurring.interval}` : "once"}</small></p>
    <ul>${points.map((point) => html`<li>${point}</li>`)}</ul>
    ${price.recurring && subscribed
      ? html`<a class="button" href="/billing">Manage your plan</a>`
      : html`<button class="primary" name="price" value="${price.id}">${button}</button>`}
  </form>`;
}

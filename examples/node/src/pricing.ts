// The pricing page and Checkout. Stripe knows the prices, and catalog.yaml says what each gives.
import { Hono } from "hono";
import { html } from "hono/html";
import type Stripe from "stripe";
import { currentSubscriptions } from "./billing.js";
import { field, message, money, type Html } from "./layout.js";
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
    if (!account) return { customer: undefined, subscribed: false };
    const details = await paidup.account(account);
    return { customer: details.customers[0], subscribed: currentSubscriptions(details).length > 0 };
  }

  app.get("/", async (c) => {
    const [offers, { subscribed }] = await Promise.all([forSale(), buyer(c.get("visitor"))]);
    return c.render("Headlines, on demand", html`
      <p class="lead">Everyone gets 20 credits a month for free. You can buy first and sign up afterwards.</p>
      <div class="offers">${offers.map((offer) => card(offer, subscribed))}</div>`);
  });

  app.post("/checkout", async (c) => {
    const account = c.get("visitor");
    const [chosen, offers, { customer, subscribed }] = await Promise.all([field(c, "price"), forSale(), buyer(account)]);
    const price = offers.find((offer) => offer.price.id === chosen)?.price;
    if (!price) return c.render("Not for sale", message("We no longer sell that."), 404);
    // A second subscription would charge the customer twice.
    if (price.recurring && subscribed) return c.redirect("/billing", 303);
    const checkout = await stripe.checkout.sessions.create({
      mode: price.recurring ? "subscription" : "payment",
      line_items: [{ price: price.id, quantity: 1 }],
      // This tells paidup whose purchase it is. A guest's is nobody's until it is claimed.
      client_reference_id: account,
      customer,
      success_url: `${url}/success?session_id={CHECKOUT_SESSION_ID}`,
      cancel_url: url,
    });
    return c.redirect(checkout.url ?? "/", 303);
  });

  return app;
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

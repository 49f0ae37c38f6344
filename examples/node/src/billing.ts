// The billing page. paidup answers from its own table; Stripe's pages take the card.
import { isRefusal, type Account, type Payment, type Purchase } from "@paidup/client";
import { Hono } from "hono";
import { html } from "hono/html";
import { day, message, money, type Html } from "./layout.js";
import type { Services } from "./services.js";
import { signedIn } from "./session.js";

const PLAN_NAMES: Partial<Record<string, string>> = { pro: "Pro", pack: "Credit pack" };
const HAS_RECEIPT: Payment["state"][] = ["paid", "partly_refunded", "refunded", "disputed"];

export function billing({ url, paidup, stripe }: Services): Hono {
  const app = new Hono();

  app.get("/billing", signedIn, async (c) => {
    const { account } = c.var;
    const [details, { payments, next }] = await Promise.all([paidup.account(account), paidup.payments(account, { cursor: c.req.query("cursor") })]);
    return c.render("Billing", html`
      <p class="lead">Your plan, and what you have paid.</p>
      ${plan(details)}
      <h2>Payments</h2>
      ${payments.length === 0 ? html`<p>None yet.</p>` : paymentTable(payments)}
      ${next && html`<p><a href="/billing?cursor=${encodeURIComponent(next)}">Older payments</a></p>`}`);
  });

  // The id may come from the browser, since paidup answers only for the account's own payments.
  app.get("/payments/:id", signedIn, async (c) => {
    try {
      return c.redirect(await paidup.paymentUrl(c.var.account, c.req.param("id")), 303);
    } catch (error) {
      if (!isRefusal(error, "not_found", "invalid_request")) throw error;
      return c.render("No such payment", message("You have no page for that payment.", "/billing", "See your payments"), 404);
    }
  });

  app.post("/portal", signedIn, async (c) => {
    const customer = currentSubscriptions(await paidup.account(c.var.account))[0]?.customer;
    if (!customer) return c.redirect("/billing", 303);
    const portal = await stripe.billingPortal.sessions.create({ customer, return_url: `${url}/billing` });
    return c.redirect(portal.url, 303);
  });

  return app;
}

/** Those that still give access, or that Stripe may bill again. */
export function currentSubscriptions({ purchases }: Account): Purchase[] {
  const over = ({ state, has_access, renews_at }: Purchase) => !has_access && !renews_at && ["ended", "refunded", "disputed"].includes(state);
  return purchases.filter((purchase) => purchase.kind === "subscription" && !over(purchase));
}

function plan(account: Account): Html {
  const subscriptions = currentSubscriptions(account);
  const gifts = account.grants.filter(({ state }) => state === "active");
  const plans = [
    ...subscriptions.map((purchase) => `${purchase.plans.map(({ plan }) => planName(plan)).join(" and ")}, ${standing(purchase)}`),
    ...gifts.map(({ plan, until }) => `${planName(plan)}, a gift${until ? ` until ${day(until)}` : ""}`),
  ];
  const refill = account.entitlements.features.tokens?.refills_at;
  return html`<section class="card row">
    <div>
      ${(plans.length > 0 ? plans : ["The free plan"]).map((text) => html`<h2>${text}</h2>`)}
      ${refill && html`<small>New credits arrive on ${day(refill)}.</small>`}
    </div>
    ${subscriptions.length > 0
      ? html`<form method="post" action="/portal"><button>Change plan or card</button></form>`
      : html`<a class="button" href="/">See the plans</a>`}
  </section>`;
}

function planName(plan: string | null): string {
  return PLAN_NAMES[plan ?? ""] ?? "Extras";
}

function standing({ state, renews_at, ends_at, trial_ends_at, has_access, access_until }: Purchase): string {
  if (state === "active" && renews_at) return `renews on ${day(renews_at)}`;
  if (state === "trialing" && trial_ends_at) return `on trial until ${day(trial_ends_at)}`;
  if (state === "canceling" && ends_at) return `ends on ${day(ends_at)}`;
  if (state === "payment_failed") return has_access && access_until ? `unpaid: access ends on ${day(access_until)}` : "unpaid";
  return inWords(state);
}

function inWords(state: string): string {
  return state.replaceAll("_", " ");
}

function paymentTable(payments: Payment[]): Html {
  const rows = payments.map(({ id, created, amount, currency, state, payable }) => {
    const page = `/payments/${encodeURIComponent(id)}`;
    return html`<tr>
      <td>${day(created)}</td>
      <td>${money(amount, currency)}</td>
      <td class="state">${inWords(state)}</td>
      <td>
        ${payable ? html`<a class="button primary" href="${page}">Pay now</a>` : ""}
        ${HAS_RECEIPT.includes(state) ? html`<a href="${page}">Receipt</a>` : ""}
      </td>
    </tr>`;
  });
  return html`<table><tr><th>Date</th><th>Amount</th><th>Status</th><td></td></tr>${rows}</table>`;
}

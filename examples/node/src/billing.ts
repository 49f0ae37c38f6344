// The billing page. paidup answers from its own table; Stripe's pages take the card.
import { isRefusal, type Payment } from "@paidup/client";
import { Hono } from "hono";
import { html } from "hono/html";
import { day, field, message, money, type Html } from "./layout.js";
import { inWords, plans } from "./plans.js";
import type { Services } from "./services.js";
import { signedIn } from "./session.js";

const HAS_RECEIPT: Payment["state"][] = ["paid", "partly_refunded", "refunded", "disputed"];

export function billing({ url, paidup, stripe }: Services): Hono {
  const app = new Hono();

  app.get("/billing", signedIn, async (c) => {
    const { account } = c.var;
    const [details, { payments, next }] = await Promise.all([paidup.account(account), paidup.payments(account, { cursor: c.req.query("cursor") })]);
    return c.render("Billing", html`
      <p class="lead">Your plan, and what you have paid.</p>
      ${plans(details)}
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

  // The page with the button may be old, and Stripe would take the money for an invoice that no longer gives anything.
  app.get("/pay/:id", signedIn, async (c) => {
    const { payments } = await paidup.payments(c.var.account);
    const due = payments.find(({ id, payable }) => payable && id === c.req.param("id"));
    if (!due) return c.render("Nothing to pay", message("That invoice is paid, or is no longer due.", "/billing", "See your payments"), 409);
    return c.redirect(await paidup.paymentUrl(c.var.account, due.id), 303);
  });

  // What was bought as a guest has a Stripe customer of its own, so each subscription has its own way to the portal.
  app.post("/portal", signedIn, async (c) => {
    const [chosen, { purchases }] = await Promise.all([field(c, "purchase"), paidup.account(c.var.account)]);
    const customer = purchases.find(({ id }) => id === chosen)?.customer;
    if (!customer) return c.redirect("/billing", 303);
    const portal = await stripe.billingPortal.sessions.create({ customer, return_url: `${url}/billing` });
    return c.redirect(portal.url, 303);
  });

  return app;
}

function paymentTable(payments: Payment[]): Html {
  const rows = payments.map(({ id, created, amount, currency, state, payable }) => {
    return html`<tr>
      <td>${day(created)}</td>
      <td>${money(amount, currency)}</td>
      <td class="state">${inWords(state)}</td>
      <td>
        ${payable ? html`<a class="button primary" href="/pay/${encodeURIComponent(id)}">Pay now</a>` : ""}
        ${HAS_RECEIPT.includes(state) ? html`<a href="/payments/${encodeURIComponent(id)}">Receipt</a>` : ""}
      </td>
    </tr>`;
  });
  return html`<table><tr><th>Date</th><th>Amount</th><th>Status</th><td></td></tr>${rows}</table>`;
}

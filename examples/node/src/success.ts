// Where Checkout sends the buyer. Arriving here proves nothing, so the page says only what paidup says.
import { isRefusal, type SyncResult } from "@paidup/client";
import { Hono, type Context } from "hono";
import { html } from "hono/html";
import { message, type Html } from "./layout.js";
import type { Services } from "./services.js";
import { nameForm, startSession } from "./session.js";

export function success({ paidup }: Services): Hono {
  const app = new Hono();

  app.get("/success", async (c) => {
    const account = c.get("visitor");
    const { checkout_session, query } = checkoutOf(c);
    if (!account) {
      return c.render("One more step", html`<p class="lead">Choose a name, and what you bought is added to it.</p>${nameForm(`/claim?${query}`, "Sign up")}`);
    }
    try {
      return await c.render(...outcome(await paidup.sync({ account, checkout_session })));
    } catch (error) {
      if (!isRefusal(error, "not_your_purchase")) return noSuchPurchase(c, error);
      return c.render("Not on your account", html`
        <p class="lead">If you bought this before signing in, you can add it now.</p>
        <form method="post" action="/claim?${query}"><button class="primary">Add it to my account</button></form>`, 403);
    }
  });

  // The session's id may come from the browser, since a claim takes nothing from another account.
  app.post("/claim", async (c) => {
    const account = c.get("visitor") ?? (await startSession(c));
    const { checkout_session, query } = checkoutOf(c);
    c.set("visitor", account);
    try {
      await paidup.claim({ account, checkout_session });
      return c.redirect(`/success?${query}`, 303);
    } catch (error) {
      if (!isRefusal(error, "already_claimed")) return noSuchPurchase(c, error);
      return c.render("Already claimed", message("That purchase belongs to another account."), 409);
    }
  });

  return app;
}

function checkoutOf(c: Context) {
  const id = c.req.query("session_id") ?? "";
  return { checkout_session: id, query: new URLSearchParams({ session_id: id }).toString() };
}

function outcome({ status, reason }: SyncResult): [title: string, content: Html] {
  // A Checkout that is still open is pending too, but no money is on its way.
  if (reason === "never_paid") return ["Not paid", message("This purchase has not been paid for.")];
  switch (status) {
    case "active":
      return ["Thank you", message("Your purchase is ready to use.", "/write", "Start writing")];
    case "pending":
      return ["Not ready yet", message("Your purchase is still being processed. You do not need to pay again.", "/billing", "See your payments")];
    default:
      return ["Not active", message("This purchase gives no access: its payment failed, or it has ended.", "/billing", "See your payments")];
  }
}

/** Answers an id that names no purchase, and passes on any other error. */
function noSuchPurchase(c: Context, error: unknown): Promise<Response> {
  if (!isRefusal(error, "not_found", "not_a_purchase", "invalid_request")) throw error;
  return c.render("No such purchase", message("That link names no purchase."), 404);
}

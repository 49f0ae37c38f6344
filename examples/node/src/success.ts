// Where Checkout sends the buyer. Arriving here proves nothing, so the page says only what paidup says.
import { isRefusal, type Paidup, type SyncResult } from "@paidup/client";
import { Hono, type Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { html } from "hono/html";
import { message, type Html } from "./layout.js";
import type { Services } from "./services.js";
import { nameForm, signedIn } from "./session.js";

/** Holds the Checkouts that a guest has finished, until they sign in. */
const GUEST_COOKIE = "quill_bought";
/** Keeps that cookie within 4 KB. */
const MAX_REMEMBERED = 10;
const A_MONTH = 30 * 24 * 60 * 60;

function remembered(c: Context): string[] {
  return getCookie(c, GUEST_COOKIE)?.match(/cs_\w{1,250}/g) ?? [];
}

/** Gives a guest's purchases to whoever they sign in as, from whichever page. */
export function claimGuestPurchases(paidup: Paidup) {
  return async (c: Context, account: string): Promise<string> => {
    let next = "/";
    for (const checkout_session of remembered(c)) {
      next = `/success?session_id=${checkout_session}`;
      await paidup.claim({ account, checkout_session }).catch((error: unknown) => {
        // The success page says what is wrong with one that is refused.
        if (!isRefusal(error, "already_claimed", "not_found", "not_a_purchase", "invalid_request")) throw error;
      });
    }
    deleteCookie(c, GUEST_COOKIE);
    return next;
  };
}

export function success({ paidup }: Services): Hono {
  const app = new Hono();

  app.get("/success", async (c) => {
    const account = c.get("visitor");
    const { checkout_session, query } = checkoutOf(c);
    if (!account) {
      const bought = [...new Set([...remembered(c), checkout_session.slice(0, 255)])].slice(-MAX_REMEMBERED);
      setCookie(c, GUEST_COOKIE, bought.join(" "), { httpOnly: true, sameSite: "Lax", maxAge: A_MONTH });
      return c.render("One more step", html`<p class="lead">Choose a name, and what you bought is added to it.</p>${nameForm("Sign up")}`);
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
  app.post("/claim", signedIn, async (c) => {
    const { account } = c.var;
    const { checkout_session, query } = checkoutOf(c);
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

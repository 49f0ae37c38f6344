import { readFileSync } from "node:fs";
import { PaidupError, VerificationError } from "@paidup/client";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { csrf } from "hono/csrf";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { billing } from "./billing.js";
import { message, pages } from "./layout.js";
import { pricing } from "./pricing.js";
import type { Services } from "./services.js";
import { session, signIn } from "./session.js";
import { claimGuestPurchases, success } from "./success.js";
import { writing } from "./writing.js";

/** Many times the largest form or notification. */
const MAX_BODY = 64 << 10;
const style = readFileSync(new URL("style.css", import.meta.url), "utf8");

export function createApp(services: Services): Hono {
  const { url, paidup, verifier } = services;
  const app = new Hono();
  app.use(
    bodyLimit({ maxSize: MAX_BODY }),
    csrf({ origin: url }),
    secureHeaders({
      contentSecurityPolicy: { defaultSrc: ["'none'"], styleSrc: ["'self'"], imgSrc: ["data:"] },
      referrerPolicy: "same-origin",
    }),
    session,
    pages(paidup),
  );

  app.get("/style.css", (c) => c.body(style, 200, { "Content-Type": "text/css" }));
  for (const routes of [signIn(claimGuestPurchases(paidup)), pricing(services), success(services), writing(services), billing(services)]) app.route("/", routes);

  // A notification can come twice or late, which does no harm here: the next page asks paidup again.
  app.post("/notifications", async (c) => {
    const { data } = await verifier.verify(c.req.raw);
    paidup.forget(data.account);
    return c.body(null, 204);
  });

  app.notFound((c) => c.render("Not found", message("There is no such page."), 404));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof VerificationError) return c.text(error.message, 400);
    console.error(`${c.req.method} ${c.req.path}: ${String(error)}`);
    // Could not ask, which is not the same as no access: the customer may well have paid.
    if (error instanceof PaidupError) return c.text("Your plan could not be checked. Try again in a moment.", 503);
    return c.text("Something went wrong. Try again in a moment.", 500);
  });
  return app;
}

// A stand-in for your own sign-in. It asks for no password, so anyone can be anyone.
import { Hono, type Context, type MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { createMiddleware } from "hono/factory";
import { html } from "hono/html";
import { field, type Html } from "./layout.js";

declare module "hono" {
  interface ContextVariableMap {
    /** Who is signed in. It is the id that paidup knows them by. */
    visitor: string | undefined;
  }
}

const COOKIE = "quill_account";
/** paidup's limit on an account's id. */
const MAX_NAME = 200;

export const session: MiddlewareHandler = async (c, next) => {
  c.set("visitor", getCookie(c, COOKIE));
  await next();
};

/** Sends a guest to sign in, and gives the route an account. */
export const signedIn = createMiddleware<{ Variables: { account: string } }>(async (c, next) => {
  const account = c.get("visitor");
  if (!account) return c.redirect("/sign-in", 303);
  c.set("account", account);
  return next();
});

export function nameForm(button: string): Html {
  return html`<form class="card row" method="post" action="/sign-in">
    <label>Your name <input name="name" required maxlength="${MAX_NAME}" autocomplete="username" /></label>
    <button class="primary">${button}</button>
  </form>`;
}

/** Signs in whoever a nameForm names, and returns their account. */
async function startSession(c: Context): Promise<string> {
  const account = await field(c, "name", MAX_NAME);
  setCookie(c, COOKIE, account, { httpOnly: true, sameSite: "Lax" });
  return account;
}

/** welcome does what a new session needs, and says which page comes next. */
export function signIn(welcome: (c: Context, account: string) => Promise<string>): Hono {
  const app = new Hono();
  app.get("/sign-in", (c) => c.render("Sign in", html`<p class="lead">Any name will do.</p>${nameForm("Continue")}`));
  app.post("/sign-in", async (c) => c.redirect(await welcome(c, await startSession(c)), 303));
  app.post("/sign-out", (c) => {
    deleteCookie(c, COOKIE);
    return c.redirect("/", 303);
  });
  return app;
}

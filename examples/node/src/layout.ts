// What every page shares. Hono's html tag escapes each value, so users' text stays text.
import type { Entitlements, Notice, Paidup } from "@paidup/client";
import type { Context, MiddlewareHandler } from "hono";
import { html } from "hono/html";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";

export type Html = ReturnType<typeof html>;

declare module "hono" {
  // eslint-disable-next-line @typescript-eslint/prefer-function-type -- Only an interface can merge with Hono's.
  interface ContextRenderer { (title: string, content: Html, status?: ContentfulStatusCode): Promise<Response> }
}

const LINKS = { "/": "Pricing", "/write": "Write", "/library": "Library", "/billing": "Billing" };

const BANNERS: Partial<Record<Notice["kind"], string>> = {
  payment_failed: "Your last payment failed.",
  payment_required: "Your subscription is waiting for its first payment.",
  payment_pending: "Your bank is still sending a payment.",
};

/** Makes c.render put its content under the navigation, the visitor's balance and any banner. */
export function pages(paidup: Paidup): MiddlewareHandler {
  return async (c, next) => {
    c.setRenderer(async (title, content, status = 200) => {
      const account = c.get("visitor");
      const access = account ? await paidup.entitlements(account) : undefined;
      return c.html(layout(c.req.path, title, content, access), status, { "Cache-Control": "no-store" });
    });
    await next();
  };
}

function layout(path: string, title: string, content: Html, access?: Entitlements): Html {
  const banner = access?.notices.map(({ kind }) => BANNERS[kind]).find(Boolean);
  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <title>${title} · Quill</title>
      <link rel="icon" href="data:," />
      <link rel="stylesheet" href="/style.css" />
      <header>
        <b class="brand">Quill</b>
        <nav>${Object.entries(LINKS).map(([to, name]) => html`<a href="${to}" aria-current="${to === path ? "page" : "false"}">${name}</a>`)}</nav>
        ${access ? visitor(access) : html`<a href="/sign-in">Sign in</a>`}
      </header>
      ${banner && html`<p class="banner" role="alert">${banner} <a href="/billing">See your payments</a></p>`}
      <main>
        <h1>${title}</h1>
        ${content}
      </main>
    </html>`;
}

function visitor({ account, features }: Entitlements): Html {
  // A credits feature is absent once its balance is zero.
  const balance = features.tokens?.balance ?? 0;
  return html`<form class="visitor" method="post" action="/sign-out">
    <span class="tag">${balance.toLocaleString("en")} credits</span>
    <bdi>${account}</bdi>
    <button class="link">Sign out</button>
  </form>`;
}

/** The content of a page that has one thing to say, and one place to go next. */
export function message(text: string, to = "/", label = "See the plans"): Html {
  return html`<p class="lead">${text}</p><a class="button primary" href="${to}">${label}</a>`;
}

/** Reads a required field of a posted form. */
export async function field(c: Context, name: string, maxLength = 200): Promise<string> {
  const value = (await c.req.parseBody())[name];
  const text = typeof value === "string" ? value.trim() : "";
  if (text === "" || text.length > maxLength) throw new HTTPException(400, { message: `The ${name} must have 1 to ${maxLength} characters.` });
  return text;
}

export function day(time: string): string {
  return new Date(time).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
}

/** Quill sells only in currencies that have cents. */
export function money(cents: number, currency: string): string {
  return (cents / 100).toLocaleString("en", { style: "currency", currency });
}

// The top of the billing page: what the customer has, what they owe, and what happens next.
import type { Account, Purchase } from "@paidup/client";
import { html } from "hono/html";
import { day, money, type Html } from "./layout.js";

const PLAN_NAMES: Partial<Record<string, string>> = { pro: "Pro", pack: "Credit pack" };

/** Those that still give access, that can be paid for, or that Stripe may bill again. */
export function currentSubscriptions({ purchases }: Account): Purchase[] {
  const over = ({ state, has_access, renews_at, owed }: Purchase) => !has_access && !renews_at && !owed && ["ended", "refunded", "disputed"].includes(state);
  return purchases.filter((purchase) => purchase.kind === "subscription" && !over(purchase));
}

/** Whether a subscription gives nothing, and no payment can change that before it renews: as when its first bank debit has failed. */
export function isStalled({ state, has_access, owed }: Purchase): boolean {
  return !has_access && !owed && ["payment_failed", "refunded", "disputed"].includes(state);
}

export function plans(account: Account): Html {
  const subscriptions = currentSubscriptions(account);
  const packs = account.purchases.filter(({ kind, has_access }) => kind === "order" && has_access);
  const gifts = account.grants.filter(({ state }) => state === "active");
  const refill = account.entitlements.features.tokens?.refills_at;
  return html`
    ${subscriptions.map(subscription)}
    ${subscriptions.length === 0 && !gifts.some(({ plan }) => plan) ? card("The free plan", [], html`<a class="button" href="/">See the plans</a>`) : ""}
    ${packs.map(({ plans, created, ends_at }) => card(names(plans), [`Bought on ${day(created)}.${ends_at ? ` Its credits last until ${day(ends_at)}.` : ""}`]))}
    ${gifts.map(gift)}
    ${refill && html`<p><small>New credits arrive on ${day(refill)}.</small></p>`}`;
}

function card(title: string, lines: string[], actions?: Html): Html {
  return html`<section class="card row"><div><h2>${title}</h2>${lines.map((line) => html`<p>${line}</p>`)}</div>${actions}</section>`;
}

function gift({ plan, quantity, features, until }: Account["grants"][number]): Html {
  const tokens = features?.tokens;
  const credits = !plan && typeof tokens === "object" && "credits" in tokens && typeof tokens.credits === "number" ? tokens.credits * quantity : 0;
  return card(credits ? `${credits.toLocaleString("en")} credits` : names([{ plan, quantity }]), [`A gift${until ? `, until ${day(until)}` : ""}.`]);
}

function subscription(purchase: Purchase): Html {
  const { id, plans, created, owed } = purchase;
  const prices = plans.map(price).filter(Boolean).join(" and ");
  const actions = html`<form class="actions" method="post" action="/portal">
    ${isStalled(purchase) ? html`<a class="button primary" href="/">Subscribe again</a>` : ""}
    ${owed && html`<a class="button primary" href="/pay/${encodeURIComponent(owed.payment)}">Pay now</a>`}
    <button name="purchase" value="${id}">Change plan or card</button>
  </form>`;
  return card(names(plans), [`${prices && `${prices}. `}You subscribed on ${day(created)}.`, ...standing(purchase)], actions);
}

function names(plans: { plan: string | null; quantity: number }[]): string {
  return plans.map(({ plan, quantity }) => `${quantity > 1 ? `${quantity} × ` : ""}${PLAN_NAMES[plan ?? ""] ?? "Extras"}`).join(" and ");
}

function price({ unit_amount, currency, quantity, interval, interval_count }: Purchase["plans"][number]): string {
  if (unit_amount === null || !currency || !interval) return "";
  return `${money(unit_amount * quantity, currency)} ${interval_count ? `every ${interval_count} ${interval}s` : `a ${interval}`}`;
}

function standing(purchase: Purchase): string[] {
  const { state, plans, gives, owed, renews_at, ends_at, trial_ends_at, access_until } = purchase;
  const has = access_until && `${names(gives)} ends on ${day(access_until)}`;
  if (owed) {
    return [
      `You owe ${money(owed.amount, owed.currency)}. ${has ? `Unless you pay, ${has}` : `${names(plans)} comes back when you pay`}.`,
      ...(renews_at ? [`Once you have paid, it renews on ${day(renews_at)}.`] : []),
    ];
  }
  if (isStalled(purchase)) {
    const why = state === "payment_failed" ? "Its payment did not go through" : `Its payment was ${state}`;
    return [`${why}, so it gives nothing now.${renews_at ? ` Unless you subscribe again or cancel, you are next charged on ${day(renews_at)}.` : ""}`];
  }
  if (state === "payment_pending") return ["Your payment is on its way."];
  if (state === "trialing" && trial_ends_at) return [`Your trial ends on ${day(trial_ends_at)}, when you are first charged.`];
  if (state === "canceling" && ends_at) return [`It ends on ${day(ends_at)}, and does not renew.`];
  if (!renews_at) return [`It is ${inWords(state)}.`];
  // A change that was refunded or never paid for leaves them with what they last paid for.
  if (has && (access_until < renews_at || names(gives) !== names(plans))) {
    return [`Not all of it is paid for, so you have ${names(gives)} until ${day(access_until)}.`, `You are next charged on ${day(renews_at)}.`];
  }
  return [`It renews on ${day(renews_at)}.`];
}

export function inWords(state: string): string {
  return state.replaceAll("_", " ");
}

import type { Send } from "./transport.js";
import type { Entitlements } from "./types.js";

/** How a customer pays. A debit clears after four days. */
export type PayMethod = "card" | "decline" | "debit";
export type Interval = "month" | "year" | "once";
export type DisputeOutcome = "open" | "won" | "lost";
export type WebhookMode = "normal" | "drop" | "duplicate" | "shuffle";
/** The code of an ApiError from a verb. */
export type SandboxErrorCode = "bad_request" | "not_found" | "not_possible";

export interface Terms {
  plan: string;
  interval?: Interval;
  quantity?: number;
  /** It lasts for later renewals too. */
  pay?: PayMethod;
}

export interface Order extends Terms {
  /** A duration, such as "14d". */
  trial?: string;
  email?: string;
}

export interface Change extends Partial<Terms> {
  /** The default is "always_invoice". */
  proration_behavior?: "always_invoice" | "create_prorations" | "none";
  /** Starts a new period now, bills it in full, and ends any trial. */
  new_anchor?: boolean;
}

export interface Price {
  id: string;
  interval: Interval;
  /** In cents. */
  amount: number;
  product?: string;
  lookup_key?: string;
}

export interface Clock {
  /** The sandbox's time. */
  now: string;
}

export interface Outcome extends Clock {
  /** Those of the purchase's account, if it has one. */
  entitlements?: Entitlements;
}

export interface Bought extends Outcome {
  purchase: string;
  customer?: string;
  checkout_session: string;
}

/** What customers, banks and time do. Each verb returns once its result shows in the API and the notifications have been tried. */
export class Verbs {
  readonly #send: Send;

  constructor(send: Send) {
    this.#send = send;
  }

  /** Checks out a plan. With an email and no account the purchase is nobody's, and can be claimed. */
  buy(order: Order & ({ account: string } | { email: string })): Promise<Bought> {
    return this.#do("buy", order);
  }

  /** Changes a subscription, and by default invoices the difference at once. */
  change(purchase: string, terms: Change): Promise<Outcome> {
    return this.#do("change", { purchase, ...terms });
  }

  cancel(purchase: string, when: { at_period_end?: boolean } = {}): Promise<Outcome> {
    return this.#do("cancel", { purchase, ...when });
  }

  /** Says how a purchase's payments go from now. A card also settles what is open or clearing. */
  pay(purchase: string, pay: PayMethod): Promise<Outcome> {
    return this.#do("pay", { purchase, pay });
  }

  /** Gives back the rest of a purchase's latest payment, or an amount of it in cents. */
  refund(purchase: string, amount?: number): Promise<Outcome> {
    return this.#do("refund", { purchase, amount });
  }

  dispute(purchase: string, outcome: DisputeOutcome): Promise<Outcome> {
    return this.#do("dispute", { purchase, outcome });
  }

  /** Moves Stripe's clock and paidup's by a duration, such as "12h", "30d", "1mo" or "1y". */
  advance(by: string): Promise<Clock> {
    return this.#do("advance", { by });
  }

  clock(): Promise<Clock> {
    return this.#do("clock");
  }

  /** Says what becomes of Stripe's events from now. */
  webhooks(mode: WebhookMode): Promise<Clock> {
    return this.#do("webhooks", { mode });
  }

  /** Compares everything with Stripe, which finds what dropped webhooks would have said. */
  reconcile(): Promise<Clock> {
    return this.#do("reconcile");
  }

  /** Declares a price. It outlasts reset. */
  price(price: Price): Promise<Clock> {
    return this.#do("price", price);
  }

  /** Removes every customer and account, and takes the clock back. Keys and the catalogue stay. */
  reset(): Promise<Clock> {
    return this.#do("reset");
  }

  async #do<Result>(verb: string, body: object = {}): Promise<Result> {
    return (await this.#send({ path: `/sandbox/${verb}`, body })).body as Result;
  }
}

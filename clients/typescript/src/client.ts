import { Cache } from "./cache.js";
import { ConnectionError, PaidupError } from "./errors.js";
import { connect, segment, type Call, type Connection, type Send } from "./transport.js";
import type * as api from "./types.js";

/** Serves a page's many requests from one answer, and is short enough that a refund shows soon. */
const DEFAULT_CACHE_TTL_MS = 10_000;
/** With the waits below, this outlasts a throttle or a cold start and adds under a second. */
const DEFAULT_RETRIES = 2;
const FIRST_WAIT_MS = 200;
/** On every reply from the sandbox, whose clock can jump past any expiry. */
const SANDBOX_HEADER = "Paidup-Sandbox-Time";

export interface Config extends Connection {
  /** The longest that an answer is reused. The default is 10 seconds, and 0 turns the cache off. */
  cacheTtlMs?: number;
  /** How often a write that has an idempotency key is sent again after a retryable error. The default is 2. */
  retries?: number;
}

/** Calls paidup's API. Make one and share it, since it holds the cache. A call that fails throws a PaidupError. */
export class Paidup {
  readonly #send: Send;
  readonly #cache: Cache;
  readonly #retries: number;

  /** Checks the configuration. It makes no request. */
  constructor(config: Config) {
    this.#send = connect(config);
    this.#cache = new Cache(config.cacheTtlMs ?? DEFAULT_CACHE_TTL_MS);
    this.#retries = config.retries ?? DEFAULT_RETRIES;
  }

  /**
   * What an account has now, or will have `at` a later time if nothing else happens. An account that
   * paidup has never seen has the free features. The result is the caller's to keep or change.
   *
   * An answer for now is reused for up to `cacheTtlMs`, and never past the `until` or `refills_at` of any of its features.
   * Errors are not cached, and an expired answer is never used in place of one.
   */
  async entitlements(account: string, { at }: { at?: Date } = {}): Promise<api.Entitlements> {
    const cached = at ? undefined : this.#cache.get(account);
    if (cached) return cached;
    const asked = this.#cache.now();
    const { body, headers } = await this.#send({ path: "/v1/entitlements", query: { account, at: at?.toISOString() } });
    // Some other server's 200 must not read as "no access".
    if (!("features" in body && "account" in body && body.account === account)) {
      throw new ConnectionError("paidup: the reply is not that account's entitlements; check the URL");
    }
    const answer = body as api.Entitlements;
    if (!at && !headers.has(SANDBOX_HEADER)) this.#cache.put(answer, asked);
    return answer;
  }

  /** Whether an account has a feature now. If paidup could not be asked it throws, and does not say false. */
  async has(account: string, feature: string): Promise<boolean> {
    return Object.hasOwn((await this.entitlements(account)).features, feature);
  }

  /** Drops an account from the cache. Call it on a notification; this client's own writes do it themselves. */
  forget(account: string): void {
    this.#cache.forget(account);
  }

  /** An account's purchases and grants, for a billing page. It is never cached. */
  account(account: string): Promise<api.Account> {
    return this.#call({ path: "/v1/account", query: { account } });
  }

  /** Up to 100 of an account's payments, newest first. */
  payments(account: string, { cursor }: api.Paging = {}): Promise<api.PaymentPage> {
    return this.#call({ path: "/v1/payments", query: { account, cursor } });
  }

  /**
   * Stripe's page on which to make a payment, or its receipt. The link expires, so ask when the customer clicks.
   * The id may come from the browser: another account's payment is refused with `not_found`.
   */
  async paymentUrl(account: string, payment: string): Promise<string> {
    const { url } = await this.#call<{ url: string }>({ path: `/v1/payments/${segment("payment", payment)}/url`, query: { account } });
    return url;
  }

  /** Who is on what, in no particular order. Each page is fetched when the loop reaches it. */
  async *accounts(filter: api.AccountFilter = {}): AsyncGenerator<api.AccountRow, void> {
    let page: api.AccountPage | undefined;
    do {
      page = await this.#call<api.AccountPage>({ path: "/v1/accounts", query: { ...filter, cursor: page?.next } });
      yield* page.accounts;
    } while (page.next);
  }

  /**
   * For Checkout's success page, where the buyer can arrive before the webhook: makes paidup read the
   * purchase from Stripe now. Another account's purchase is refused with `not_your_purchase`.
   */
  sync(request: api.SyncRequest): Promise<api.SyncResult> {
    return this.#write(request.account, { path: "/v1/sync", body: request });
  }

  /**
   * Gives an account the purchases that are nobody's, by a Checkout Session or by an email address that you have verified.
   * It is safe to repeat. Another account's session is refused with `already_claimed`.
   */
  claim(request: api.ClaimRequest): Promise<api.ClaimResult> {
    return this.#write(request.account, { path: "/v1/claims", body: request });
  }

  /** Gives a Stripe customer or one purchase to an account, whoever had it. The Stripe id must never come from the browser. */
  link(request: api.LinkRequest): Promise<api.LinkResult> {
    return this.#write(undefined, { path: "/v1/links", body: request });
  }

  /** Gives access that was not bought. Set `plan`, `features` or both, and exactly one of `for`, `until` and `forever`. */
  grant(request: api.GrantRequest, { idempotencyKey }: Partial<api.Idempotent> = {}): Promise<api.Grant> {
    return this.#write(request.account, { path: "/v1/grants", body: request, idempotencyKey });
  }

  /** Ends a grant now. One that is already revoked is returned as it is. */
  async revoke(grant: string, request: api.RevokeRequest): Promise<api.Grant> {
    return this.#write(undefined, { path: `/v1/grants/${segment("grant", grant)}/revoke`, body: request });
  }

  /**
   * Takes the whole amount or nothing: too few credits is refused with `insufficient_credits`. It is retried with its key.
   * If it still ends in a retryable error the credits may have been taken, and repeating it takes them at most once.
   */
  spend(request: api.SpendRequest, { idempotencyKey }: api.Idempotent): Promise<api.SpendResult> {
    return this.#write(request.account, { path: "/v1/credits/spend", body: request, idempotencyKey });
  }

  /** Gives back an `amount` of a spend, or all that it still holds. It needs a key of its own, and is retried as a spend is. */
  release(request: api.ReleaseRequest, { idempotencyKey }: api.Idempotent): Promise<api.ReleaseResult> {
    return this.#write(request.account, { path: "/v1/credits/release", body: request, idempotencyKey });
  }

  /** A balance with its lots and a page of its history. It is never cached. */
  credits(account: string, feature: string, { cursor }: api.Paging = {}): Promise<api.Credits> {
    return this.#call({ path: "/v1/credits", query: { account, feature, cursor } });
  }

  async #call<Reply>(call: Call): Promise<Reply> {
    return (await this.#send(call)).body as Reply;
  }

  /**
   * Sends a call that changes an account, or with none named, accounts that are not known beforehand.
   * They are forgotten even if it fails, since a lost reply can hide a write that happened.
   */
  async #write<Reply>(account: string | undefined, call: Call): Promise<Reply> {
    const retries = call.idempotencyKey ? this.#retries : 0;
    for (let retried = 0; ; retried++) {
      try {
        return await this.#call(call);
      } catch (error) {
        if (!(retried < retries && error instanceof PaidupError && error.retryable)) throw error;
      } finally {
        this.#cache.forget(account);
      }
      // The random part keeps callers that failed together from returning together.
      await new Promise((resume) => setTimeout(resume, FIRST_WAIT_MS * 2 ** retried * (0.5 + Math.random())));
    }
  }
}

import { Breaker, within } from "./breaker.js";
import { Cache, copyOf, type Arrival } from "./cache.js";
import { ApiError, ConnectionError, PaidupError } from "./errors.js";
import { Meter, type MeterConfig, type Till } from "./meter.js";
import { connect, requireText, segment, type Call, type Connection, type Send } from "./transport.js";
import type * as api from "./types.js";

/** Serves a page's many requests from one answer, and is short enough that a refund shows soon. */
const DEFAULT_CACHE_TTL_MS = 10_000;
/** Outlasts an outage that begins while everyone is asleep. */
const DEFAULT_STALE_MS = 86_400_000;
/** Some tens of megabytes. */
const DEFAULT_CACHE_SIZE = 50_000;
/** Allows for a cold start. */
const DEFAULT_READ_TIMEOUT_MS = 2000;
/** Enough for a healthy paidup to answer a probe. With no wait, a function that is frozen between requests would never see one finish. */
const PROBE_WAIT_MS = 250;
/** With the waits below, this outlasts a throttle or a cold start and adds under a second. */
const DEFAULT_RETRIES = 2;
const FIRST_WAIT_MS = 200;
/** On every reply from the sandbox, whose clock can jump past any expiry. */
const SANDBOX_HEADER = "Paidup-Sandbox-Time";

export interface Config extends Connection {
  /** The longest that an answer is reused without asking. The default is 10 seconds, and with 0 every check asks. */
  cacheTtlMs?: number;
  /** The greatest age at which an answer serves while paidup cannot be asked. The default is 24 hours, and with 0 none does. */
  staleMs?: number;
  /** How many accounts' answers are kept. The default is 50,000. */
  cacheSize?: number;
  /** The longest wait for a read about one account, and for a meter. The default is 2 seconds. */
  readTimeoutMs?: number;
  /** How often a write that has an idempotency key is sent again after a retryable error. The default is 2. */
  retries?: number;
  /** Replaces Date.now, for tests. It does not drive timeouts or a meter's timer. */
  now?: () => number;
}

/** A call, which is admitted if it is not to ask the breaker. */
type Guarded = Call & { admitted?: boolean };

/** An answer that must not be changed. A stale one comes with the reason for it. */
interface Checked {
  answer: api.Entitlements;
  error?: PaidupError;
}

/** Calls paidup's API. Make one and share it, since it holds the cache. A call that fails throws a PaidupError. */
export class Paidup {
  readonly #send: Send;
  readonly #now: () => number;
  readonly #cache: Cache;
  readonly #breaker: Breaker;
  readonly #readTimeoutMs: number;
  readonly #retries: number;
  #inSandbox = false;

  /** Checks the configuration. It makes no request. */
  constructor(config: Config) {
    const { cacheTtlMs = DEFAULT_CACHE_TTL_MS, staleMs = DEFAULT_STALE_MS, cacheSize = DEFAULT_CACHE_SIZE } = config;
    const { readTimeoutMs = DEFAULT_READ_TIMEOUT_MS, retries = DEFAULT_RETRIES, now = () => Date.now() } = config;
    for (const [name, value] of Object.entries({ cacheTtlMs, staleMs, cacheSize, readTimeoutMs, retries })) {
      if (typeof value !== "number" || Number.isNaN(value)) throw new TypeError(`paidup: ${name} must be a number`);
    }
    this.#send = connect(config);
    this.#now = now;
    this.#cache = new Cache({ ttlMs: cacheTtlMs, staleMs, size: cacheSize }, now);
    this.#breaker = new Breaker(now);
    this.#readTimeoutMs = readTimeoutMs;
    this.#retries = retries;
  }

  /**
   * Whether an account has a feature now. If paidup could not be asked, and no earlier answer
   * still gives the feature, it throws and does not say false.
   */
  async has(account: string, feature: string): Promise<boolean> {
    const fresh = this.#cache.fresh(account);
    if (fresh) return Object.hasOwn(fresh.features, feature);
    const { answer, error } = await this.#check(account);
    const has = Object.hasOwn(answer.features, feature);
    if (!has && error) throw error;
    return has;
  }

  /**
   * What an account has now, or will have `at` a later time if nothing else happens. An account that
   * paidup has never seen has the free features. The result is the caller's to keep or change.
   *
   * An answer for now is reused for up to `cacheTtlMs`, and never past a change or a refill that it foretells.
   * If paidup cannot be asked, the result is what still holds of the last answer, marked `stale`.
   */
  async entitlements(account: string, { at }: { at?: Date } = {}): Promise<api.Entitlements> {
    if (at) return (await this.#ask(account, at)).answer;
    return copyOf(this.#cache.fresh(account) ?? (await this.#check(account)).answer);
  }

  /** Drops an account's answer, which then serves neither as fresh nor as stale. Call it on a notification. */
  forget(account: string): void {
    this.#cache.forget(requireText("the account", account));
  }

  /** The answer of every stored account, in no particular order. Each page is fetched when the loop reaches it. */
  async *allEntitlements(): AsyncGenerator<api.Entitlements, void> {
    for await (const page of this.#pages<api.EntitlementsPage>("/v1/entitlements/all")) yield* page.entitlements;
  }

  /** An account's purchases and grants, for a billing page. It is never cached. */
  account(account: string): Promise<api.Account> {
    return this.#read({ path: "/v1/account", query: { account } });
  }

  /** Up to 100 of an account's payments, newest first. */
  payments(account: string, { cursor }: api.Paging = {}): Promise<api.PaymentPage> {
    return this.#read({ path: "/v1/payments", query: { account, cursor } });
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
    for await (const page of this.#pages<api.AccountPage>("/v1/accounts", filter)) yield* page.accounts;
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
  async link(request: api.LinkRequest): Promise<api.LinkResult> {
    const linked = await this.#write<api.LinkResult>(undefined, { path: "/v1/links", body: request });
    for (const account of linked.taken_from) this.forget(account);
    return linked;
  }

  /** Gives access that was not bought. Set `plan`, `features` or both, and exactly one of `for`, `until` and `forever`. */
  grant(request: api.GrantRequest, { idempotencyKey }: Partial<api.Idempotent> = {}): Promise<api.Grant> {
    return this.#write(request.account, { path: "/v1/grants", body: request, idempotencyKey });
  }

  /** Ends a grant now. One that is already revoked is returned as it is. */
  async revoke(grant: string, request: api.RevokeRequest): Promise<api.Grant> {
    const revoked = await this.#write<api.Grant>(undefined, { path: `/v1/grants/${segment("grant", grant)}/revoke`, body: request });
    this.forget(revoked.account);
    return revoked;
  }

  /**
   * Takes the whole amount or nothing, unless it is `partial`: too few credits is refused with `insufficient_credits`. It is retried with its key.
   * If it still ends in a retryable error the credits may have been taken, and repeating it takes them at most once.
   */
  spend(request: api.SpendRequest, { idempotencyKey }: api.Idempotent): Promise<api.SpendResult> {
    return this.#write(request.account, { path: "/v1/credits/spend", body: request, idempotencyKey });
  }

  /** Gives back an `amount` of a spend, or all that it still holds. It needs a key of its own, and is retried as a spend is. */
  release(request: api.ReleaseRequest, { idempotencyKey }: api.Idempotent): Promise<api.ReleaseResult> {
    return this.#write(request.account, { path: "/v1/credits/release", body: request, idempotencyKey });
  }

  /** Sets credits aside until `settle`, or until `for` has passed, when it takes nothing. It is refused and retried as a spend is. */
  hold(request: api.HoldRequest, { idempotencyKey }: api.Idempotent): Promise<api.HoldResult> {
    return this.#write(request.account, { path: "/v1/credits/hold", body: request, idempotencyKey });
  }

  /** Spends an amount of a hold and frees the rest. Above the hold, or once it has ended, it takes what the balance allows: see `taken`. */
  settle(request: api.SettleRequest, key: api.Idempotent): Promise<api.SettleResult> {
    return this.#settle(request, key, false);
  }

  /** A meter, for taking many small amounts. It makes no request. */
  meter(config: MeterConfig): Meter {
    const till: Till = {
      hold: this.hold.bind(this),
      settle: this.#settle.bind(this),
      now: this.#now,
      inSandbox: () => this.#inSandbox,
      readTimeoutMs: this.#readTimeoutMs,
    };
    return new Meter(till, { ...config });
  }

  /** A balance with its lots and a page of its history. It is never cached. */
  credits(account: string, feature: string, { cursor }: api.Paging = {}): Promise<api.Credits> {
    return this.#read({ path: "/v1/credits", query: { account, feature, cursor } });
  }

  #settle(request: api.SettleRequest, { idempotencyKey }: api.Idempotent, admitted: boolean): Promise<api.SettleResult> {
    return this.#write(request.account, { path: "/v1/credits/settle", body: request, idempotencyKey, admitted });
  }

  /** Waits for the account's request, and falls back on its last answer. */
  async #check(account: string): Promise<Checked> {
    requireText("the account", account);
    try {
      const { probe } = this.#breaker.admit();
      const flight = this.#cache.join(account, () => this.#ask(account));
      return { answer: await (probe ? within(PROBE_WAIT_MS, flight, "paidup is still not answering") : flight) };
    } catch (error) {
      const answer = this.#cache.stale(account);
      if (answer && error instanceof PaidupError) return { answer, error };
      throw error;
    }
  }

  async #ask(account: string, at?: Date): Promise<Arrival> {
    const call = { path: "/v1/entitlements", query: { account, at: at?.toISOString() }, admitted: !at };
    const answer = await this.#read<Partial<api.Entitlements>>(call).catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 403) this.#cache.forgetAll();
      throw error;
    });
    // Some other server's 200 must not read as "no access".
    if (answer.account !== account || !answer.features) throw new ConnectionError("paidup: the reply is not that account's entitlements; check the URL");
    return { answer: answer as api.Entitlements, reusable: !this.#inSandbox };
  }

  async *#pages<Page extends { next: string | null }>(path: string, filter: Call["query"] = {}): AsyncGenerator<Page, void> {
    let page: Page | undefined;
    do {
      page = await this.#call<Page>({ path, query: { ...filter, cursor: page?.next } });
      yield page;
    } while (page.next);
  }

  /** Sends a call that paidup answers from one account's records, and so quickly. */
  #read<Reply>(call: Guarded): Promise<Reply> {
    return this.#call({ ...call, timeoutMs: this.#readTimeoutMs });
  }

  /** Sends a call unless the breaker is open, and tells the breaker how it went. */
  async #call<Reply>(call: Guarded): Promise<Reply> {
    const probe = !call.admitted && this.#breaker.admit().probe;
    try {
      const { body, headers } = await this.#send(probe ? { ...call, timeoutMs: this.#readTimeoutMs } : call);
      this.#breaker.record();
      this.#inSandbox ||= headers.has(SANDBOX_HEADER);
      return body as Reply;
    } catch (error) {
      if (error instanceof PaidupError) this.#breaker.record(error);
      if (error instanceof ApiError && error.status === 401) this.#cache.forgetAll();
      throw error;
    }
  }

  /**
   * Sends a call that changes an account, or with none named, accounts that are not known beforehand.
   * Their answers expire even if it fails, since a lost reply can hide a write that happened.
   */
  async #write<Reply>(account: string | undefined, call: Guarded): Promise<Reply> {
    const retries = call.idempotencyKey ? this.#retries : 0;
    for (let retried = 0; ; retried++) {
      try {
        return await this.#call(call);
      } catch (error) {
        if (!(retried < retries && error instanceof PaidupError && error.retryable)) throw error;
      } finally {
        this.#cache.expire(account);
      }
      // The random part keeps callers that failed together from returning together.
      await new Promise((resume) => setTimeout(resume, FIRST_WAIT_MS * 2 ** retried * (0.5 + Math.random())));
    }
  }
}

import { within } from "./breaker.js";
import { ConnectionError, isRefusal, PaidupError } from "./errors.js";
import { requireText } from "./transport.js";
import type * as api from "./types.js";

/** Keeps a busy meter to two requests in five seconds. */
const DEFAULT_INTERVAL_MS = 5000;
/** Keeps a hold well within paidup's limit of a day. */
const MAX_INTERVAL_MS = 3_600_000;
/** Lets a meter work through a brief outage, and frees a killed process's block soon. */
const SHORTEST_HOLD_MS = 60_000;
/** Keeps an account that has nothing left from sending a request for every take. */
const REFUSAL_LASTS_MS = 1000;
/** Sizes a block from the last interval's use, so that at an even pace less than half of it goes. */
const STEADY_GROWTH = 3;
/** Sizes a block when the last was too small, and reaches any pace in a few requests. */
const QUICK_GROWTH = 16;

export interface MeterConfig {
  account: string;
  feature: string;
  /** How often use is settled, and so how much of it a killed process loses. The default is 5 seconds, and the most is an hour. */
  intervalMs?: number;
  /** Shown in the history. */
  note?: string;
}

/** What a meter needs of its client. */
export interface Till {
  hold(request: api.HoldRequest, key: api.Idempotent): Promise<api.HoldResult>;
  /** An admitted call is sent even through an open breaker. */
  settle(request: api.SettleRequest, key: api.Idempotent, admitted: boolean): Promise<api.SettleResult>;
  now(): number;
  inSandbox(): boolean;
  readTimeoutMs: number;
}

/** One hold, and what has been taken from it. */
interface Block {
  hold: string;
  size: number;
  used: number;
  takes: number;
  usableUntil: number;
  /** Set once take has asked for the block after it. */
  replaced?: boolean;
}

/** The request for a block of at least `need`. `done` rejects when it fails, or is not to be waited for any longer. */
interface Renewal {
  need: number;
  done: Promise<void>;
}

/**
 * Takes many small amounts of one account's credits. It holds a block of them ahead, takes from that with no request,
 * and settles on a timer. Meters in any number of processes never pass the balance together, and none holds more than an eighth of it ahead.
 *
 * An idle meter holds nothing and runs nothing. Close it before the process ends, and in a function that is frozen
 * between requests, before each one returns.
 */
export class Meter {
  readonly #intervalMs: number;
  /** What take draws on. */
  #block: Block | undefined;
  /** The blocks that take has finished with. */
  readonly #unsettled: Block[] = [];
  #renewal: Renewal | undefined;
  #refusal: { need: number; until: number; error: Error } | undefined;
  /** The end of the queue of this meter's requests, which would otherwise race each other for the account. */
  #turn: Promise<unknown> = Promise.resolve();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #closed = false;

  /** Get one from Paidup's meter. */
  constructor(
    private readonly till: Till,
    private readonly config: MeterConfig,
  ) {
    requireText("the account", config.account);
    requireText("the feature", config.feature);
    this.#intervalMs = config.intervalMs ?? DEFAULT_INTERVAL_MS;
    if (!(this.#intervalMs > 0 && this.#intervalMs <= MAX_INTERVAL_MS)) throw new TypeError("paidup: a meter's interval must be above zero and at most an hour");
  }

  /**
   * Charges an amount. If it throws, nothing is charged: too few credits is refused with `insufficient_credits`.
   * It waits only when it needs a new block, and then for `readTimeoutMs` at most.
   */
  async take(amount: number): Promise<void> {
    if (!Number.isSafeInteger(amount) || amount < 0) throw new TypeError(`paidup: the amount must be a whole number from 0 to ${Number.MAX_SAFE_INTEGER}`);
    for (let renewal; (renewal = this.#draw(amount)); ) {
      try {
        await renewal.done;
      } catch (error) {
        // Too few for another caller's amount may be enough for this one.
        if (!isRefusal(error, "insufficient_credits") || renewal.need <= amount) throw error;
      }
    }
  }

  /** Settles what was taken and frees the rest. It waits for `readTimeoutMs` at most. After a retryable error, calling it again settles what remains. */
  close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    const settled = this.#queue(() => {
      this.#swap(undefined);
      // This is the last chance, so it is tried even through an open breaker.
      return this.#settle(true);
    });
    return within(this.till.readTimeoutMs, settled, "paidup: the meter could not settle in time");
  }

  /** Closes the meter at the end of the block that has `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Takes an amount from the block, refuses it, or returns the renewal to wait for. */
  #draw(amount: number): Renewal | undefined {
    this.#requireOpen();
    if (amount === 0) return undefined;
    const block = this.#block;
    const now = this.till.now();
    if (block && amount <= block.size - block.used && now < block.usableUntil) {
      block.used += amount;
      if (++block.takes > 1 && block.used > block.size / 2 && !block.replaced) {
        block.replaced = true;
        this.#renew(1, block.used * QUICK_GROWTH);
      }
      return undefined;
    }
    if (this.#refusal && amount >= this.#refusal.need && now < this.#refusal.until) throw this.#refusal.error;
    return this.#renew(amount, Math.max(block?.used ?? 0, amount) * QUICK_GROWTH);
  }

  #requireOpen(): void {
    if (this.#closed) throw new TypeError("paidup: the meter is closed");
  }

  /** Starts a renewal unless one is under way. The next block is held before the present one is settled, so that take waits for neither. */
  #renew(need: number, ahead: number): Renewal {
    if (this.#renewal) return this.#renewal;
    const replaced = this.#queue(() => this.#replace(need, Math.min(ahead, Number.MAX_SAFE_INTEGER - need)));
    this.#tidy();
    const done = within(this.till.readTimeoutMs, replaced, "paidup: no credits could be held in time");
    // Nobody may be waiting. Whoever next needs a block gets the error of their own request.
    done.catch(() => undefined);
    return (this.#renewal = { need, done });
  }

  async #replace(need: number, ahead: number): Promise<void> {
    try {
      await this.#hold(need, ahead).catch(async (error: unknown) => {
        // What this meter itself holds may make up the difference.
        if (!isRefusal(error, "insufficient_credits") || this.#swap(undefined) === 0) throw error;
        await this.#settle(false);
        await this.#hold(need, ahead);
      });
    } catch (error) {
      if (isRefusal(error, "insufficient_credits") && !this.till.inSandbox()) this.#refusal = { need, until: this.till.now() + REFUSAL_LASTS_MS, error };
      throw error;
    } finally {
      this.#renewal = undefined;
    }
  }

  async #hold(amount: number, ahead: number): Promise<void> {
    this.#requireOpen();
    const { account, feature, note } = this.config;
    const asked = this.till.now();
    const lifeMs = Math.max(SHORTEST_HOLD_MS, 4 * this.#intervalMs);
    const request = { account, feature, amount, ahead, for: `${Math.floor(lifeMs / 1000)}s`, note };
    const { id, taken, unlimited } = await this.till.hold(request, { idempotencyKey: crypto.randomUUID() });
    if (!(id && taken >= amount)) throw new ConnectionError("paidup: the reply is not a hold; check the URL");
    // The second half of the hold's life is left for settling it.
    this.#swap({ hold: id, size: unlimited ? Number.MAX_SAFE_INTEGER : taken, used: 0, takes: 0, usableUntil: asked + lifeMs / 2 });
  }

  /** Puts another block, or none, in the present one's place. It returns how many are left to settle. */
  #swap(next: Block | undefined): number {
    if (this.#block) this.#unsettled.push(this.#block);
    this.#block = next;
    return this.#unsettled.length;
  }

  /** Runs an interval after the meter's last request. Only a block in steady use is followed by another. */
  #tick(): void {
    const block = this.#block;
    if (block && block.takes > 1 && this.till.now() < block.usableUntil) {
      this.#renew(1, block.used * STEADY_GROWTH);
    } else {
      this.#swap(undefined);
      this.#tidy();
    }
  }

  /** Settles what is finished with, and sets the timer if anything remains. */
  #tidy(): void {
    void this.#queue(async () => {
      await this.#settle(false).catch((error: unknown) => this.#warn("could not settle", { error }));
      clearTimeout(this.#timer);
      if (!this.#closed && (this.#block || this.#unsettled.length > 0)) this.#timer = setTimeout(() => this.#tick(), this.#intervalMs);
    });
  }

  /** Settles the finished blocks in order, and keeps those that a later try may settle. */
  async #settle(admitted: boolean): Promise<void> {
    let refused: PaidupError | undefined;
    for (const { hold, used } of [...this.#unsettled]) {
      try {
        const { taken } = await this.till.settle({ account: this.config.account, hold, amount: used }, { idempotencyKey: `settle-${hold}` }, admitted);
        if (taken < used) this.#warn("found its credits gone when it settled", { used, taken });
      } catch (error) {
        if (!(error instanceof PaidupError) || error.retryable) throw error;
        refused = error;
      }
      this.#unsettled.shift();
    }
    if (refused) throw refused;
  }

  #queue(work: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => undefined);
    return done;
  }

  #warn(what: string, details: object): void {
    console.warn(`paidup: a meter ${what}:`, { account: this.config.account, feature: this.config.feature, ...details });
  }
}

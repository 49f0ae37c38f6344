import type { Entitlements } from "./types.js";

/** Bounds the cache to some megabytes, and holds 1,000 new accounts a second for the default time. */
export const MAX_CACHED = 10_000;

/** When a question was asked. */
interface Moment {
  time: number;
  forgets: number;
}

/** Recent answers, by account. What goes in and what comes out are copies. */
export class Cache {
  readonly #entries = new Map<string, { answer: Entitlements; expires: number }>();
  /** Counts invalidations. An answer asked for before one may be from before the change, and is not kept. */
  #forgets = 0;

  constructor(private readonly ttlMs: number) {}

  get(account: string): Entitlements | undefined {
    const entry = this.#entries.get(account);
    if (entry && Date.now() < entry.expires) return structuredClone(entry.answer);
    this.#entries.delete(account);
    return undefined;
  }

  /** Call it before asking, and give the result to put. */
  now(): Moment {
    return { time: Date.now(), forgets: this.#forgets };
  }

  put(answer: Entitlements, asked: Moment): void {
    const changes = Object.values(answer.features).flatMap(({ until, refills_at }) => [until, refills_at]);
    const expires = Math.min(asked.time + this.ttlMs, ...changes.map((time) => (time ? Date.parse(time) : Infinity)));
    if (asked.forgets !== this.#forgets || expires <= asked.time) return;
    // A Map keeps the order of insertion, so the oldest entry makes room.
    for (const account of this.#entries.keys()) {
      if (this.#entries.size < MAX_CACHED) break;
      this.#entries.delete(account);
    }
    this.#entries.set(answer.account, { answer: structuredClone(answer), expires });
  }

  /** Drops one account, or with none named, all. */
  forget(account?: string): void {
    this.#forgets++;
    if (account === undefined) this.#entries.clear();
    else this.#entries.delete(account);
  }
}

import type { Entitlements, Feature } from "./types.js";

export interface CacheLimits {
  ttlMs: number;
  staleMs: number;
  size: number;
}

/** One account's place in the cache. Forgetting removes it, so that an answer on its way has nowhere to go. */
interface Slot {
  answer?: Entitlements;
  asked: number;
  freshUntil: number;
  /** The request that concurrent checks share. */
  flight?: Promise<Entitlements> | undefined;
}

/** An answer as it arrives. Unless it is reusable, it is kept only for an outage. */
export interface Arrival {
  answer: Entitlements;
  reusable: boolean;
}

const momentOf = (time: string | null | undefined): number => (time ? Date.parse(time) : Infinity);

/** Holds each account's last answer, and its request if one is under way. What it returns must not be changed. */
export class Cache {
  readonly #slots = new Map<string, Slot>();
  /** The accounts that have an answer, the oldest answer first. */
  readonly #order = new Set<string>();

  constructor(
    private readonly limits: CacheLimits,
    private readonly now: () => number,
  ) {}

  /** The account's answer, if it can be used without asking. */
  fresh(account: string): Entitlements | undefined {
    const slot = this.#slots.get(account);
    return slot && this.now() < slot.freshUntil ? slot.answer : undefined;
  }

  /** What still holds of the account's last answer, if anything does. */
  stale(account: string): Entitlements | undefined {
    const { answer, asked = 0 } = this.#slots.get(account) ?? {};
    const now = this.now();
    if (!answer || now - asked >= this.limits.staleMs) return undefined;
    const holds = ({ until, changes_at, limit }: Feature) =>
      now < Math.min(momentOf(until), momentOf(changes_at), limit ? momentOf(answer.changes_at) : Infinity);
    const features = Object.entries(answer.features).filter(([, feature]) => holds(feature));
    return features.length > 0 ? { ...answer, features: Object.fromEntries(features), stale: true } : undefined;
  }

  /** Returns the account's request, which it sends with `ask` if none is under way. */
  join(account: string, ask: () => Promise<Arrival>): Promise<Entitlements> {
    const slot = this.#slots.get(account) ?? { asked: -Infinity, freshUntil: -Infinity };
    if (slot.flight) return slot.flight;
    this.#slots.set(account, slot);
    const asked = this.now();
    const flight: Promise<Entitlements> = ask()
      .then(({ answer, reusable }) => {
        const current = slot.flight === flight;
        if (this.#slots.get(account) === slot && (current || asked > slot.asked)) {
          Object.assign(slot, { answer, asked, freshUntil: current && reusable ? goodUntil(answer, asked + this.limits.ttlMs) : -Infinity });
          this.#markNewest(account);
        }
        return answer;
      })
      .finally(() => {
        if (slot.flight === flight) slot.flight = undefined;
        if (this.#slots.get(account) === slot && !slot.answer && !slot.flight) this.forget(account);
      });
    return (slot.flight = flight);
  }

  #markNewest(account: string): void {
    this.#order.delete(account);
    this.#order.add(account);
    if (this.#order.size <= this.limits.size) return;
    const [oldest = account] = this.#order;
    this.forget(oldest);
  }

  /** Makes the next check of an account, or with none named of each, ask again. Answers are kept for an outage. */
  expire(account?: string): void {
    for (const slot of account === undefined ? this.#slots.values() : [this.#slots.get(account)]) {
      if (slot) Object.assign(slot, { freshUntil: -Infinity, flight: undefined });
    }
  }

  forget(account: string): void {
    this.#slots.delete(account);
    this.#order.delete(account);
  }

  forgetAll(): void {
    this.#slots.clear();
    this.#order.clear();
  }
}

/** The first change or refill that an answer foretells, or the limit if that is sooner. */
function goodUntil(answer: Entitlements, limit: number): number {
  const changes = Object.values(answer.features).flatMap(({ until, refills_at }) => [until, refills_at]);
  return Math.min(limit, momentOf(answer.changes_at), ...changes.map(momentOf));
}

/** A copy that shares nothing with the answer. It is many times quicker than structuredClone. */
export function copyOf(answer: Entitlements): Entitlements {
  const features = { ...answer.features };
  for (const [name, feature] of Object.entries(features)) features[name] = { ...feature, sources: [...feature.sources] };
  return { ...answer, features, notices: answer.notices.map((notice) => ({ ...notice })) };
}

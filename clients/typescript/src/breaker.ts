import { ApiError, ConnectionError, type PaidupError } from "./errors.js";

/** This many quick failures in a row open the breaker. One alone may be a dropped connection, and has kept nobody waiting. */
const TRIP_AFTER = 5;
/** How often a call is let through an open breaker, to see whether paidup is back. */
const PROBE_EVERY_MS = 1000;
/** Keeps a quiet app's next call from being judged by an outage that may be long over. */
const FAILURES_LAPSE_MS = 60_000;

/** Fails calls at once while paidup is down. One timeout opens it, and any answer closes it. */
export class Breaker {
  #failures = 0;
  #last: { error: PaidupError; at: number } | undefined;
  #nextProbe = 0;

  constructor(private readonly now: () => number) {}

  /** Throws for a call that is not to be sent. A probe is one that is sent although the breaker is open. */
  admit(): { probe: boolean } {
    const now = this.now();
    if (!this.#last || now - this.#last.at >= FAILURES_LAPSE_MS) this.#failures = 0;
    if (this.#failures < TRIP_AFTER) return { probe: false };
    if (now < this.#nextProbe) throw new ConnectionError(`paidup was not asked, since it is not answering: ${String(this.#last?.error.message)}`);
    this.#nextProbe = now + PROBE_EVERY_MS;
    return { probe: true };
  }

  /** Takes the outcome of a call that was sent. */
  record(error?: PaidupError): void {
    if (!error?.retryable || (error instanceof ApiError && error.code === "stripe_unavailable")) {
      this.#failures = 0;
      return;
    }
    this.#last = { error, at: this.now() };
    if (this.#failures < TRIP_AFTER) this.#nextProbe = this.#last.at + PROBE_EVERY_MS;
    const timedOut = error.cause instanceof DOMException && error.cause.name === "TimeoutError";
    this.#failures = timedOut ? TRIP_AFTER : this.#failures + 1;
  }
}

/** Waits for some work, and throws a ConnectionError with the message if it takes longer. The work goes on. */
export async function within<Result>(ms: number, work: Promise<Result>, message: string): Promise<Result> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<never>((_, reject) => (timer = setTimeout(() => reject(new ConnectionError(message)), ms)));
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

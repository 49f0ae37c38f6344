import type { ErrorCode } from "./types.js";

/** A call that did not succeed. It never means "no access", which is an answer. */
export abstract class PaidupError extends Error {
  /** Whether the same call may succeed later. If so, a write may or may not have happened. */
  abstract readonly retryable: boolean;
}

/** An answer other than success. */
export class ApiError<Code extends string = ErrorCode> extends PaidupError {
  override readonly name = "ApiError";
  override readonly retryable: boolean;

  constructor(
    readonly status: number,
    /** For programs. It is undefined if something in front of paidup answered. */
    readonly code: Code | undefined,
    message: string,
  ) {
    super(`paidup answered ${status}: ${message}`);
    this.retryable = status === 429 || status >= 500;
  }
}

/** No usable answer came: the connection failed or timed out, or the reply was not paidup's. */
export class ConnectionError extends PaidupError {
  override readonly name = "ConnectionError";
  override readonly retryable = true;
}

/** A request that is not a notification from paidup. Answer it with 400. */
export class VerificationError extends Error {
  override readonly name = "VerificationError";
}

/** Reports whether paidup refused a call with one of the codes. */
export function isRefusal(error: unknown, ...codes: ErrorCode[]): error is ApiError {
  return error instanceof ApiError && codes.some((code) => code === error.code);
}

import { ApiError, ConnectionError } from "./errors.js";

/** The gateway's own limit, which a sync that waits on Stripe can need. */
const DEFAULT_TIMEOUT_MS = 30_000;

/** How to reach paidup. */
export interface Connection {
  /** The installation's address, without /v1. */
  url: string | undefined;
  /** Its scope decides which calls are allowed. Keep it on the server. */
  apiKey: string | undefined;
  /** The longest that one request may take. The default is 30 seconds. */
  timeoutMs?: number;
  /** Replaces the global fetch. */
  fetch?: (request: Request) => Promise<Response>;
}

/** One request. With a body it is a POST. */
export interface Call {
  path: string;
  query?: Record<string, string | null | undefined>;
  body?: object;
  idempotencyKey?: string | undefined;
  /** Applies if it is below the connection's. */
  timeoutMs?: number | undefined;
}

/** Sends a call once, and returns the reply to a successful one. */
export type Send = (call: Call) => Promise<{ body: object; headers: Headers }>;

export function connect(connection: Connection): Send {
  const base = requireText("the URL", connection.url).trim().replace(/\/+$/, "");
  const key = requireText("the API key", connection.apiKey).trim();
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base)) {
    throw new TypeError(`paidup: the URL ${JSON.stringify(connection.url)} must start with https:// or http://`);
  }
  if (key === "") throw new TypeError("paidup: the API key is not set");
  const { timeoutMs = DEFAULT_TIMEOUT_MS, fetch: send = (request: Request) => fetch(request) } = connection;

  return async ({ path, query = {}, body, idempotencyKey, timeoutMs: limitMs = timeoutMs }) => {
    for (const named of [query, body ?? {}]) {
      if ("account" in named) requireText("the account", named.account);
    }
    const url = new URL(base + path);
    for (const [name, value] of Object.entries(query)) {
      if (value != null) url.searchParams.set(name, wellFormed(name, value));
    }
    // A header cannot carry other text unchanged.
    if (/[^ -~]/.test(idempotencyKey ?? "")) throw new TypeError("paidup: an idempotency key must be printable ASCII");
    const request = new Request(url, {
      method: body ? "POST" : "GET",
      headers: {
        Authorization: `Bearer ${key}`,
        ...(body && { "Content-Type": "application/json" }),
        ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
      },
      body: body ? JSON.stringify(body, wellFormed) : null,
      signal: AbortSignal.timeout(Math.min(timeoutMs, limitMs)),
    });

    let response: Response, text: string;
    try {
      response = await send(request);
      text = await response.text();
    } catch (cause) {
      throw new ConnectionError(`paidup did not answer ${request.method} ${path}: ${String(cause)}`, { cause });
    }
    const reply = parseObject(text);
    if (!response.ok) {
      // A gateway's own errors have another shape.
      const { code, message } = (reply as Failure | undefined)?.error ?? {};
      throw new ApiError(response.status, code, message ?? response.statusText);
    }
    if (!reply) throw new ConnectionError(`paidup: the reply to ${request.method} ${path} is not a JSON object; check the URL`);
    return { body: reply, headers: response.headers };
  };
}

interface Failure {
  error?: { code?: string; message?: string };
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Refuses a value that would change on the way. Half of a surrogate pair is replaced, and so could name
 * another account. NaN becomes null, which as the amount of a release means all of it.
 */
function wellFormed<Value>(name: string, value: Value): Value {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`paidup: ${name} is ${value}`);
  if (typeof value === "string" && /\p{Surrogate}/u.test(value)) throw new TypeError(`paidup: ${name} is not valid Unicode`);
  return value;
}

/** Refuses what the types would, for callers in plain JavaScript and for settings that come from the environment. */
export function requireText(name: string, value: unknown): string {
  if (value == null || value === "") throw new TypeError(`paidup: ${name} is not set`);
  if (typeof value !== "string") throw new TypeError(`paidup: ${name} must be a string, and its type is ${typeof value}`);
  return value;
}

/** Writes an id as one segment of a path. */
export function segment(name: string, id: string): string {
  if (/^\.{0,2}$/.test(id)) throw new TypeError(`paidup: ${JSON.stringify(id)} is not the id of a ${name}`);
  return encodeURIComponent(id);
}

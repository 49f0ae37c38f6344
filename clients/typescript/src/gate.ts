import type { Paidup } from "./client.js";

type Awaitable<Value> = Value | Promise<Value>;

/** `Req` is whatever the framework passes to a handler: a fetch Request, or a context of its own. */
export interface GateConfig<Req> {
  paidup: Paidup;
  /** Names the account that a request is signed in to. Nobody is answered 401. */
  account: (request: Req) => Awaitable<string | null | undefined>;
  /** Answers an account that lacks the feature. The default is a plain 403. */
  denied?: (request: Req, feature: string) => Awaitable<Response>;
  /** Answers when paidup could not be asked, and no earlier answer gives the feature. The default logs the error and answers 503. */
  failed?: (request: Req, error: unknown) => Awaitable<Response>;
}

/** Lets a request through only if its account has a feature. */
export class Gate<Req = Request> {
  constructor(private readonly config: GateConfig<Req>) {}

  /** Wraps a handler, which is called only for an account that has the feature. */
  require<Rest extends unknown[]>(
    feature: string,
    handler: (request: Req, ...rest: Rest) => Awaitable<Response>,
  ): (request: Req, ...rest: Rest) => Promise<Response> {
    return async (request, ...rest) => (await this.#refusal(request, feature)) ?? handler(request, ...rest);
  }

  async #refusal(request: Req, feature: string): Promise<Response | undefined> {
    const { paidup, denied = forbidden, failed = unavailable } = this.config;
    const account = await this.config.account(request);
    if (!account) return new Response("Sign in first.\n", { status: 401 });
    try {
      if (await paidup.has(account, feature)) return undefined;
    } catch (error) {
      return failed(request, error);
    }
    return denied(request, feature);
  }
}

function forbidden(): Response {
  return new Response("Your plan does not include this.\n", { status: 403 });
}

function unavailable(_: unknown, error: unknown): Response {
  console.error("access could not be checked:", error);
  return new Response("Your plan could not be checked. Try again in a moment.\n", { status: 503 });
}

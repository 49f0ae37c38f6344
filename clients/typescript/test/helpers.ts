import type { TestContext } from "node:test";
import { Paidup, type Config, type Entitlements } from "../src/index.js";
import { Sandbox, type SandboxConfig } from "../src/sandbox.js";

export async function startSandbox(t: TestContext, config: SandboxConfig = {}): Promise<Sandbox> {
  const sandbox = await Sandbox.start({ catalog: `${import.meta.dirname}/catalog.yaml`, ...config });
  t.after(sandbox.stop);
  return sandbox;
}

/** A client whose requests get scripted replies. */
export function scripted(reply: (request: Request) => Response | Promise<Response>, config: Partial<Config> = {}) {
  const requests: Request[] = [];
  const fetch = async (request: Request) => {
    requests.push(request);
    return reply(request);
  };
  return { paidup: new Paidup({ url: "http://127.0.0.1", apiKey: "key", fetch, ...config }), requests };
}

/** Answers an access check with the features. */
export function answer(request: Request, features: Entitlements["features"] = {}): Response {
  return Response.json({ account: new URL(request.url).searchParams.get("account"), version: 1, features, notices: [], changes_at: null });
}

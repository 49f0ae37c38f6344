import { Paidup, Verifier } from "@paidup/client";
import Stripe from "stripe";

/** What the routes talk to. The app has no database: paidup knows what each account has bought and spent. */
export interface Services {
  /** The app's own address. */
  url: string;
  paidup: Paidup;
  verifier: Verifier;
  stripe: Stripe;
}

/** Connects to paidup dev. Deployed, only the Stripe client differs: it is `new Stripe(yourKey)`. */
export function sandboxServices(url: string, env: Record<string, string | undefined>): Services {
  const setting = (name: string): string => {
    if (!env[name]) throw new Error(`${name} is not set. Run paidup dev --env-file dev.env first.`);
    return env[name];
  };
  const { hostname, port } = new URL(setting("PAIDUP_STRIPE_URL"));
  return {
    url,
    paidup: new Paidup({ url: setting("PAIDUP_URL"), apiKey: setting("PAIDUP_API_KEY") }),
    verifier: new Verifier(setting("PAIDUP_NOTIFY_SECRET")),
    stripe: new Stripe(setting("PAIDUP_SANDBOX_KEY"), { host: hostname, port, protocol: "http", telemetry: false }),
  };
}

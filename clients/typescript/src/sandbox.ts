// The entry point for tests. Unlike the rest of the package, it needs Node and the paidup command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { Paidup } from "./client.js";
import { connect } from "./transport.js";
import { Verbs } from "./verbs.js";

export type * from "./verbs.js";

/** Many times what a loaded machine needs. */
const START_TIMEOUT_MS = 60_000;

export interface SandboxConfig {
  /** The path of the catalogue file. Without one the sandbox has the sample catalogue. */
  catalog?: string;
  /** Where the app takes notifications. */
  notifyUrl?: string;
  /** The paidup executable. The default is the one on the PATH. */
  command?: string;
}

/** What paidup dev prints once it is ready. */
interface Ready {
  url: string;
  api_key: string;
  notify_secret: string;
  stripe_url: string;
  sandbox_key: string;
}

/** A running paidup dev that began with no customers. */
export class Sandbox extends Verbs {
  /** A client for this sandbox. */
  readonly paidup: Paidup;
  /** What an app needs to use this sandbox, named as paidup dev --env-file names it. */
  readonly env: Record<"PAIDUP_URL" | "PAIDUP_API_KEY" | "PAIDUP_NOTIFY_SECRET" | "PAIDUP_STRIPE_URL" | "PAIDUP_SANDBOX_KEY", string>;

  private constructor(
    ready: Ready,
    /** Ends the process, which keeps nothing. Calling it again does no harm. */
    readonly stop: () => Promise<void>,
  ) {
    const connection = { url: ready.url, apiKey: ready.api_key };
    super(connect(connection));
    this.paidup = new Paidup({ ...connection, readTimeoutMs: START_TIMEOUT_MS });
    this.env = {
      PAIDUP_URL: ready.url,
      PAIDUP_API_KEY: ready.api_key,
      PAIDUP_NOTIFY_SECRET: ready.notify_secret,
      PAIDUP_STRIPE_URL: ready.stripe_url,
      PAIDUP_SANDBOX_KEY: ready.sandbox_key,
    };
  }

  /** Starts a sandbox on a free loopback port. It runs until stop is called, or this process exits. */
  static async start({ command = "paidup", catalog = "", notifyUrl = "" }: SandboxConfig = {}): Promise<Sandbox> {
    const child = spawn(command, ["dev", "--empty", "--json", "--listen", "127.0.0.1:0", "--catalog", catalog, "--notify-url", notifyUrl], {
      // With these set, paidup dev would read the real Stripe.
      env: { ...process.env, STRIPE_API_KEY: "", STRIPE_WEBHOOK_SECRET: "" },
    });
    await once(child, "spawn").catch((cause: unknown) => {
      throw new Error(`paidup: ${command} could not be run. Install paidup, or set command.`, { cause });
    });
    let log = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => (log += text));
    const kill = () => child.kill("SIGKILL");
    process.once("exit", kill);
    const closed = once(child, "close").finally(() => process.off("exit", kill));
    const stop = async () => {
      kill();
      await closed;
    };

    const timeout = setTimeout(kill, START_TIMEOUT_MS);
    const printed = await readObject(child.stdout);
    clearTimeout(timeout);
    if (printed && "url" in printed) return new Sandbox(printed, stop);
    await stop();
    throw new Error(`paidup dev did not start: ${printed?.error.message ?? log}`);
  }

  /** Stops the sandbox at the end of the block that has `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}

/** Reads the indented JSON object that a command prints with --json, or nothing if the output ends first. */
async function readObject(stdout: Readable): Promise<Ready | { error: { message: string } } | undefined> {
  let text = "";
  for await (const line of createInterface({ input: stdout })) {
    text += line;
    if (line === "}") return JSON.parse(text) as Ready;
  }
  return undefined;
}

// Runs the conformance suite's commands on this client. clients/conformance/doc.go has the protocol.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, ConnectionError, Gate, isRefusal, Paidup, VerificationError, Verifier, type Meter } from "../src/index.js";

type Texts = "url" | "api_key" | "account" | "feature" | "plan" | "cursor" | "payment" | "grant" | "meter" | "note" | "secret" | "body" | "method";
type Numbers = "retries" | "cache_size" | "amount" | "seconds" | "accounts" | "rounds";
type Arguments = Record<Texts, string> &
  Record<Numbers, number> &
  Partial<Record<"cache_ttl" | "stale_for" | "read_timeout" | "interval" | "rate", number>> & { idempotency_key: string; headers: Record<string, string> };

let now = 0;
let paidup: Paidup;
const meters = new Map<string, Meter>();

const ms = (seconds?: number) => (seconds === undefined ? undefined : seconds * 1000);
const write =
  (method: "sync" | "claim" | "link" | "grant" | "spend" | "release" | "hold" | "settle") =>
  ({ idempotency_key, ...request }: Arguments) =>
    paidup[method](request as never, { idempotencyKey: idempotency_key });

function meterOf({ meter }: Arguments): Meter {
  const found = meters.get(meter);
  if (!found) throw new RangeError(`there is no meter ${meter}`);
  return found;
}

async function collect<Item>(list: AsyncIterable<Item>): Promise<Item[]> {
  const items = [];
  for await (const item of list) items.push(item);
  return items;
}

const calls: Record<string, (a: Arguments) => unknown> = {
  configure(a) {
    const times = { cacheTtlMs: ms(a.cache_ttl), staleMs: ms(a.stale_for), readTimeoutMs: ms(a.read_timeout) };
    paidup = new Paidup({ url: a.url, apiKey: a.api_key, cacheSize: a.cache_size, retries: a.retries, now: () => now || Date.now(), ...times });
  },
  has: (a) => paidup.has(a.account, a.feature),
  entitlements: (a) => paidup.entitlements(a.account),
  forget: (a) => paidup.forget(a.account),
  all_entitlements: () => collect(paidup.allEntitlements()),
  accounts: (a) => collect(paidup.accounts({ plan: a.plan })),
  account: (a) => paidup.account(a.account),
  payments: (a) => paidup.payments(a.account, { cursor: a.cursor }),
  payment_url: (a) => paidup.paymentUrl(a.account, a.payment),
  credits: (a) => paidup.credits(a.account, a.feature, { cursor: a.cursor }),
  ...Object.fromEntries((["sync", "claim", "link", "grant", "spend", "release", "hold", "settle"] as const).map((name) => [name, write(name)])),
  revoke: ({ grant, ...request }) => paidup.revoke(grant, request as never),
  meter: (a) => void meters.set(a.meter, paidup.meter({ account: a.account, feature: a.feature, intervalMs: ms(a.interval), note: a.note })),
  take: (a) => meterOf(a).take(a.amount),
  close: (a) => meterOf(a).close(),
  gate: async (a) => (await new Gate<null>({ paidup, account: () => a.account }).require(a.feature, () => new Response())(null)).status,
  async notify({ secret, body, headers }) {
    const notification = await new Verifier(secret).verify(new Request("http://127.0.0.1/", { method: "POST", body, headers }));
    paidup.forget(notification.data.account);
    return notification;
  },
  async pump(a) {
    const [meter, began] = [meterOf(a), performance.now()];
    let taken = 0;
    try {
      for (let elapsed = 0; elapsed < a.seconds; elapsed = (performance.now() - began) / 1000) {
        if (a.rate && taken > a.rate * elapsed) await sleep(5);
        else for (let n = 0; n < 100; n++, taken++) await meter.take(a.amount);
      }
    } catch (error) {
      if (!isRefusal(error, "insufficient_credits")) throw error;
    }
    return taken;
  },
  async time_checks(a) {
    const accounts = Array.from({ length: a.accounts }, (_, n) => `user_${n}`);
    const rounds = [];
    while (rounds.length < a.rounds) {
      const began = performance.now();
      for (const account of accounts) await (a.method === "has" ? paidup.has(account, a.feature) : paidup.entitlements(account));
      rounds.push(((performance.now() - began) * 1e6) / a.accounts);
    }
    return rounds;
  },
};

function describe(error: unknown): object {
  const message = String(error);
  if (error instanceof ApiError) return { kind: "api", status: error.status, code: error.code as unknown, message };
  if (error instanceof ConnectionError) return { kind: "no_answer", message };
  if (error instanceof VerificationError) return { kind: "unverified", message };
  return { kind: message.startsWith("TypeError: paidup: ") ? "misuse" : "crash", message };
}

async function run(command: { id: number; now: number; call: string; with: Arguments }): Promise<void> {
  const { id, call } = command;
  now = command.now;
  try {
    if (!calls[call]) throw new RangeError(`there is no call ${call}`);
    console.log(JSON.stringify({ id, result: await calls[call](command.with) }));
  } catch (error) {
    console.log(JSON.stringify({ id, error: describe(error) }));
  }
}

for await (const line of createInterface({ input: process.stdin })) void run(JSON.parse(line) as Parameters<typeof run>[0]);
process.exit();

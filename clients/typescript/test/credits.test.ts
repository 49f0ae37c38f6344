import assert from "node:assert/strict";
import { test } from "node:test";
import type { Paidup } from "../src/index.js";
import { scripted, startSandbox } from "./helpers.js";

const job = { account: "ann", feature: "tokens", amount: 30 };
const balance = async (paidup: Paidup) => (await paidup.entitlements("ann")).features.tokens?.balance;

test("an amount that is not a number gives nothing back", async (t) => {
  const sandbox = await startSandbox(t);
  await sandbox.buy({ account: "ann", plan: "pack" });
  const { id } = await sandbox.paidup.spend(job, { idempotencyKey: "job-1" });
  await assert.rejects(sandbox.paidup.release({ account: "ann", spend: id, amount: NaN }, { idempotencyKey: "job-1-unused" }), /amount/);
  assert.equal(await balance(sandbox.paidup), 470);
});

test("a meter is closed at the end of its block", async (t) => {
  const sandbox = await startSandbox(t);
  await sandbox.buy({ account: "ann", plan: "pack" });
  {
    await using meter = sandbox.paidup.meter(job);
    await meter.take(30);
    await assert.rejects(meter.take(0.5), /whole number/);
  }
  assert.equal(await balance(sandbox.paidup), 470);
});

test("only a write with a key is retried, and only after a retryable error", async () => {
  const sent = async (status: number, write: (paidup: Paidup) => Promise<object>) => {
    const { paidup, requests } = scripted(() => new Response(null, { status }), { retries: 1 });
    await assert.rejects(write(paidup), { status });
    return requests.length;
  };
  const spend = (paidup: Paidup) => paidup.spend(job, { idempotencyKey: "job-1" });
  const grant = (paidup: Paidup) => paidup.grant({ account: "ann", plan: "pro", forever: true, reason: "why" });
  assert.deepEqual(await Promise.all([sent(503, spend), sent(429, spend), sent(402, spend), sent(503, grant)]), [2, 2, 1, 1]);
});

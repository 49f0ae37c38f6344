import assert from "node:assert/strict";
import { test } from "node:test";
import { ConnectionError, type Paidup } from "../src/index.js";
import { cachingClient, scripted, startSandbox } from "./helpers.js";

const job = { account: "ann", feature: "tokens", amount: 30 };
const balance = async (paidup: Paidup) => (await paidup.entitlements("ann")).features.tokens?.balance;

test("spends and releases show at once, and in the history", async (t) => {
  const sandbox = await startSandbox(t);
  const paidup = cachingClient(sandbox);
  const { purchase } = await sandbox.buy({ account: "ann", plan: "pack" });
  assert.equal(await balance(paidup), 500);
  const { id } = await paidup.spend(job, { idempotencyKey: "job-1" });
  assert.equal(await balance(paidup), 470);
  await paidup.release({ account: "ann", spend: id, amount: 10 }, { idempotencyKey: "job-1-unused" });
  assert.equal(await balance(paidup), 480);
  await assert.rejects(paidup.spend({ ...job, amount: 481 }, { idempotencyKey: "job-2" }), { status: 402, code: "insufficient_credits" });

  const { lots, history } = await paidup.credits("ann", "tokens");
  assert.deepEqual(lots.map(({ source, left }) => [source, left]), [[purchase, 480]]);
  assert.deepEqual(history.map(({ kind, amount }) => [kind, amount]), [["release", 10], ["spend", 30]]);
});

test("an amount that is not a number gives nothing back", async (t) => {
  const sandbox = await startSandbox(t);
  await sandbox.buy({ account: "ann", plan: "pack" });
  const { id } = await sandbox.paidup.spend(job, { idempotencyKey: "job-1" });
  await assert.rejects(sandbox.paidup.release({ account: "ann", spend: id, amount: NaN }, { idempotencyKey: "job-1-unused" }), /amount/);
  assert.equal(await balance(sandbox.paidup), 470);
});

for (const lost of [2, 3]) {
  test(`a spend that loses ${lost} replies takes its credits once, and leaves no stale balance`, async (t) => {
    const sandbox = await startSandbox(t);
    await sandbox.buy({ account: "ann", plan: "pack" });
    let sent = 0;
    const paidup = cachingClient(sandbox, async (request) => {
      const response = await fetch(request);
      if (request.method === "POST" && ++sent <= lost) throw new TypeError("the connection was reset");
      return response;
    });
    assert.equal(await balance(paidup), 500);
    const spending = paidup.spend(job, { idempotencyKey: "job-1" });
    if (lost === 3) await assert.rejects(spending, ConnectionError);
    else assert.equal((await spending).balance, 470);
    assert.deepEqual([sent, await balance(paidup)], [3, 470]);
  });
}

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

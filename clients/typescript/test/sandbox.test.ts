import assert from "node:assert/strict";
import { test } from "node:test";
import { ConnectionError } from "../src/index.js";
import { Sandbox } from "../src/sandbox.js";
import { startSandbox } from "./helpers.js";

test("each verb's result shows at once in a client with the default cache", async (t) => {
  const sandbox = await startSandbox(t);
  const seats = async () => (await sandbox.paidup.entitlements("acme")).features.seats?.limit;
  assert.equal(await seats(), undefined);

  await sandbox.price({ id: "price_TeamMonthly", product: "prod_Team", interval: "month", amount: 700 });
  const { purchase } = await sandbox.buy({ account: "acme", plan: "team", quantity: 3 });
  assert.equal(await seats(), 3);
  await assert.rejects(sandbox.refund(purchase, 2101), { name: "ApiError", message: /21/ });
  const disputed = await sandbox.dispute(purchase, "open");
  assert.deepEqual(disputed.entitlements?.notices, [{ kind: "dispute_open", source: purchase }]);
  await sandbox.dispute(purchase, "won");
  await sandbox.change(purchase, { quantity: 5 });
  assert.equal(await seats(), 5);

  await sandbox.cancel(purchase, { at_period_end: true });
  assert.equal(await seats(), 5);
  const before = await sandbox.clock();
  assert.ok((await sandbox.advance("2mo")).now > before.now);
  assert.equal(await seats(), undefined);

  await sandbox.webhooks("drop");
  await sandbox.buy({ account: "acme", plan: "team" });
  assert.equal(await seats(), undefined);
  await sandbox.reconcile();
  assert.equal(await seats(), 1);
  await sandbox.reset();
  assert.equal(await seats(), undefined);
});

test("a misused verb says what is possible", async (t) => {
  const sandbox = await startSandbox(t);
  await assert.rejects(sandbox.buy({ account: "ann", plan: "gold" }), { status: 400, code: "bad_request", message: /team, pack, pro/ });
});

test("a sandbox stops at the end of its block", async () => {
  let stopped: Sandbox;
  {
    await using sandbox = await Sandbox.start();
    stopped = sandbox;
    assert.equal(await sandbox.paidup.has("ann", "projects"), true);
  }
  await assert.rejects(stopped.clock(), ConnectionError);
  await stopped.stop();
});

test("a sandbox that cannot start says why", async () => {
  await assert.rejects(Sandbox.start({ command: "./no-such-command" }), /Install paidup/);
  await assert.rejects(Sandbox.start({ catalog: "no-such-file.yaml" }), /did not start: .*no-such-file\.yaml/);
});

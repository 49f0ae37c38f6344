import assert from "node:assert/strict";
import { test } from "node:test";
import { cachingClient, startSandbox } from "./helpers.js";

// Each test reads before it writes, so that a write that left the cache alone would show.

test("sync gives access before the webhook, to the buyer only", async (t) => {
  const sandbox = await startSandbox(t);
  const paidup = cachingClient(sandbox);
  await sandbox.webhooks("drop");
  const { checkout_session } = await sandbox.buy({ account: "ann", plan: "pro" });
  assert.equal(await paidup.has("ann", "export"), false);
  assert.equal((await paidup.sync({ account: "ann", checkout_session })).status, "active");
  assert.equal(await paidup.has("ann", "export"), true);
  await assert.rejects(paidup.sync({ account: "bob", checkout_session }), { status: 403, code: "not_your_purchase" });
});

test("a purchase made before signing up is claimed by its email, once", async (t) => {
  const sandbox = await startSandbox(t);
  const paidup = cachingClient(sandbox);
  const { purchase, checkout_session } = await sandbox.buy({ email: "ann@example.com", plan: "pro" });
  assert.equal(await paidup.has("ann", "export"), false);
  assert.deepEqual((await paidup.claim({ account: "ann", email: "Ann@example.com" })).claimed, [purchase]);
  assert.equal(await paidup.has("ann", "export"), true);
  await assert.rejects(paidup.claim({ account: "bob", checkout_session }), { status: 409, code: "already_claimed" });
});

test("a link shows for the account that gains and the one that loses", async (t) => {
  const sandbox = await startSandbox(t);
  const paidup = cachingClient(sandbox);
  const access = () => Promise.all([paidup.has("ann", "export"), paidup.has("bob", "export")]);
  const { purchase } = await sandbox.buy({ account: "ann", plan: "pro" });
  assert.deepEqual(await access(), [true, false]);
  assert.deepEqual((await paidup.link({ account: "bob", stripe_id: purchase })).taken_from, ["ann"]);
  assert.deepEqual(await access(), [false, true]);
});

test("a grant is made once for its key, and can be revoked", async (t) => {
  const paidup = cachingClient(await startSandbox(t));
  const account = "zoë & co+1/#?🙂";
  const give = () => paidup.grant({ account, plan: "pro", for: "30d", reason: "outage" }, { idempotencyKey: "ticket-1" });
  assert.equal(await paidup.has(account, "export"), false);
  const { id } = await give();
  assert.equal((await give()).id, id);
  assert.equal(await paidup.has(account, "export"), true);
  await paidup.revoke(id, { reason: "a mistake" });
  assert.equal(await paidup.has(account, "export"), false);
});

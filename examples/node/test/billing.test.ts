import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox } from "@paidup/client/sandbox";

test("a declined renewal keeps access for a week, and paying brings it back", async (t) => {
  const sandbox = await Sandbox.start({ catalog: "catalog.yaml" });
  t.after(sandbox.stop);
  const { paidup } = sandbox;

  const { purchase } = await sandbox.buy({ account: "ann", plan: "pro" });
  await sandbox.pay(purchase, "decline");
  await sandbox.advance("1mo");
  assert.equal((await paidup.entitlements("ann")).notices[0]?.kind, "payment_failed");
  assert.equal(await paidup.has("ann", "library"), true);

  await sandbox.advance("8d");
  assert.equal(await paidup.has("ann", "library"), false);

  await sandbox.pay(purchase, "card");
  assert.equal(await paidup.has("ann", "library"), true);
});

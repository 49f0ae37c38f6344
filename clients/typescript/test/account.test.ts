import assert from "node:assert/strict";
import { test } from "node:test";
import { startSandbox } from "./helpers.js";

test("payments come a page at a time", async (t) => {
  const sandbox = await startSandbox(t);
  await sandbox.buy({ account: "ann", plan: "pro" });
  await sandbox.advance("101mo");
  const first = await sandbox.paidup.payments("ann");
  const second = await sandbox.paidup.payments("ann", { cursor: first.next });
  assert.deepEqual([first.payments.length, second.payments.length, second.next], [100, 2, null]);
});

test("the list of accounts is filtered, and goes through every page", async (t) => {
  const { paidup } = await startSandbox(t);
  const accounts = Array.from({ length: 210 }, (_, n) => `user_${n}`);
  for (const [n, account] of accounts.entries()) await paidup.grant({ account, plan: n % 2 ? "pro" : "team", forever: true, reason: "a test" });
  const listed: string[] = [];
  for await (const { account } of paidup.accounts({ plan: "pro", state: "active" })) listed.push(account);
  assert.deepEqual(listed.sort(), accounts.filter((_, n) => n % 2).sort());
});

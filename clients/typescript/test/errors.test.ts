import assert from "node:assert/strict";
import { test } from "node:test";
import { isRefusal } from "../src/index.js";
import { answer, scripted } from "./helpers.js";

test("what plain JavaScript can get wrong is refused with its cause", async () => {
  const { paidup, requests } = scripted(answer);
  const id = 42 as unknown as string;
  const cause = /the account must be a string, and its type is number/;
  await assert.rejects(paidup.has(id, "export"), cause);
  await assert.rejects(paidup.account(id), cause);
  await assert.rejects(paidup.spend({ account: id, feature: "tokens", amount: 1 }, { idempotencyKey: "job-1" }), cause);
  assert.throws(() => paidup.forget(id), cause);
  assert.throws(() => scripted(answer, { staleMs: NaN }), /staleMs must be a number/);
  assert.equal(requests.length, 0);
});

test("a pasted URL and key are tidied", async () => {
  const { paidup, requests } = scripted(answer, { url: " http://127.0.0.1/stage/\n", apiKey: "key\n" });
  await paidup.entitlements("ann");
  assert.equal(requests[0]?.url, "http://127.0.0.1/stage/v1/entitlements?account=ann");
  assert.equal(requests[0].headers.get("Authorization"), "Bearer key");
});

test("paidup's refusal keeps its code and message", async () => {
  const { paidup } = scripted(() => Response.json({ error: { code: "forbidden", message: "a read key" } }, { status: 403 }));
  const error = await paidup.entitlements("ann").catch((error: unknown) => error);
  assert.ok(isRefusal(error, "unauthorized", "forbidden"));
  assert.deepEqual([error.status, error.retryable, error.message], [403, false, "paidup answered 403: a read key"]);
  assert.equal(isRefusal(error, "not_found"), false);
});

test("an id that would change on the way is not sent", async () => {
  const { paidup, requests } = scripted(answer);
  await assert.rejects(paidup.entitlements("ann\ud800"), /account is not valid Unicode/);
  await assert.rejects(paidup.link({ account: "ann\ud800", stripe_id: "cus_1" }), /account is not valid Unicode/);
  for (const id of ["", ".."]) await assert.rejects(paidup.revoke(id, { reason: "why" }), /is not the id of a grant/);
  await assert.rejects(paidup.spend({ account: "ann", feature: "tokens", amount: 1 }, { idempotencyKey: "日本" }), /must be printable ASCII/);
  assert.equal(requests.length, 0);
});

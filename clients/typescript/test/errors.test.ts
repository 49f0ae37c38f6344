import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { test } from "node:test";
import { ConnectionError, isRefusal, Paidup } from "../src/index.js";
import { answer, scripted } from "./helpers.js";

test("a bad configuration is refused with its cause", () => {
  for (const url of ["", "localhost:8080", "ftp://127.0.0.1", "http://"]) {
    assert.throws(() => new Paidup({ url, apiKey: "key" }), /must start with https/);
  }
  assert.throws(() => new Paidup({ url: "http://127.0.0.1", apiKey: " \n" }), /key is empty/);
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

test("a gateway's error has a status and no code", async () => {
  for (const [status, body] of [[429, '{"message":"Too Many Requests"}'], [502, "<html>"], [504, "null"]] as const) {
    const { paidup } = scripted(() => new Response(body, { status }));
    await assert.rejects(paidup.entitlements("ann"), { name: "ApiError", status, code: undefined, retryable: true });
  }
});

test("another server's 200 is an error, and not a lack of access", async () => {
  for (const body of ["<html>", "null", "{}", '{"account":"ann"}', '{"account":"bob","features":{}}']) {
    await assert.rejects(scripted(() => new Response(body)).paidup.has("ann", "export"), ConnectionError);
  }
});

test("a server that never answers is given up on", async (t) => {
  const server = createServer((socket) => t.after(() => socket.destroy())).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const paidup = new Paidup({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, apiKey: "key", timeoutMs: 50 });
  await assert.rejects(paidup.entitlements("ann"), { name: "ConnectionError", message: /TimeoutError/ });
});

test("an id that would change on the way is not sent", async () => {
  const { paidup, requests } = scripted(answer);
  await assert.rejects(paidup.entitlements("ann\ud800"), /account is not valid Unicode/);
  await assert.rejects(paidup.link({ account: "ann\ud800", stripe_id: "cus_1" }), /account is not valid Unicode/);
  for (const id of ["", ".."]) await assert.rejects(paidup.revoke(id, { reason: "why" }), /is not the id of a grant/);
  await assert.rejects(paidup.spend({ account: "ann", feature: "tokens", amount: 1 }, { idempotencyKey: "日本" }), /must be printable ASCII/);
  assert.equal(requests.length, 0);
});

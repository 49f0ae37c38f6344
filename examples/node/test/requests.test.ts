import assert from "node:assert/strict";
import { test } from "node:test";
import { startSite } from "./site.js";

const cookie = "quill_account=ann";

function post(url: string, origin: string, fields: Record<string, string>): Promise<Response> {
  return fetch(url, { method: "POST", headers: { cookie, origin }, body: new URLSearchParams(fields), redirect: "manual" });
}

async function firstPrice(url: string): Promise<string> {
  return /name="price" value="(\w+)"/.exec(await (await fetch(url)).text())?.[1] ?? "";
}

test("a form posted from another site is refused, and spends nothing", async (t) => {
  const { url, sandbox } = await startSite(t);
  for (const path of ["/write", "/checkout", "/claim", "/portal", "/sign-in", "/sign-out"]) {
    assert.equal((await post(url + path, "https://other.example", { form: "1", topic: "tea" })).status, 403, path);
  }
  assert.equal((await sandbox.paidup.entitlements("ann")).features.tokens?.balance, 20);
});

test("a topic stays text, and the free credits run out", async (t) => {
  const { url } = await startSite(t);
  const write = (form: string) => post(`${url}/write`, url, { form, topic: "<b>tea</b>" });
  assert.match(await (await write("1")).text(), /&lt;b&gt;tea/);
  assert.equal((await write("2")).status, 200);
  assert.equal((await write("3")).status, 402);
});

test("a subscriber is not sold a second subscription", async (t) => {
  const { url, sandbox } = await startSite(t);
  const price = await firstPrice(url);
  await sandbox.buy({ account: "ann", plan: "pro" });
  assert.equal((await post(`${url}/checkout`, url, { price })).headers.get("Location"), "/billing");
});

test("the success page of a Checkout that was never paid says so", async (t) => {
  const { url } = await startSite(t);
  const checkout = await post(`${url}/checkout`, url, { price: await firstPrice(url) });
  const session = /cs_\w+/.exec(checkout.headers.get("Location") ?? "")?.[0] ?? "";
  assert.match(await (await fetch(`${url}/success?session_id=${session}`, { headers: { cookie } })).text(), /has not been paid for/);
});

test("a made-up success page or notification is refused", async (t) => {
  const { url } = await startSite(t);
  for (const query of ["", "?session_id=cs_test_none"]) assert.equal((await fetch(`${url}/success${query}`, { headers: { cookie } })).status, 404);
  const unsigned = { method: "POST", headers: { "Content-Type": "application/json" }, body: '{"data":{"account":"ann"}}' };
  assert.equal((await fetch(`${url}/notifications`, unsigned)).status, 400);
});

test("with paidup down, a gated page says so and does not say no", async (t) => {
  t.mock.method(console, "error", () => undefined);
  const { url, sandbox } = await startSite(t);
  await sandbox.stop();
  for (const path of ["/library", "/billing"]) assert.equal((await fetch(url + path, { headers: { cookie } })).status, 503, path);
});

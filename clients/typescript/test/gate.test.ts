import assert from "node:assert/strict";
import { test } from "node:test";
import { Gate, type GateConfig } from "../src/index.js";
import { answer, scripted } from "./helpers.js";

const { paidup } = scripted((request) => {
  if (request.url.endsWith("=unlucky")) return new Response(null, { status: 503 });
  return answer(request, request.url.endsWith("=ann") ? { export: { until: null, sources: ["sub_1"] } } : {});
});

/** The status that each of nobody, ann, bob and unlucky gets. The gate's requests are just their names. */
function statuses(feature: string, config: Partial<GateConfig<string>> = {}): Promise<number[]> {
  const page = new Gate<string>({ paidup, account: (name) => name, ...config }).require(feature, (_, status: number) => new Response(null, { status }));
  return Promise.all(["", "ann", "bob", "unlucky"].map(async (name) => (await page(name, 200)).status));
}

test("denied and failed replace the gate's answers", async () => {
  const config = { denied: () => new Response(null, { status: 402 }), failed: () => new Response(null, { status: 500 }) };
  assert.deepEqual(await statuses("export", config), [401, 200, 402, 500]);
});

test("what every object inherits is not a feature", async () => {
  assert.equal(await paidup.has("ann", "constructor"), false);
});

test("the handler's own error is not taken for paidup's", async () => {
  const page = new Gate<string>({ paidup, account: (name) => name }).require("export", () => Promise.reject(new RangeError()));
  await assert.rejects(page("ann"), RangeError);
});

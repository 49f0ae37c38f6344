import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";
import { Cache, MAX_CACHED } from "../src/cache.js";
import { ApiError, type Feature } from "../src/index.js";
import { answer, scripted } from "./helpers.js";

const forever: Feature = { until: null, sources: ["free"] };

for (const [limit, feature, config, lastsMs] of [
  ["ten seconds", forever, {}, 10_000],
  ["the configured time", forever, { cacheTtlMs: 500 }, 500],
  ["a feature's end", { ...forever, until: "1970-01-01T00:00:03Z" }, {}, 3000],
  ["the next refill", { ...forever, balance: 5, refills_at: "1970-01-01T00:00:04Z" }, {}, 4000],
] as const) {
  test(`an answer is reused up to ${limit}`, async (t) => {
    t.mock.timers.enable({ apis: ["Date"] });
    const { paidup, requests } = scripted((request) => answer(request, { export: feature }), config);
    await paidup.entitlements("ann");
    t.mock.timers.tick(lastsMs - 1);
    await paidup.entitlements("ann");
    assert.equal(requests.length, 1);
    t.mock.timers.tick(1);
    await paidup.entitlements("ann");
    assert.equal(requests.length, 2);
  });
}

test("a time of zero turns the cache off", async () => {
  const { paidup, requests } = scripted(answer, { cacheTtlMs: 0 });
  await paidup.entitlements("ann");
  await paidup.entitlements("ann");
  assert.equal(requests.length, 2);
});

test("an answer for a later time neither comes from the cache nor enters it", async () => {
  const { paidup } = scripted((request) => answer(request, request.url.includes("at=2030") ? {} : { export: forever }));
  for (let round = 0; round < 2; round++) {
    assert.deepEqual((await paidup.entitlements("ann", { at: new Date("2030-01-01") })).features, {});
    assert.equal(await paidup.has("ann", "export"), true);
  }
});

test("an expired answer does not stand in for an error, which is not cached", async (t) => {
  t.mock.timers.enable({ apis: ["Date"] });
  let down = false;
  const { paidup } = scripted((request) => (down ? new Response(null, { status: 503 }) : answer(request, { export: forever })));
  await paidup.entitlements("ann");
  t.mock.timers.tick(10_000);
  down = true;
  await assert.rejects(paidup.has("ann", "export"), ApiError);
  down = false;
  assert.equal(await paidup.has("ann", "export"), true);
});

test("an answer that was on its way when the account was forgotten is not kept", async () => {
  const network = new EventEmitter();
  const arrived = once(network, "arrive");
  const { paidup, requests } = scripted((request) => arrived.then(() => answer(request)));
  const asking = paidup.entitlements("ann");
  paidup.forget("ann");
  network.emit("arrive");
  await asking;
  await paidup.entitlements("ann");
  assert.equal(requests.length, 2);
});

test("a caller's changes do not reach the cache", async () => {
  const { paidup } = scripted(answer);
  for (let round = 0; round < 2; round++) (await paidup.entitlements("ann")).features.export = forever;
  assert.equal(await paidup.has("ann", "export"), false);
});

test("a full cache drops its oldest account", () => {
  const cache = new Cache(3_600_000);
  for (let n = 0; n <= MAX_CACHED; n++) cache.put({ account: `user_${n}`, version: 1, features: {}, notices: [] }, cache.now());
  assert.equal(cache.get("user_0"), undefined);
  assert.equal(cache.get("user_1")?.account, "user_1");
});

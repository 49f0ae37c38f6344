import assert from "node:assert/strict";
import { test } from "node:test";
import type { Feature } from "../src/index.js";
import { answer, scripted } from "./helpers.js";

const forever: Feature = { until: null, sources: ["free"] };

test("an answer for a later time neither comes from the cache nor enters it", async () => {
  const { paidup } = scripted((request) => answer(request, request.url.includes("at=2030") ? {} : { export: forever }));
  for (let round = 0; round < 2; round++) {
    assert.deepEqual((await paidup.entitlements("ann", { at: new Date("2030-01-01") })).features, {});
    assert.equal(await paidup.has("ann", "export"), true);
  }
});

test("a caller's changes do not reach the cache", async () => {
  const { paidup } = scripted((request) => answer(request, { projects: forever }));
  for (let round = 0; round < 2; round++) {
    const { features } = await paidup.entitlements("ann");
    features.export = forever;
    features.projects?.sources.pop();
  }
  assert.deepEqual((await paidup.entitlements("ann")).features, { projects: forever });
});

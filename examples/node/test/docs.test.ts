import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

test("the test in docs/sandbox.md is billing.test.ts, to the letter", async () => {
  const shown = /```ts\n(import assert[^]*?)```/.exec(await readFile("../../docs/sandbox.md", "utf8"));
  assert.equal(shown?.[1], await readFile("test/billing.test.ts", "utf8"));
});

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { VerificationError, Verifier, type Notification } from "../src/index.js";
import { startSandbox } from "./helpers.js";

test("a notification that is too large, or has no body, is refused", async () => {
  const verifier = new Verifier(`whsec_${btoa("a secret for these tests")}\n`);
  await assert.rejects(verifier.verify(new Request("http://127.0.0.1/", { method: "POST", body: "".padEnd(65_537) })), /at most 64 KiB/);
  await assert.rejects(verifier.verify(new Request("http://127.0.0.1/")), VerificationError);
});

test("paidup's own notifications pass, whatever the sandbox's clock says", async (t) => {
  const server = createServer().listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const sandbox = await startSandbox(t, { notifyUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` });
  const verifier = new Verifier(sandbox.env.PAIDUP_NOTIFY_SECRET);
  const received: Notification[] = [];
  server.on("request", (request, response) => {
    void buffer(request).then((raw) => received.push(verifier.verifyBody(raw, request.headers))).finally(() => response.end());
  });

  const { purchase } = await sandbox.buy({ account: "ann", plan: "pro" });
  await sandbox.pay(purchase, "decline");
  await sandbox.advance("1mo");
  const failed = received.find((notification) => notification.type === "payment.failed");
  assert.ok(failed?.type === "payment.failed");
  assert.deepEqual([failed.data.account, failed.data.purchase, failed.data.attempt], ["ann", purchase, 1]);
});

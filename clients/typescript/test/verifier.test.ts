import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { VerificationError, Verifier, type Notification } from "../src/index.js";
import { startSandbox } from "./helpers.js";

const secret = `whsec_${btoa("a secret for these tests")}`;
const body = '{"type":"entitlements.changed","data":{"account":"zoë"}}';

function signed({ key = secret, text = body, sent = text, ageMs = 0 }: { key?: string; text?: string; sent?: string; ageMs?: number }): Request {
  const at = new Date(Date.now() - ageMs);
  const headers = {
    "Webhook-Id": "msg_1",
    "Webhook-Timestamp": String(Math.floor(at.getTime() / 1000)),
    "Webhook-Signature": `v1,other ${new Webhook(key).sign("msg_1", at, text)}`,
  };
  return new Request("http://127.0.0.1/", { method: "POST", headers, body: sent });
}

test("one good signature among several is enough", async () => {
  assert.equal((await new Verifier(`${secret}\n`).verify(signed({}))).data.account, "zoë");
});

for (const [fault, request] of Object.entries({
  "has another secret": signed({ key: btoa("another") }),
  "was changed": signed({ sent: `${body} ` }),
  "is an hour old": signed({ ageMs: 3_600_000 }),
  "is too large": signed({ text: body.padEnd(65_537) }),
  "has no signature or body": new Request("http://127.0.0.1/"),
})) {
  test(`a notification that ${fault} is refused`, () => assert.rejects(new Verifier(secret).verify(request), VerificationError));
}

test("a secret that could verify nothing is refused", () => {
  for (const bad of ["", "whsec_", "whsec_not base64"]) assert.throws(() => new Verifier(bad), /must be whsec_/);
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

// The product: a page that spends credits, and a page that needs a feature.
import { createHash, randomUUID } from "node:crypto";
import { Gate, isRefusal } from "@paidup/client";
import { Hono, type Context } from "hono";
import { html } from "hono/html";
import { field, message, type Html } from "./layout.js";
import type { Services } from "./services.js";
import { signedIn } from "./session.js";

const COST = 10;
const MAX_TOPIC = 80;
const PATTERNS = [
  (topic: string) => `What nobody tells you about ${topic}`,
  (topic: string) => `A short history of ${topic}`,
  (topic: string) => `Seven mistakes that we made with ${topic}`,
  (topic: string) => `The case against ${topic}`,
];

export function writing({ paidup }: Services): Hono {
  const app = new Hono();

  app.get("/write", signedIn, (c) => c.render("Write a headline", topicForm()));

  app.post("/write", signedIn, async (c) => {
    const topic = await field(c, "topic", MAX_TOPIC);
    // The same form with the same topic is the same job, so a double click or a reload is charged once.
    const job = createHash("sha256").update(`${await field(c, "form")} ${topic}`).digest();
    try {
      await paidup.spend({ account: c.var.account, feature: "tokens", amount: COST, note: "a headline" }, { idempotencyKey: job.toString("hex") });
    } catch (error) {
      if (!isRefusal(error, "insufficient_credits")) throw error;
      return c.render("Out of credits", message(`A headline takes ${COST} credits. Nothing was charged.`), 402);
    }
    const headline = PATTERNS[job.readUInt8() % PATTERNS.length]?.(topic);
    return c.render("Write a headline", html`${topicForm()}<blockquote class="card">${headline}</blockquote>`);
  });

  const gate = new Gate<Context>({
    paidup,
    account: (c) => c.get("visitor"),
    denied: (c) => c.render("The library is part of Pro", message("Your plan does not include it."), 403),
  });
  app.get("/library", signedIn, gate.require("library", (c) =>
    c.render("The library", html`
      <p class="lead">Every pattern that Quill knows, to fill in as you like.</p>
      ${PATTERNS.map((pattern) => html`<blockquote class="card">${pattern("…")}</blockquote>`)}`),
  ));

  return app;
}

function topicForm(): Html {
  return html`<p class="lead">Name a topic, and Quill does the rest.</p>
    <form class="card row" method="post" action="/write">
      <input type="hidden" name="form" value="${randomUUID()}" />
      <label>Topic <input name="topic" required maxlength="${MAX_TOPIC}" placeholder="sourdough" /></label>
      <button class="primary">Write for ${COST} credits</button>
    </form>`;
}

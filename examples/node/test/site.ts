// Runs the app against a sandbox of its own, and visits it in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { getRequestListener } from "@hono/node-server";
import { Sandbox } from "@paidup/client/sandbox";
import { chromium, type Browser, type Page } from "playwright-core";
import { createApp } from "../src/app.js";
import { sandboxServices } from "../src/services.js";

export async function startSite(t: TestContext): Promise<{ url: string; sandbox: Sandbox }> {
  // Each needs the other's address, so the app listens before it has routes.
  const server = createServer().listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const sandbox = await Sandbox.start({ catalog: "catalog.yaml", notifyUrl: `${url}/notifications` });
  t.after(sandbox.stop);
  const listener = getRequestListener(createApp(sandboxServices(url, sandbox.env)).fetch);
  server.on("request", (request, response) => void listener(request, response));
  return { url, sandbox };
}

/** Starts the chromium on the PATH, which can reach only this machine. */
export function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/** One person at a browser, with cookies of their own. Each step waits for what it needs. */
export class Person {
  constructor(readonly page: Page) {}

  static async at(url: string, browser: Browser): Promise<Person> {
    const page = await browser.newPage({ baseURL: url });
    await page.goto("/");
    return new Person(page);
  }

  /** Clicks the first button or link with each name in turn. */
  async clicks(...names: string[]): Promise<void> {
    for (const name of names) {
      const named = (role: "button" | "link") => this.page.getByRole(role, { name, exact: true });
      await named("button").or(named("link")).first().click();
    }
  }

  async types(label: string, text: string): Promise<void> {
    await this.page.getByLabel(label).fill(text);
  }

  async sees(...texts: (string | RegExp)[]): Promise<void> {
    for (const text of texts) {
      await this.page.getByText(text).first().waitFor().catch(async () => {
        assert.fail(`${this.page.url()} does not show ${String(text)}:\n${await this.page.innerText("body")}`);
      });
    }
  }

  async signsIn(name: string): Promise<void> {
    await this.clicks("Sign in");
    await this.types("Your name", name);
    await this.clicks("Continue");
    await this.sees("Sign out");
  }
}

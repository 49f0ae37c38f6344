import { serve } from "@hono/node-server";
import { createApp } from "./app.js";
import { sandboxServices } from "./services.js";

const port = Number(process.env.PORT ?? 3000);
const url = `http://127.0.0.1:${port}`;
const app = createApp(sandboxServices(url, process.env));
serve({ fetch: app.fetch, hostname: "127.0.0.1", port }, () => console.log(`Quill is at ${url}`));

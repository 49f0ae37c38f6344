import { Webhook } from "standardwebhooks";
import { VerificationError } from "./errors.js";
import type { Notification } from "./types.js";

/** Many times the largest notification, which holds only ids and numbers. */
const MAX_BYTES = 64 << 10;

/** Checks that notifications come from paidup. Each comes at least once, in no particular order. */
export class Verifier {
  readonly #webhook: Webhook;

  /** Takes the notification secret (whsec_…). One is enough during a rotation, when paidup signs with both. */
  constructor(secret: string) {
    try {
      this.#webhook = new Webhook(secret);
    } catch {
      throw new TypeError("paidup: the notification secret must be whsec_ followed by base64");
    }
  }

  /**
   * Reads a request's body, and returns the notification if it was signed with the secret within five minutes of now.
   * Answer a VerificationError with 400, and a notification with 2xx once it is dealt with: paidup retries until it gets one.
   */
  async verify(request: Request): Promise<Notification> {
    let size = 0;
    const limit = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        size += chunk.length;
        if (size > MAX_BYTES) throw new VerificationError(`paidup: a notification has at most ${MAX_BYTES >> 10} KiB`);
        stream.enqueue(chunk);
      },
    });
    const body = await new Response(request.body?.pipeThrough(limit)).arrayBuffer();
    return this.verifyBody(new Uint8Array(body), Object.fromEntries(request.headers));
  }

  /** The same for a framework that has no fetch Request. The body must be as it was received, and not parsed. */
  verifyBody(body: string | Uint8Array, headers: Record<string, string | string[] | undefined>): Notification {
    const signature = Object.entries(headers).map(([name, value = ""]) => [name, value.toString()] as const);
    try {
      return this.#webhook.verify(body, Object.fromEntries(signature)) as Notification;
    } catch (cause) {
      throw new VerificationError(`paidup: the notification is refused: ${String(cause)}`, { cause });
    }
  }
}

// Names for the types that are generated from docs/openapi.yaml. Fields are spelled as the API spells them,
// and times are RFC 3339 strings. Unions of strings gain members over time: pass over those that you do not know.
import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];
interface Json<Body> {
  content: { "application/json": Body };
}
type BodyOf<Path extends keyof paths> = paths[Path]["post"] extends { requestBody: Json<infer Body> } ? Body : never;
type ReplyTo<Path extends keyof paths, Method extends "get" | "post"> = paths[Path][Method] extends { responses: { 200: Json<infer Body> } }
  ? Body
  : never;

export type ErrorCode = Schemas["Error"]["error"]["code"];
export type Entitlements = Schemas["Entitlements"] & {
  /** Marks what still holds of an earlier answer, when paidup could not be asked. It can only say yes: a feature that is absent is unknown. */
  stale?: true;
};
export type EntitlementsPage = Schemas["EntitlementsPage"];
export type Feature = Schemas["Feature"];
export type Notice = Schemas["Notice"];
export type Notification = Schemas["Notification"];

export type Account = Schemas["AccountOverview"];
export type Purchase = Schemas["Purchase"];
export type State = Schemas["State"];
export type Payment = Schemas["Payment"];
export type PaymentPage = Schemas["PaymentPage"];
export type AccountFilter = Omit<NonNullable<paths["/v1/accounts"]["get"]["parameters"]["query"]>, "cursor">;
export type AccountRow = Schemas["AccountRow"];
export type AccountPage = Schemas["AccountPage"];

export type SyncRequest = BodyOf<"/v1/sync">;
export type SyncResult = ReplyTo<"/v1/sync", "post">;
export type ClaimRequest = BodyOf<"/v1/claims">;
export type ClaimResult = ReplyTo<"/v1/claims", "post">;
export type LinkRequest = BodyOf<"/v1/links">;
export type LinkResult = ReplyTo<"/v1/links", "post">;
export type GrantRequest = BodyOf<"/v1/grants">;
export type RevokeRequest = BodyOf<"/v1/grants/{id}/revoke">;
export type Grant = Schemas["Grant"];

export type SpendRequest = BodyOf<"/v1/credits/spend">;
export type SpendResult = ReplyTo<"/v1/credits/spend", "post">;
export type ReleaseRequest = BodyOf<"/v1/credits/release">;
export type ReleaseResult = ReplyTo<"/v1/credits/release", "post">;
export type HoldRequest = BodyOf<"/v1/credits/hold">;
export type HoldResult = ReplyTo<"/v1/credits/hold", "post">;
export type SettleRequest = BodyOf<"/v1/credits/settle">;
export type SettleResult = ReplyTo<"/v1/credits/settle", "post">;
export type Credits = Schemas["Credits"];

/** Which page of a list to get. */
export interface Paging {
  /** The `next` of the page before. With none it is the first page. */
  cursor?: string | null | undefined;
}

/** Makes a write safe to repeat: the same key and request have one effect, and get the first answer. */
export interface Idempotent {
  /** In ASCII. It is best the id of the job or the ticket that the write is for. */
  idempotencyKey: string;
}

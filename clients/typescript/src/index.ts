export { Paidup, type Config } from "./client.js";
export { ApiError, ConnectionError, isRefusal, PaidupError, VerificationError } from "./errors.js";
export { Gate, type GateConfig } from "./gate.js";
export type { Meter, MeterConfig } from "./meter.js";
export type * from "./types.js";
export { Verifier } from "./verifier.js";

package migrate

import (
	"crypto/sha256"
	"encoding/hex"
)

// GrantID is the id that a grant made with an idempotency key had before format 3, when a key belonged to its operator.
// The key is not stored, so no step can give such a grant the id that it would have now.
func GrantID(operator, idempotencyKey string) string {
	sum := sha256.Sum256([]byte(operator + "\n" + idempotencyKey))
	return "gr_" + hex.EncodeToString(sum[:10])
}

package stack

const (
	// NewAccountQuota is the concurrency quota that a new AWS account may have.
	NewAccountQuota = 10
	// RequestsPerUnit is how many invocations a second Lambda allows for each unit of a quota or a reservation, however short they are.
	RequestsPerUnit = 10
)

// WebhookShare is the most deliveries a second that leave room for the work that they cause, and for access checks: half of what a quota allows.
func WebhookShare(quota int) int { return quota * RequestsPerUnit / 2 }

package record

// FailedChecks is a run of access checks that paidup could not answer, each within an hour of the last.
type FailedChecks struct {
	Meta `json:"-"`
	// Count is a floor: an instance that ends before it can write takes its own count with it.
	Count int  `json:"count"`
	Since Time `json:"since"`
	Last  Time `json:"last"`
	// Reason is why the last one failed.
	Reason string `json:"reason"`
}

// NewFailedChecks returns the unread record.
func NewFailedChecks() *FailedChecks { return &FailedChecks{Meta: Meta{Key: Key{"console", "checks"}}} }

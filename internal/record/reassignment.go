package record

// Reassignment is written with a version of the catalogue that changes account_from, and deleted once every purchase has followed it.
type Reassignment struct {
	Meta `json:"-"`
	// Cursor is how far through the purchases it has got.
	Cursor string `json:"cursor,omitempty"`
}

// NewReassignment returns the unread record for a version.
func NewReassignment(version int64) *Reassignment {
	return &Reassignment{Meta: Meta{Key: Key{"catalog", "reassignment#" + Sortable(version)}}}
}

package record

import "github.com/paidup-dev/paidup/internal/entitlement"

// ErasedText stands in for free text that an erasure has removed.
const ErasedText = "(erased)"

// Note is a piece of free text that a person typed, and where it is kept.
type Note struct {
	// Account is the one that the note is about, if any.
	Account entitlement.AccountID `json:"account,omitempty"`
	// Exactly one of Grant and Audit is set, to the id of the record that holds the text.
	Grant string `json:"grant,omitempty"`
	Audit string `json:"audit,omitempty"`
	Text  string `json:"text"`
	Key   Key    `json:"-"`
}

// Notes lists the grant's free text.
func (g *Grant) Notes() []Note {
	var notes []Note
	for _, text := range []string{g.Reason, g.Evidence, g.RevokeReason} {
		notes = append(notes, Note{Account: g.Account, Grant: g.ID, Text: text, Key: g.Key})
	}
	return notes
}

// Note is the entry's free text.
func (a *Audit) Note() Note { return Note{Account: a.Account, Audit: a.ID, Text: a.Reason, Key: a.Key} }

package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Grant is a grant as its customer may see it: without support's notes.
type Grant struct {
	ID string `json:"id"`
	// Plan is nil for a grant of features alone.
	Plan     *string       `json:"plan"`
	Quantity int64         `json:"quantity"`
	Features catalog.Forms `json:"features,omitempty"`
	State    State         `json:"state"`
	From     time.Time     `json:"from"`
	// Until is nil for good. For a revoked grant it is when that was done.
	Until *time.Time `json:"until"`

	// hasAccess is false for an active grant whose credits are used up, or whose plan has left the catalogue.
	hasAccess bool
}

// grantOf shows a grant. One of credits alone ends with its spans, when they expire.
func grantOf(g *record.Grant, spans []entitlement.Span, now record.Time) Grant {
	from, until := g.Start(), min(g.Until, cmp.Or(g.Revoked, entitlement.Forever))
	if len(spans) > 0 {
		until = min(until, slices.MaxFunc(spans, func(a, b entitlement.Span) int { return cmp.Compare(a.Until, b.Until) }).Until)
	}
	view := Grant{ID: g.ID, Plan: orNil(g.Plan), Quantity: g.Units(), Features: catalog.FormsOf(g.Features), State: Active, From: from.UTC(), Until: until.OrNil()}
	switch {
	case g.Revoked != 0, until <= now:
		view.State = Ended
	case from > now:
		view.State = Scheduled
	}
	return view
}

package client

import (
	"context"
	"iter"
	"slices"
	"time"
)

// Entitlements is what an account may use.
type Entitlements struct {
	Account string `json:"account"`
	// Version grows when stored access or its notices change. Time passing does not change it.
	Version int64 `json:"version"`
	// Features holds, by name, only what the account has.
	Features map[string]Feature `json:"features"`
	Notices  []Notice           `json:"notices"`
	// ChangesAt is the first moment at which a feature or a limit changes if nothing else happens. The zero time is never.
	ChangesAt time.Time `json:"changes_at"`
	// Stale marks what still holds of an earlier answer, when paidup could not be asked.
	// It can only say yes: a feature that is absent from it is unknown.
	Stale bool `json:"stale,omitempty"`
}

// Has reports whether the account had the feature when paidup answered. Unlike [Client.Has], it does not tell no from unknown in a Stale answer.
func (e *Entitlements) Has(feature string) bool {
	_, has := e.Features[feature]
	return has
}

// Feature is how much of one feature an account has, and until when.
type Feature struct {
	// Limit is zero for a feature that has none.
	Limit int64 `json:"limit"`
	// Until is when the feature ends if nothing else happens. The zero time is never.
	Until time.Time `json:"until"`
	// ChangesAt is when its limit or text changes, if that is before Until.
	ChangesAt time.Time `json:"changes_at"`
	// Text is the catalogue's text for it, if it has one.
	Text string `json:"text"`
	// Sources names up to 50 of the purchases and grants that give it, and "free".
	Sources []string `json:"sources"`
	// MoreSources counts those left out.
	MoreSources int `json:"more_sources"`
	// Balance is set for credits. With none left, the feature is absent.
	Balance int64 `json:"balance"`
	// Unlimited is set in place of Balance for credits that never run out.
	Unlimited bool `json:"unlimited"`
	// RefillsAt is when the next lot of credits is due, or the zero time if none is.
	RefillsAt time.Time `json:"refills_at"`
}

// Notice is something to tell the customer about one of their purchases.
type Notice struct {
	Kind   NoticeKind `json:"kind"`
	Source string     `json:"source"`
}

// NoticeKind says what a notice is about.
type NoticeKind string

// The kinds of notice.
const (
	NoticePaymentFailed   NoticeKind = "payment_failed"
	NoticePaymentPending  NoticeKind = "payment_pending"
	NoticePaymentRequired NoticeKind = "payment_required"
	NoticeDisputeOpen     NoticeKind = "dispute_open"
)

// AllEntitlements lists the answer of every stored account, in no particular order, and is never cached.
// It needs the billing scope. It fetches each page when the loop reaches it, and ends after an error.
func (c *Client) AllEntitlements(ctx context.Context) iter.Seq2[Entitlements, error] {
	type page struct {
		Entitlements []Entitlements
		Next         string
	}
	return paged(ctx, c, "/v1/entitlements/all", nil, func(p *page) ([]Entitlements, string) { return p.Entitlements, p.Next })
}

// goodUntil is the first change or refill that the answer foretells, or limit if that is sooner.
func (e *Entitlements) goodUntil(limit time.Time) time.Time {
	for _, f := range e.Features {
		limit = sooner(sooner(limit, f.Until), f.RefillsAt)
	}
	return sooner(limit, e.ChangesAt)
}

func sooner(t, orNever time.Time) time.Time {
	if !orNever.IsZero() && orNever.Before(t) {
		return orNever
	}
	return t
}

func (e *Entitlements) clone() *Entitlements {
	copied := *e
	copied.Features, copied.Notices = make(map[string]Feature, len(e.Features)), slices.Clone(e.Notices)
	for name, f := range e.Features {
		f.Sources = slices.Clone(f.Sources)
		copied.Features[name] = f
	}
	return &copied
}

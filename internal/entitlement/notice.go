package entitlement

import "slices"

// NoticeKind is something that the app may want to tell its user.
type NoticeKind string

// The notices.
const (
	NoticePaymentFailed   NoticeKind = "payment_failed"
	NoticePaymentPending  NoticeKind = "payment_pending"
	NoticePaymentRequired NoticeKind = "payment_required"
	NoticeDisputeOpen     NoticeKind = "dispute_open"
)

// failureNotice is how long an order that has failed for good keeps its notice. It is also the longest that a bank debit takes to fail.
const failureNotice = 14 * Day

// Notice is something that the app may want to tell its user about a purchase.
type Notice struct {
	Kind   NoticeKind `json:"kind"`
	Source string     `json:"source"`
}

// Notices lists the account's notices at t. It is never nil.
func (a Access) Notices(t Time) []Notice {
	notices, lastPaid := []Notice{}, a.lastPaid()
	for _, source := range a.Sources {
		for _, kind := range source.Notices {
			if t < source.noticesEnd(lastPaid) {
				notices = append(notices, Notice{kind, source.ID})
			}
		}
	}
	return notices
}

// noticesEndWith reports whether each of a's notices ends when the same source's does in b.
func (a Access) noticesEndWith(b Access) bool {
	return !slices.ContainsFunc(a.Notices(0), func(n Notice) bool {
		ours, _ := a.Source(n.Source)
		theirs, _ := b.Source(n.Source)
		return ours.Failed != theirs.Failed
	})
}

// lastPaid is when the account last paid for anything, or zero.
func (a Access) lastPaid() Time {
	last := a.LastPaid
	for _, source := range a.Sources {
		if last = max(last, source.LastPaid); source.Kind == KindOrder {
			last = max(last, source.Start)
		}
	}
	return last
}

// noticesEnd is when the source's notices end by themselves, in an account that last paid at a time. It is zero if it has none.
func (s Source) noticesEnd(lastPaid Time) Time {
	switch {
	case len(s.Notices) == 0, s.Failed != 0 && lastPaid > s.Failed:
		return 0
	case s.Failed != 0:
		return s.Failed.Add(failureNotice)
	}
	return Forever
}

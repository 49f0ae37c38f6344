package record

import "github.com/paidup-dev/paidup/internal/entitlement"

// TrialNotice is how long before a trial's end the app is told of it.
const TrialNotice = 3 * entitlement.Day

// Trial is a subscription's trial whose end is still to be announced.
type Trial struct {
	Subscription string `json:"subscription"`
	End          Time   `json:"end"`
}

// NoticeAt is when to announce it.
func (t Trial) NoticeAt() Time { return t.End.Add(-TrialNotice) }

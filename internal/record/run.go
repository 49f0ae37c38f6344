package record

import "github.com/paidup-dev/paidup/internal/entitlement"

// Schedule says where the comparisons with Stripe have got to.
type Schedule struct {
	Meta `json:"-"`
	// Installed is when the reconciler first ran.
	Installed Time `json:"installed"`
	// FirstFormat is the storage format that the table began in, or an earlier one.
	FirstFormat int64 `json:"first_format"`
	// Latest is the id of the newest run, and Finished is when a run last finished.
	Latest   string `json:"latest,omitempty"`
	Finished Time   `json:"finished,omitempty"`
}

// NewSchedule returns the unread schedule.
func NewSchedule() *Schedule {
	return &Schedule{Meta: Meta{Key: Key{"reconcile", "schedule"}}, FirstFormat: Format}
}

// CatchUp is the cursor of the walk through Stripe's Events API.
type CatchUp struct {
	Meta `json:"-"`
	// Since is the time before which nothing is missing, and Next when to look again.
	Since Time `json:"since"`
	Next  Time `json:"next"`
	// Began, Listing and After place a walk that is under way.
	Began   Time   `json:"began,omitempty"`
	Listing int    `json:"listing,omitempty"`
	After   string `json:"after,omitempty"`
	// Failures counts the attempts that have failed since a walk was last finished.
	Failures int `json:"failures,omitempty"`
}

// NewCatchUp returns the unread cursor.
func NewCatchUp() *CatchUp { return &CatchUp{Meta: Meta{Key: Key{"reconcile", "events"}}} }

// RunKind tells the first load from a comparison.
type RunKind string

// The kinds of run. An import writes no notifications.
const (
	Reconcile RunKind = "reconcile"
	Import    RunKind = "import"
)

// Phase is a part of a run.
type Phase string

// The phases, in order. Checkouts come first because they name the subscriptions' accounts.
const (
	PhaseCheckouts     Phase = "checkouts"
	PhaseSubscriptions Phase = "subscriptions"
	PhaseCharges       Phase = "charges"
	PhaseRefunds       Phase = "refunds"
	PhaseDisputes      Phase = "disputes"
	PhaseUnlisted      Phase = "unlisted"
	PhaseDone          Phase = "done"
)

// Checked counts what a run has compared.
type Checked struct {
	Checkouts     int `json:"checkouts"`
	Orders        int `json:"orders"`
	Subscriptions int `json:"subscriptions"`
	Charges       int `json:"charges,omitempty"`
	Refunds       int `json:"refunds"`
	Disputes      int `json:"disputes"`
	// Unlisted counts live records that no list showed, and were read by id.
	Unlisted int `json:"unlisted"`
}

// Total counts each object once.
func (c Checked) Total() int {
	return c.Checkouts + c.Subscriptions + c.Charges + c.Refunds + c.Disputes + c.Unlisted
}

// Difference is one purchase on which we and Stripe disagreed.
type Difference struct {
	Purchase string `json:"purchase"`
	Ours     string `json:"ours"`
	Stripe   string `json:"stripe"`
	Action   string `json:"action"`
	// Accounts has the digests of those that the purchase was and is in. Changes and Balances say what they gained or lost by the repair.
	Accounts []string        `json:"account_digests,omitempty"`
	Changes  []PlanChange    `json:"effects,omitempty"`
	Balances []BalanceChange `json:"balances,omitempty"`
}

// Unreadable is one purchase that could not be compared. Its access was left as it was.
type Unreadable struct {
	Purchase string `json:"purchase"`
	Reason   string `json:"reason"`
}

// MaxReportLines bounds each list in a report, to keep it small. The counts go on.
const MaxReportLines = 200

// Report is what a run found and did.
type Report struct {
	ID       string  `json:"id"`
	Kind     RunKind `json:"kind"`
	DryRun   bool    `json:"dry_run,omitempty"`
	History  bool    `json:"history,omitempty"`
	Started  Time    `json:"started"`
	Ended    Time    `json:"ended,omitempty"`
	Finished bool    `json:"finished"`
	Phase    Phase   `json:"phase"`
	// Stopped says why the run last stopped short.
	Stopped         string       `json:"stopped,omitempty"`
	Checked         Checked      `json:"checked"`
	DifferenceCount int          `json:"difference_count"`
	Differences     []Difference `json:"differences"`
	UnreadableCount int          `json:"unreadable_count"`
	Unreadable      []Unreadable `json:"unreadable"`
	StripeCalls     int64        `json:"stripe_calls"`
}

// Run is a comparison with Stripe: its report, and where to resume.
type Run struct {
	Meta `json:"-"`
	Report
	Cursor string `json:"cursor,omitempty"`
	// Pages counts the Seen records written.
	Pages int `json:"pages,omitempty"`
	// OldPacks counts the packs that it has left out for want of credits_from. With any, it does not finish.
	OldPacks int `json:"old_packs,omitempty"`
	// Paused is set if it stopped only because its worker's time was up.
	Paused bool `json:"paused,omitempty"`
	// Leased is until when its present worker has it.
	Leased Time `json:"leased,omitempty"`
	// Failures counts the attempts at it that have failed. After one, the schedule leaves it until RetryAt.
	Failures int  `json:"failures,omitempty"`
	RetryAt  Time `json:"retry_at,omitempty"`
	// Previous is where the last finished run left off, and Next is where this one will.
	Previous Watermark `json:"previous,omitzero"`
	Next     Watermark `json:"next,omitzero"`
}

// Watermark is what one run hands on to the next.
type Watermark struct {
	// Since is when to list charges from. The listing can stop at the page with Newest on it.
	Since  Time   `json:"since,omitempty"`
	Newest string `json:"newest,omitempty"`
	// SettledOrders counts the settled orders that no list shows.
	SettledOrders int `json:"settled_orders,omitempty"`
}

// ChargeMark holds the watermark of the last run to finish.
type ChargeMark struct {
	Meta `json:"-"`
	Watermark
}

// NewChargeMark returns the unread mark.
func NewChargeMark() *ChargeMark { return &ChargeMark{Meta: Meta{Key: Key{"reconcile", "charges"}}} }

// NewRun returns the unread record of a run.
func NewRun(id string) *Run {
	return &Run{Meta: Meta{Key: Key{"run#" + id, "report"}}, Report: Report{ID: id}}
}

// Place lists runs by time.
func (r *Run) Place() Place { return Place{List: Runs, Order: Sortable(r.Started) + r.ID} }

// SeenRetention outlasts any run that can still be resumed.
const SeenRetention = 7 * entitlement.Day

// Seen holds a hash of each purchase on one of a run's list pages, so that the
// run can tell at its end, in any process, which purchases no page showed.
type Seen struct {
	Meta   `json:"-"`
	Hashes []uint64 `json:"hashes"`
	At     Time     `json:"at"`
}

// NewSeen returns the unread record for a run's n-th page.
func NewSeen(run string, n int) *Seen {
	return &Seen{Meta: Meta{Key: Key{"run#" + run, "seen#" + Sortable(int64(n))}}}
}

// Place lets the record go once its run is long over.
func (s *Seen) Place() Place { return Place{Expires: s.At.Add(SeenRetention)} }

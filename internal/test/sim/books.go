package sim

import (
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// book is how a subscription was set up. What it was billed and paid, the oracle asks the stand-in.
type book struct {
	classic, emailed bool
	// migrated is set if it began with time that no invoice bills.
	migrated bool
	// given holds that time, for each item as paidup first saw it.
	given       []stripefake.LineState
	everChanged bool
	// irregular is set once it has been paused, or changed with no invoice at once, or in a way that Stripe does not show.
	irregular bool
	// unfinishedSetup is set while a trial's card has been asked for and not given.
	unfinishedSetup bool
	// added holds when each of its items was added, or asked for if that was as a pending update.
	added   map[string]time.Time
	changed time.Time
	// sightings is by invoice.
	sightings map[string]sighting
	// lastSeen lists the items that paidup last saw. origins has, for each that it saw added, the first in its line of succession.
	lastSeen    []string
	lastPeriod  entitlement.Time
	origins     map[string]string
	everOnTrial bool
	// extras holds the one-time things that wait for the next invoice.
	extras []sale
}

// enter takes in what the subscription has now.
func (b *book) enter(sub stripefake.SubscriptionState) {
	for _, id := range sub.ItemIDs {
		if b.added[id].IsZero() {
			b.added[id] = b.changed
		}
	}
	b.everOnTrial = b.everOnTrial || sub.Status == "trialing"
}

// orderKind is how something was bought once.
type orderKind string

const (
	byCheckout orderKind = "a Checkout"
	byInvoice  orderKind = "a one-off invoice"
	byExtras   orderKind = "one-time lines of a subscription's invoice"
	byIntent   orderKind = "a bare PaymentIntent"
)

// order is the story's account of something bought once.
type order struct {
	kind     orderKind
	customer string
	// account and plan are what the merchant wrote on it, if anything.
	account, plan string
	sales         []sale
	// subscription is the one whose invoice it was on.
	subscription string
	// seenFailed is when paidup first read that its payment had failed.
	seenFailed time.Time
}

// sale is a quantity of a price or a product, with its service period if it has one.
type sale struct {
	stripefake.Item
	from, until time.Time
}

func (s sale) String() string {
	if s.until.IsZero() {
		return fmt.Sprint(s.Item)
	}
	return fmt.Sprint(s.Item, " from ", s.from.Format(time.DateOnly), " to ", s.until.Format(time.DateOnly))
}

package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// The oracle sizes every pack, the present lot of each subscription whose credits follow from its invoices alone,
// and the present free lot beside subscriptions with no change, trial or migration.
// The size of any other depends on when paidup saw a change, and is left to the laws.

// expectedLot is how many credits a lot holds that can be used now. It has none if it cannot be.
type expectedLot struct {
	lotKey
	credits int64
}

func (w *world) expectedLots(account string, purchases []string) (lots []expectedLot) {
	c, now := w.audit.catalog.Catalog, w.shop.Now()
	month := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	free := expectedLot{keyOf(account, entitlement.FreeSource, entitlement.At(month)), c.Free[tokens].Credits}
	freeIsKnown := true
	for _, id := range purchases {
		if b := w.books[id]; b != nil && (b.everChanged || b.migrated || b.everOnTrial) {
			freeIsKnown = false
		}
		v, payments := w.judged(id)
		gives := slices.ContainsFunc(v.holdings, func(h holding) bool { return h.until.After(now) && c.Plans[h.plan].Features[tokens].Credits > 0 })
		if b := w.books[id]; b == nil {
			lots = append(lots, w.packLots(id, v, payments[0])...)
		} else if gives {
			free.credits = 0
			lots = append(lots, newJudge(b, w.shop.SubscriptionState(id), c).presentLot(now)...)
		}
	}
	if freeIsKnown {
		lots = append(lots, free)
	}
	return lots
}

// packLots gives an order's pack the size in the catalogue, since every push is retroactive, less its refunded share.
func (w *world) packLots(id string, v verdict, payment stripefake.InvoiceState) []expectedLot {
	if !slices.ContainsFunc(w.orders[id].sales, func(s sale) bool { return s.Price == pack }) || payment.Status != "paid" {
		return nil
	}
	charge, allowance := paidCharge(payment.PaymentState), w.audit.catalog.Plans["pack"].Features[tokens]
	arrived := paidAt(payment)
	lot := expectedLot{lotKey: keyOf("", id, entitlement.At(arrived))}
	for _, h := range v.holdings {
		if h.plan == "pack" && (allowance.Expires == 0 || w.now.Before(arrived.Add(allowance.Expires))) {
			lot.credits += allowance.Credits * h.quantity
		}
	}
	if refunded := refundedOf(charge); refunded > 0 {
		lot.credits = lot.credits * (charge.Amount - refunded) / charge.Amount
	}
	return []expectedLot{lot}
}

// presentLot adds each debit's share of the present window, and takes off each credit's.
func (j *judge) presentLot(now time.Time) []expectedLot {
	start, end := monthAround(j.sub.Anchor, now)
	i := slices.IndexFunc(j.timelines, func(t *itemTimeline) bool {
		return j.catalog.Plans[planOf(j.catalog, t.Price)].Features[tokens].Credits > 0
	})
	if i < 0 || j.irregular || j.migrated || !j.sub.TrialEnd.IsZero() || j.sub.Status != "active" || !j.sub.Anchor.Equal(j.sub.Created) || !now.Before(j.sub.PeriodEnd) {
		return nil
	}
	var credits float64
	arrived := end
	for _, l := range j.timelines[i].lines {
		if overlap := earliest(l.PeriodEnd, end).Sub(latest(l.PeriodStart, start)); overlap > 0 {
			if l.bill.standing != paid || l.Amount == 0 {
				return nil
			}
			share := float64(j.catalog.Plans[planOf(j.catalog, l.Price)].Features[tokens].Credits*l.Quantity) * overlap.Seconds() / end.Sub(start).Seconds()
			if l.Credit {
				share = -share
			} else if share > 0 {
				arrived = earliest(arrived, latest(l.PeriodStart, start))
			}
			credits += share
		}
	}
	return []expectedLot{{keyOf("", j.sub.ID, entitlement.At(arrived)), int64(math.Round(credits))}}
}

// monthAround gives the window that holds t, of those counted from an anchor. The 31st falls on a shorter month's last day.
func monthAround(anchor, t time.Time) (start, end time.Time) {
	for months, end := 1, anchor; ; months++ {
		if start, end = end, anchor.AddDate(0, months, 0); end.Day() != anchor.Day() {
			end = end.AddDate(0, 0, -end.Day())
		}
		if end.After(t) {
			return start, end
		}
	}
}

func describeLots(lots []entitlement.Lot) string {
	var parts []string
	for _, lot := range lots {
		parts = append(parts, fmt.Sprintf("%s from %s is %s, with %d of %d spent and %d carried", lot.Source, lot.Arrived, lot.State, lot.Spent, lot.Credits, lot.Carried))
	}
	return strings.Join(parts, "; ")
}

package entitlement

import "time"

// The units of an Interval, as Stripe and the catalogue spell them.
const (
	Daily   = "day"
	Weekly  = "week"
	Monthly = "month"
	Yearly  = "year"
)

// window is the interval that holds t, of those counted forwards and backwards from an anchor.
func (i Interval) window(anchor, t Time) (from, next Time) {
	n := i.count(anchor, t)
	return i.after(anchor, n), min(i.after(anchor, n+1), Forever)
}

// count is how many whole intervals t is past the anchor. It is negative before it.
func (i Interval) count(anchor, t Time) int64 {
	// No interval is longer than this, so the estimate is never too far from the anchor.
	n := int64(t-anchor) / int64(i.longest()/time.Second)
	for i.after(anchor, n) > t {
		n--
	}
	for i.after(anchor, n+1) <= t {
		n++
	}
	return n
}

// turnsAt reports whether t is a whole number of intervals from the anchor.
func (i Interval) turnsAt(anchor, t Time) bool { return i.after(anchor, i.count(anchor, t)) == t }

// after is the anchor moved by n intervals. A day that a month lacks falls on its last.
func (i Interval) after(anchor Time, n int64) Time {
	months := n * max(i.Count, 1)
	switch i.Unit {
	case Yearly:
		months *= 12
	case Monthly:
	default:
		return anchor + Time(n*int64(i.longest()/time.Second))
	}
	start := anchor.UTC()
	year, month, day := start.Date()
	month += time.Month(months)
	if day > 28 {
		day = min(day, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day())
	}
	return At(time.Date(year, month, day, start.Hour(), start.Minute(), start.Second(), 0, time.UTC))
}

package stripefake

import (
	"math"
	"time"
)

// Interval is the unit in which a price recurs. The zero value is a one-time price.
type Interval string

// The intervals of recurring prices.
const (
	Day   Interval = "day"
	Week  Interval = "week"
	Month Interval = "month"
	Year  Interval = "year"
)

// mostIntervals is Stripe's limit of three years, in each unit.
var mostIntervals = map[Interval]int64{Day: 1095, Week: 156, Month: 36, Year: 3}

// cadence is how often a price recurs. It is zero for a one-time price.
type cadence struct {
	unit  Interval
	count int64
}

// period is a span of Unix seconds.
type period struct{ start, end int64 }

// share returns the part of amount that falls on p, to the nearest cent, if amount pays for whole.
func (p period) share(amount int64, whole period) int64 {
	return int64(math.Round(float64(amount) * float64(p.end-p.start) / float64(whole.end-whole.start)))
}

// length returns a cadence's calendar months or else its seconds.
func (c cadence) length() (months int, seconds int64) {
	switch c.unit {
	case Year:
		return 12 * int(c.count), 0
	case Month:
		return int(c.count), 0
	case Week:
		return 0, 7 * day * c.count
	default:
		return 0, day * c.count
	}
}

// monthsAfter returns the anchor's day and time, some months after the month of
// from. In a month that is too short it is the last day.
func monthsAfter(from int64, months int, anchor int64) int64 {
	month, at := timeOf(from), timeOf(anchor)
	last := time.Date(month.Year(), month.Month()+time.Month(months)+1, 0, 0, 0, 0, 0, time.UTC)
	return time.Date(last.Year(), last.Month(), min(at.Day(), last.Day()), at.Hour(), at.Minute(), at.Second(), 0, time.UTC).Unix()
}

// periodFrom returns one interval from start. Months end on the anchor's day of the month.
func (c cadence) periodFrom(start, anchor int64) period {
	months, seconds := c.length()
	if months == 0 {
		return period{start, start + seconds}
	}
	return period{start, monthsAfter(start, months, anchor)}
}

// periodAround returns the period that holds at, counting whole intervals either way from the anchor.
func (c cadence) periodAround(at, anchor int64) period {
	step, seconds := c.length()
	if step == 0 {
		return c.periodFrom(at-((at-anchor)%seconds+seconds)%seconds, anchor)
	}
	t, from := timeOf(at), timeOf(anchor)
	months := (t.Year()-from.Year())*12 + int(t.Month()-from.Month())
	months -= months % step
	for monthsAfter(anchor, months, anchor) > at {
		months -= step
	}
	return c.periodFrom(monthsAfter(anchor, months, anchor), anchor)
}
